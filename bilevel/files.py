"""Reading JSON files and checking them against a schema, with errors that name the field."""

import json
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bilevel.errors import InputError, unknown

_MOST_ERRORS_SHOWN = 5


class Schema(BaseModel):
    """Base of file schemas: no unknown key, no NaN, and no text where a number belongs."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, Mapping) else ():
            if key not in known:
                raise ValueError(unknown("key", key, known))
        return data


Model = TypeVar("Model", bound=BaseModel)


def validate(schema: type[Model], data: object) -> Model:
    """Check `data` against a pydantic model, or raise InputError."""
    try:
        return schema.model_validate(data)
    except ValidationError as invalid:
        messages = [_describe(error) for error in invalid.errors()]
    if len(messages) > _MOST_ERRORS_SHOWN:
        messages[_MOST_ERRORS_SHOWN:] = [f"and {len(messages) - _MOST_ERRORS_SHOWN} more"]
    raise InputError("; ".join(messages))


def _describe(error: Mapping[str, Any]) -> str:
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    if error["type"] == "missing":
        cause = "this key is missing"
    elif error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    else:
        expected = "expected an object" if error["type"] == "model_type" else error["msg"]
        expected = expected.replace("Input should be", "expected")
        cause = f"{expected}, got {reprlib.repr(error['input'])}"
    return f"{field.lstrip('.')}: {cause}" if field else cause


def check_format(document: Mapping[str, Any], newest: int) -> None:
    """Refuse a file from a later release, before its new keys are mistaken for typing errors."""
    version = document.get("format")
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"format: this file has format {version}, and this release reads up to format "
            f"{newest}; upgrade slicebench"
        )


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object. Errors leave naming the file to the caller."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_refuse_repeated_keys)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"expected a JSON object, got {reprlib.repr(document)}")
    return document


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise InputError(f"the key {key!r} appears twice in one object")
        document[key] = value
    return document
