import pytest


@pytest.fixture
def read_lines(read_survey):
    """Read a table that is written with a space between its lines, and with "~" for a space within a cell."""
    return lambda text, **options: read_survey(text.replace(" ", "\n").replace("~", " "), **options)
