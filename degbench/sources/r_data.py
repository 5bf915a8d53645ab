"""Read the data files of R source packages, as rdata's parse tree.

rdata's own conversion is slow for a chip definition, and fails on Bioconductor's classes.
"""

import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from degbench.common.errors import InputError
from degbench.sources.files import open_bytes
from degbench.sources.formats import validate_download

type Node = Any


def _iterate_pairlist(node: Node) -> Iterator[tuple[str, Node]]:
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        entry, node = node.value
        yield symbol.value.value.decode(), entry


def get_attributes(node: Node) -> dict[str, Node]:
    return dict(_iterate_pairlist(node.attributes))


def iterate_environment(node: Node) -> Iterator[tuple[str, Node]]:
    environment = (node.referenced_object or node).value
    for bucket in (environment.frame, *(environment.hash_table.value or ())):
        yield from _iterate_pairlist(bucket)


def list_strings(node: Node) -> list[str]:
    return [element.value.decode() for element in node.value]


@contextmanager
def open_package_data(path: Path, name: str) -> Iterator[dict[str, Node]]:
    """Yield the objects of the package's `data/{name}.rda`.

    Any error in the block means that they are not as expected, and becomes an `InputError`.
    """
    from rdata.parser import parse_data

    validate_download(path)
    pattern = rf"(?i)[^/]+/data/{re.escape(name)}\.(rda|rdata)"
    try:
        with open_bytes(path, False) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            member = tar.extractfile(next(m for m in tar if re.fullmatch(pattern, m.name)))
            content = member.read() if member else b""
        yield dict(_iterate_pairlist(parse_data(content, extension=".rda").object))
    except InputError, MemoryError:
        raise
    except tarfile.TarError:
        raise InputError(f"{path.name} is not a valid tar archive.") from None
    except Exception:  # rdata has no exception type of its own
        raise InputError(f"{path.name} holds no readable data/{name}.rda.") from None
