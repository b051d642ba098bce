"""The manual's pages, read as their code blocks, commands and links."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from tests.shipping.distributions import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SAVED_AS = re.compile(r"\bsav(?:e|ed)\b[^`]*`([\w/-]+\.\w+)`", re.IGNORECASE)


class Block(NamedTuple):
    language: str
    text: str
    saved_as: str | None
    """The file that the paragraph before it tells the reader to save it as."""


def blocks(page: Path) -> list[Block]:
    text, found = page.read_text(), []
    for match in _BLOCK.finditer(text):
        saved = _SAVED_AS.search(text[: match.start()].rstrip().rpartition("\n\n")[2])
        found.append(Block(match[1], match[2], saved and saved[1]))
    return found


def commands(page: Path) -> list[list[str]]:
    script = "".join(block.text for block in blocks(page) if block.language == "sh")
    lines = script.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def prose(page: Path) -> str:
    return _BLOCK.sub("", page.read_text())


def quoted(page: Path) -> list[str]:
    """What stands in backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page: Path) -> list[str]:
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def furnish(folder: Path, page: Path) -> None:
    """Give a folder what the page's reader has: the checkout's data, and the files to save."""
    for name in ("docs", "examples", "tests", "Makefile", "pyproject.toml", "constraints.txt"):
        (folder / name).symlink_to(ROOT / name)
    for block in blocks(page):
        if block.saved_as:
            (folder / block.saved_as).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.saved_as).write_text(block.text)
