"""The YAML between two `---` lines at a file's top. Every value is read as text, or a list of it.

The library is imported when it is needed, since most commands read no file.
"""

import io
import re
from functools import cache
from typing import Any

from daybook import limits
from daybook.markdown.reading import Unreadable

Fields = dict[str, str | list[str]]
_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_FIELD = re.compile(r"""^(?=["']?[A-Za-z][\w-]*["']?[ \t]*:(?:\s|$))""", re.MULTILINE)
_NULL = ("", "~", "null", "Null", "NULL")
_DEEPEST = 8
_TEXT = "tag:yaml.org,2002:str"


def split(text: str) -> tuple[Fields, str]:
    """Return the fields, and the text with blank lines in their place, so that no line moves."""
    block = _BLOCK.match(text)
    written = (block[1] or "") if block else ""
    lines = (line for line in written.split("\n") if line.strip() and not line.startswith("#"))
    if block is None or not _FIELD.match(next(lines, "a:")):
        return {}, text  # It starts with a ruled line.
    if len(written) > limits.FRONT_MATTER:
        raise Unreadable(f"has more than {limits.FRONT_MATTER:,} characters of fields at its top")
    fields = _parsed(written)
    if fields is None:
        fields = {}
        # Cursor writes `globs: *.rs`, and people `symptom: error: x`. Neither is YAML.
        for field in _FIELD.split(written)[1:]:
            name, _, value = field.partition(":")
            fields |= _parsed(field) or {name.strip().lower(): " ".join(value.split())}
    return fields, "\n" * block[0].count("\n") + text[block.end() :]


def _parsed(written: str) -> Fields | None:
    """Return None if it is no mapping in YAML."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml: Any = YAML(typ="base", pure=True)
    yaml.Scanner = _shallow_scanner()
    try:
        root = yaml.compose(written)
    except (YAMLError, RecursionError, ValueError, OverflowError):  # The last are for escapes.
        return None
    if root is None or root.id != "mapping":
        return None

    def text_of(node: Any) -> str:
        if node.id != "scalar":
            return written[node.start_mark.index : node.end_mark.index].strip()
        return "" if node.style is None and node.value in _NULL else str(node.value)

    fields: Fields = {}
    size = 0
    for name, node in root.value:
        items = []
        for each in node.value if node.id == "sequence" else [node]:
            items.append(text_of(each))
            size += len(items[-1]) + 1
            if size > 2 * limits.FRONT_MATTER:
                raise Unreadable("repeats too much at its top, through aliases")
        fields[text_of(name).lower()] = items if node.id == "sequence" else items[0]
    return fields


@cache
def _shallow_scanner() -> type:
    """Return a scanner that gives up on deep brackets, which take it quadratic time."""
    from ruamel.yaml.scanner import Scanner

    class ShallowScanner(Scanner):
        def fetch_flow_collection_start(self, *arguments: Any, **options: Any) -> None:
            if self.flow_level > _DEEPEST:
                raise RecursionError
            super().fetch_flow_collection_start(*arguments, **options)

    return ShallowScanner


def dump(fields: Fields) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.nodes import MappingNode, SequenceNode

    def node_of(value: str | list[str]) -> Any:
        if isinstance(value, str):
            return _scalar(value)
        return SequenceNode("tag:yaml.org,2002:seq", list(map(_scalar, value)), flow_style=False)

    pairs = [(_scalar(name), node_of(value)) for name, value in fields.items()]
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.width = limits.FRONT_MATTER
    yaml.indent(sequence=4, offset=2)
    written = io.StringIO()
    yaml.serialize(MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False), written)
    return f"---\n{written.getvalue()}---\n"


def _scalar(value: str) -> Any:
    """Quote what any reader would take for something else: `no` is false in YAML 1.1."""
    from ruamel.yaml.nodes import ScalarNode

    lines = value.split("\n")
    if not all(line.replace("\t", " ").isprintable() and line == line.rstrip() for line in lines):
        return ScalarNode(_TEXT, value, style='"')
    if lines[1:]:
        return ScalarNode(_TEXT, value, style="|" if value == value.strip() else '"')
    is_text = _older_resolver().resolve(ScalarNode, value, (True, False)) == _TEXT
    return ScalarNode(_TEXT, value, style=None if is_text else '"')


@cache
def _older_resolver() -> Any:
    from ruamel.yaml.resolver import VersionedResolver

    return VersionedResolver(version=(1, 1))
