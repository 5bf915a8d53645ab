"""The base class and field types of all settings."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from degbench.common.errors import InputError


def _convert_scalar(value: Any) -> Any:
    """Accept the paths, booleans and NumPy scalars of Python callers as text."""
    is_scalar = isinstance(value, os.PathLike | bool) or getattr(value, "ndim", None) == 0
    return str(value) if is_scalar else value


def convert_to_list(value: Any) -> list[Any]:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if is_collection else [value]


def _check_unique(items: list[Any]) -> list[Any]:
    if not items or len(set(items)) < len(items):
        raise ValueError(f"the values must be non-empty and unique; got {items}")
    return items


String = Annotated[str, BeforeValidator(_convert_scalar)]
StringList = Annotated[
    list[String], BeforeValidator(convert_to_list, json_schema_input_type=str | list[str])
]
type UniqueList[T] = Annotated[
    list[T], BeforeValidator(convert_to_list), AfterValidator(_check_unique)
]
CaseInsensitive = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)


def _normalize_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def _format_error(error: Mapping[str, Any]) -> str:
    key_path = ".".join(str(part) for part in error["loc"] if part != "[key]")
    match error["type"]:
        case "missing":
            text = "this key is required"
        case "value_error":
            text = str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            text = f"expected a block of 'key: value' settings, not {error['input']!r:.60}"
        case _:
            text = (
                f"{error['msg'].replace('Input should', 'it should')}, not {error['input']!r:.60}"
            )
    return f"{key_path}: {text}" if key_path else text


def check_keys(keys: Iterable[str], allowed_keys: list[str]) -> None:
    for key in keys:
        if key not in allowed_keys:
            matches = get_close_matches(key, allowed_keys, n=1)
            hint = f" (did you mean '{matches[0]}'?)" if matches else ""
            raise InputError(
                f"unknown key '{key}'{hint}; the keys here are {', '.join(allowed_keys)}"
            )


class Settings(BaseModel):
    """A block of settings that refuses unknown keys and lists the valid ones."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, raw_settings: Any) -> Self:
        """Validate, raising one `InputError` that names each invalid key."""
        try:
            return cls.model_validate(raw_settings)
        except ValidationError as error:
            raise InputError("\n".join(map(_format_error, error.errors()))) from None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Parse this block's keys out of a larger set."""
        return cls.parse({key: options[key] for key in cls.model_fields if key in options})

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, raw_settings: Any) -> Any:
        if not isinstance(raw_settings, dict):
            return raw_settings
        block = {_normalize_key(key): value for key, value in raw_settings.items()}
        if len(block) < len(raw_settings):
            raise ValueError(f"a key is given twice among {', '.join(map(str, raw_settings))}")
        check_keys(block, list(cls.model_fields))
        # A key without a value keeps its default.
        return {
            key: value
            for key, value in block.items()
            if value is not None and not (isinstance(value, str) and not value)
        }
