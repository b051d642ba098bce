"""The manual's examples run and its links lead somewhere. `make check-docs` runs the long ones."""

import argparse
import importlib
import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from bilevel import catalog
from solvers import registry
from tests.shipping import examples, manual
from tests.shipping.distributions import PACKAGES, ROOT

READERS = {"json": json.loads, "toml": tomllib.loads, "python": lambda s: compile(s, "", "exec")}
QUICK = {"benchmarks.ingest", "benchmarks.score", "benchmarks.solve"}
WRITTEN_BY_COMMANDS = re.compile(r"\b(models|reports)/")


@pytest.fixture(params=manual.PAGES, ids=lambda path: path.name)
def page(request):
    return request.param


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    manual.furnish(tmp_path, page)
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Parsed(Exception):
    pass


@pytest.fixture
def parse(monkeypatch):
    """What a module's own parser makes of its arguments. The command stops there."""
    parse_args = argparse.ArgumentParser.parse_args

    def stop(*given):
        raise Parsed(parse_args(*given))

    def parse(module, arguments):
        monkeypatch.setattr(sys, "argv", [module, *arguments])
        with pytest.raises(Parsed) as stopped:
            importlib.import_module(module).main()
        return vars(stopped.value.args[0])

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", stop)
    return parse


def named(options, *keys):
    """The values of these options, but for what an earlier command has to write."""
    for value in filter(None, map(options.get, keys)):
        for each in map(str, value if isinstance(value, list) else [value]):
            if not WRITTEN_BY_COMMANDS.search(each):
                yield each


def test_links_and_anchors_exist(page):
    for link in manual.links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in manual.anchors(target), link


def test_the_source_files_that_it_names_exist(page):
    folders = "|".join([*PACKAGES, "docs", "examples", "tests"])
    paths = [
        span for span in manual.quoted(page) if re.fullmatch(rf"({folders})/[a-z\d_./-]*", span)
    ]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_each_block_says_what_it_is(page):
    for block in manual.blocks(page):
        assert block.language in {*READERS, "sh", "csv", "text"}, block.text
        READERS.get(block.language, str)(block.text)


def test_commands_parse_and_name_what_exists(page, folder, parse):
    shown = "".join(block.text for block in manual.blocks(page) if block.language == "text")
    lines = [*manual.quoted(page), *shown.splitlines()]
    not_run = [line for line in lines if re.fullmatch(r"python -m \S+ [^A-Z…]+", line)]
    for words in [*manual.commands(page), *(shlex.split(line, comments=True) for line in not_run)]:
        module, arguments = examples.module_and_arguments(words)
        if module and module.partition(".")[0] in PACKAGES and "--help" not in arguments:
            options = parse(module, arguments)
            for problem in named(options, "problem", "problems", "study", "solution", "trace"):
                assert problem in catalog.PRESETS | catalog.NAMED or Path(problem).exists(), words
            for solver in named(options, "solver", "solvers"):
                registry.create(solver)


def test_quick_commands_and_python_blocks_run(page, folder):
    for words in manual.commands(page):
        module, _ = examples.module_and_arguments(words)
        if module in QUICK and "models/" not in shlex.join(words):
            examples.run(examples.adapted(words, in_full=False), folder)
    examples.run_python(page, folder)


def test_the_readme_links_every_page():
    linked = {(ROOT / link.partition("#")[0]) for link in manual.links(ROOT / "README.md")}
    assert set(manual.PAGES) - linked == {ROOT / "README.md"}
