import pytest

from cpsolve import read_comparisons


@pytest.fixture(scope="session")
def save_file(tmp_path_factory):
    """Write a file and return its path. The directory is shared, since hypothesis rejects function-scoped fixtures."""
    directory = tmp_path_factory.mktemp("files")

    def write_content(content, name="data.csv"):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture(scope="session")
def read_survey(save_file):
    """Read comparisons from a file that has the given content."""

    def read_content(content, name="data.csv", **options):
        return read_comparisons(save_file(content, name), **options)

    return read_content
