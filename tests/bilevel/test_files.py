import json

import pytest

import bilevel
from bilevel import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, encoding):
    document = bilevel.load("paper").document() | {"name": "célula 基站"}
    text = json.dumps(document, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "cell.json").write_bytes(text.encode(encoding))
    assert bilevel.load(tmp_path / "cell.json").document() == document


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"kind": "slicing",\n}', "line 2"),
        (b"[1]", "expected a JSON object"),
        (b'{"kind": "smd", "kind": "slicing"}', "'kind' appears twice"),
        (b'{"kind": "\xe9"}', "not valid JSON"),
        (b'{"kind": ["slicing"]}', "unknown kind"),
    ],
)
def test_an_unreadable_file_says_why(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        bilevel.load(tmp_path / "bad.json")


def test_a_missing_file_and_a_misspelt_name_say_so(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        bilevel.load(tmp_path / "missing.json")
    with pytest.raises(InputError, match="did you mean 'paper'"):
        bilevel.load("papr")
