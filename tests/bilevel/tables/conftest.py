import pytest

from bilevel.tables import Spelling, read_table


@pytest.fixture
def read(tmp_path):
    def read(text, columns=("start", "size", "class"), **spelling):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", columns, ["class"], Spelling(**spelling))

    return read
