"""Run one of the commands. `slicebench COMMAND` is the same as `python -m benchmarks.COMMAND`.

`slicebench train` is `python -m rl.train`.
"""

import argparse
import importlib
import sys

COMMANDS = {
    **{
        name: f"benchmarks.{name}"
        for name in ("compare", "solve", "score", "report", "ingest", "paper")
    },
    "train": "rl.train",
}


def main() -> int:
    arguments = argparse.ArgumentParser(prog="slicebench", description=__doc__)
    arguments.add_argument("command", choices=COMMANDS, help="each has a --help of its own")
    command = arguments.parse_args(sys.argv[1:2]).command
    return importlib.import_module(COMMANDS[command]).main(sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
