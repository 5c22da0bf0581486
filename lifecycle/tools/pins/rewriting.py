"""Change some tools in a project's file. Other lines, and people's comments, stay as they are."""

import re
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit

from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.locks import lock as locks
from strongroom.locks import tools_file, upstream
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import PlatformPin
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

_START = f"""\
# This project's tools, each pinned by its SHA-256. `strongroom tools sync` fetches them.
format = {tools_file.FORMAT}
"""
_HEADING = re.compile(r"""\s*\[\s*tools\s*\.\s*(?:([\w-]+)|["']([\w.-]+)["'])""")


def edited(old: ToolsFile, file: str, changes: Mapping[str, Tool | None]) -> ToolsFile:
    """Return the file with these tools replaced. None removes a tool."""
    start, blocks = _split(documents.decode(old.data, file, "invalid_lock"))
    if blocks.keys() != old.tools.keys():
        message = f"{file} cannot be changed, since a tool in it has no heading of its own."
        raise StrongroomError("invalid_lock", message, hint="Put each under [tools.NAME].")
    if "format" not in tomlkit.parse(start):
        start = _START + start
    start = re.sub(r"(?m)^(\s*format\s*=\s*)1\b", rf"\g<1>{tools_file.FORMAT}", start)
    order = list(blocks)
    for name, tool in changes.items():
        if tool is None:
            order.remove(name)
            continue
        if name not in order:
            # Names are kept in order, so that two branches which each add a tool mostly merge.
            order.insert(sum(other < name for other in order), name)
        blocks[name] = _rewritten(blocks.get(name), tool)
    texts = [start, *(blocks[name] for name in order)]
    data = ("\n\n".join(text.strip("\n") for text in texts) + "\n").encode()
    if b"\r\n" in old.data:
        data = data.replace(b"\n", b"\r\n")
    if len(data) > limits.DOCUMENT_BYTES:
        raise documents.too_large(file, "invalid_lock", limits.DOCUMENT_BYTES)
    new = ToolsFile(data, tools_file.parse(data, file))
    return old if new.tools == old.tools else new


def _split(text: str) -> tuple[str, dict[str, str]]:
    """Return what comes before the tools, and each tool's lines with the comment above them."""
    start: list[str] = []
    blocks: dict[str, list[str]] = {}
    current = start
    for line in text.replace("\r\n", "\n").split("\n"):
        heading = _HEADING.match(line)
        block = blocks.setdefault(heading[1] or heading[2], []) if heading else current
        if block is not current:
            position = len(block)
            while current and current[-1].lstrip().startswith("#"):
                block.insert(position, current.pop())
            current = block
        current.append(line)
    return "\n".join(start), {name: "\n".join(lines) for name, lines in blocks.items()}


def _rewritten(block: str | None, tool: Tool) -> str:
    if block is None:
        table = tomlkit.table()
        _update(table, _to_table(tool), depth=0)
        return tomlkit.dumps({"tools": {tool.name: table}})
    document: Any = tomlkit.parse(block.strip("\n") + "\n")
    _update(document["tools"][tool.name], _to_table(tool), depth=0)
    return tomlkit.dumps(document)


def _update(table: MutableMapping[str, Any], values: Mapping[str, Any], depth: int) -> None:
    """Update a TOML table in place. Tools and platforms get headings, and all else one line."""
    for key in set(table) - set(values):
        del table[key]
    for key, value in values.items():
        if (depth == 0 and key == "platforms") or depth == 1:
            if key not in table:
                table[key] = tomlkit.table(is_super_table=depth == 0)
            _update(table[key], value, depth + 1)
        elif table.get(key) != value:
            table[key] = _in_one_line(value)


def _in_one_line(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    table = tomlkit.inline_table()
    table.update({key: _in_one_line(item) for key, item in value.items()})
    return table


def _to_table(tool: Tool) -> dict[str, Any]:
    pins = {each: _pin_to_table(tool.pins[each]) for each in PLATFORMS if each in tool.pins}
    about = {"version": tool.version, **upstream.to_table(tool.upstream), "pinned": tool.own_mark}
    return {**about, "platforms": pins}


def _pin_to_table(pin: PlatformPin) -> dict[str, Any]:
    lock = locks.to_table(pin.lock._replace(format=2))
    requires = {key: value for key, value in lock.get("requires", {}).items() if key != "programs"}
    values = {
        **lock["archive"],
        "vouched_by": list(pin.vouched_by),
        "requires": requires,
        "links": lock.get("links"),
        "env": lock.get("env"),
        "commands": {name: lock["commands"][name] for name in pin.lock.command_names},
    }
    return {key: value for key, value in values.items() if value}
