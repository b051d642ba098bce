import shlex
from pathlib import Path

import pytest

from benchmarks.ingest import main


@pytest.fixture
def ingest(in_tmp_path, capsys):
    """Runs the command on files with these texts, into `out`, and gives all that it printed."""

    def ingest(options, *texts, code=0):
        kind, *rest = shlex.split(options)
        files = [f"t{number}.csv" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            Path(file).write_text(text)
        before = set(Path().iterdir())
        found = main([kind, *files, "--out", "out", *rest])
        printed = "".join(capsys.readouterr())
        assert found == code, printed
        assert code == 0 or set(Path().iterdir()) == before
        return printed

    return ingest
