"""Access to the attributes of a GEO record."""

from collections.abc import Iterable

type Attributes = dict[str, list[str]]
"""GEO's attributes without their prefix: `!Sample_title` is `title`."""


def get_first(attributes: Attributes, key: str) -> str:
    return next(iter(attributes.get(key, [])), "")


def get_integer(attributes: Attributes, key: str) -> int:
    """0 if the attribute is missing or not an integer."""
    return int(text) if (text := get_first(attributes, key)).isdecimal() else 0


def get_distinct(records: Iterable[Attributes], *keys: str) -> tuple[str, ...]:
    texts = (text for record in records for key in keys for text in record.get(key, []))
    return tuple(filter(None, dict.fromkeys(texts)))
