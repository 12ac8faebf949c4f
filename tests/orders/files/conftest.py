import pytest

from orders.files.table import open_table
from orders.imports.reading.mapping import header_score


@pytest.fixture
def table_of(tmp_path):
    """Opens text or bytes as a table. `kind=None` opens it knowing no headers."""

    def table_of(content, kind="orders"):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, header_score(kind, {})) if kind else open_table(path)

    return table_of
