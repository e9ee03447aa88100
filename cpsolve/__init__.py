"""Learn CP-nets from comparisons, reason with them, and measure distances between them.

The public names are listed in `__init__.pyi`; each module loads when one of its names is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
