"""The command line. Each module defines related commands, and imports the library only when one runs."""
