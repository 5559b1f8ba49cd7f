import pytest

from qdesk.preprocessing import read_prices


@pytest.fixture
def read(tmp_path):
    """``read_prices`` on a file with this content."""

    def read(content, **options):
        path = tmp_path / "prices.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_prices(path, **options)

    return read
