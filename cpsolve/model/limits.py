"""The size limits that apply to every input. docs/limits.md lists them."""

MAX_ATTRIBUTES = 10_000
MAX_VALUES = 1_000
MAX_TABLE_ROWS = 2**20
MAX_TABLE_CELLS = 2**27  # CPT rows times the square of the domain size
MAX_NET_CELLS = 2**30
MAX_FILE_BYTES = 2**31
MAX_DERIVED_COMPARISONS = 20_000_000  # pairs derived from the choice tasks or rankings of one file
MAX_WEIGHT = 1e290  # Sums of weights must stay finite.
