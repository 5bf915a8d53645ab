"""Read a configuration file with every value as the text that was typed.

YAML's implicit types would turn sample `01005` into 517 and the group `no` into false.
"""

import re
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import yaml

from degbench.common.errors import InputError

_HINTS = {
    "alias": "Put a value that starts with * in quotes",
    r"'\t'": "Indent with spaces, not tabs",
    "mapping values": "Check the indentation, and put a value that holds ': ' in quotes",
}
_MAX_DEPTH, _MAX_NODES, _MAX_BYTES = 30, 1_000_000, 4 * 2**20


class _TextLoader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        key: yaml.SafeLoader.yaml_implicit_resolvers[key] for key in ("<", "")
    }

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._depth = 0
        self._extents: dict[int, tuple[int, int]] = {}  # node count and height, aliases expanded

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        self._depth += 1
        node = super().compose_node(parent, index) if self._depth <= _MAX_DEPTH else None
        self._depth -= 1
        if node and not is_alias:
            children = [] if isinstance(node, yaml.ScalarNode) else node.value
            if isinstance(node, yaml.MappingNode):
                children = list(chain.from_iterable(children))
            extents = [(0, 0), *(self._extents[id(child)] for child in children)]
            sizes, heights = zip(*extents, strict=True)
            self._extents[id(node)] = 1 + sum(sizes), 1 + max(heights)
        # An alias of an unfinished node has no extent: it nests without end.
        size, height = self._extents.get(id(node), (0, _MAX_DEPTH + 1))
        if height > _MAX_DEPTH or size > _MAX_NODES:
            problem = f"it exceeds the limit of {_MAX_DEPTH} levels or {_MAX_NODES:,} values"
            raise yaml.MarkedYAMLError(problem=f"{problem}, references included", problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_text(path: Path) -> str:
    """Remove the no-break spaces and code fences of text pasted from a web page."""
    return re.sub(r"(?m)^```\w*$", "", path.read_text("utf-8-sig").replace("\xa0", " "))


@lru_cache(maxsize=4)  # the command and then the Snakefile read each file
def _parse_yaml(text: str) -> Any:
    return yaml.load(text, _TextLoader)


def _get_hint(error: yaml.MarkedYAMLError) -> str:
    return next((f". {hint}" for fragment, hint in _HINTS.items() if fragment in str(error)), "")


def read_config(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} exceeds the limit of {_MAX_BYTES:,} bytes for a configuration")
    try:
        content = _parse_yaml(_read_text(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}{_get_hint(error)}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # as from !!int x
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' settings, such as 'datasets:'")
    return content
