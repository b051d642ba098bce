"""The error for bad input, and the wording that all such errors share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, name, option or solution that cannot be used. Commands print it and exit 2."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, with the nearest known one or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).strip().lower(), known, n=1)
    if nearest:
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; expected {'one of ' + ', '.join(known) if known else 'none'}"


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Start the message of any InputError raised inside with `source`, such as a file's path."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
