"""What a comparison ran, with what, and on which machine."""

import platform
import re
import shlex
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Final, Literal

from pydantic import BaseModel

from benchmarks.planning.plans import Plan

FORMAT: Final = 1
"""Of every file in a comparison's folder."""


class Hardware(BaseModel, frozen=True):
    processor: str
    cores: int
    system: str


class Origin(BaseModel, frozen=True):
    command: str
    started: str
    versions: dict[str, str]
    commit: str | None
    """None when the package is not run from a git checkout."""
    seeds: list[int]
    jobs: int
    hardware: Hardware


class Manifest(Origin, frozen=True):
    kind: Literal["comparison"]
    format: Literal[1]
    earlier_commands: list[str] = []
    """Other commands whose trials are in the same folder."""
    scheduler: str | None = None
    """With one, `jobs` and `hardware` are not those of the trials."""
    plan: Plan


def describe(
    plan: Plan, command_line: list[str], cores: int, jobs: int, scheduler: str | None
) -> Manifest:
    shared = dict(origin(command_line, plan.seeds, cores, jobs))
    return Manifest(kind="comparison", format=FORMAT, scheduler=scheduler, plan=plan, **shared)


def origin(command_line: list[str], seeds: list[int], cores: int, jobs: int) -> Origin:
    return Origin(
        command=shlex.join(command_line),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        commit=_commit(),
        seeds=seeds,
        jobs=jobs,
        hardware=Hardware(processor=_processor(), cores=cores, system=platform.platform()),
    )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):  # A checkout may be run without installing it.
        needed = [each for each in metadata.requires("slicebench") or () if "extra" not in each]
        for name in ["slicebench", *(re.split(r"[^\w-]", each)[0] for each in needed)]:
            versions[name] = metadata.version(name)
    return versions


def _commit() -> str | None:
    root = Path(__file__).parents[2]
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, cwd=root, text=True).strip()
    return None


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.machine()
