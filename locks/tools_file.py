"""`strongroom-tools.toml`: a project's tools, each pinned for every platform.

It comes from a repository, so nothing in it is trusted to be more than an address and a digest.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from strongroom.locks import lock as locks
from strongroom.locks import programs, sections, tags, upstream, urls
from strongroom.locks.lock import Archive, Lock
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.table import Table
from strongroom.locks.upstream import PlatformPin, Upstream
from strongroom.system.errors import StrongroomError

FORMAT = 2  # Format 2 adds short names, `exports` and `pinned`.
_CONFLICT_MARKS = (b"<<<<<<< ", b">>>>>>> ")


class Tool(NamedTuple):
    name: str
    version: str
    upstream: Upstream
    pins: Mapping[str, PlatformPin]  # By platform.
    mark: str | None = None  # What `own_mark` was when it was pinned.

    @property
    def own_mark(self) -> str:
        """Return a short digest of the version, and one of the files' digests."""
        sha256s = " ".join(sorted(pin.lock.archive.sha256 for pin in self.pins.values()))
        return "-".join(
            hashlib.sha256(text.encode()).hexdigest()[:8] for text in (self.version, sha256s)
        )

    @property
    def command_names(self) -> list[str]:
        """List those of any platform."""
        return list(dict.fromkeys(name for pin in self.pins.values() for name in pin.lock.commands))

    @property
    def is_as_pinned(self) -> bool:
        """Return False if `version` was edited, while the digests stayed."""
        # A bot may replace the version in the addresses too, and then only the mark shows it.
        if self.mark and self.mark != self.own_mark and self.mark[-8:] == self.own_mark[-8:]:
            return False
        tag = self.upstream.tag
        addresses = [
            unquote(pin.lock.archive.url)
            for each, pin in self.pins.items()
            if each not in self.upstream.assets or tag
        ]
        if tag:
            fits = tags.split(tag).version == self.version and all(
                f"/{tag}/" in each for each in addresses if "/releases/download/" in each
            )
        elif "{version}" in self.upstream.source or not urls.is_url(self.upstream.source):
            fits = all(self.version in each for each in addresses)
        else:
            named = (
                re.search(
                    rf"/{re.escape(self.name)}-([^/]+)-{each}\.zip$", unquote(pin.lock.archive.url)
                )
                for each, pin in self.pins.items()
            )
            fits = all(found[1] == self.version for found in named if found)
        return fits

    def require_version_as_pinned(self) -> None:
        if not self.is_as_pinned:
            raise StrongroomError(
                "invalid_lock",
                f"The file says {self.name} {self.version}, but pins the files of another version.",
                hint="Run `strongroom tools lock`, to pin that version.",
            )


def parse(data: bytes, file: str) -> dict[str, Tool]:
    if all(b"\n" + mark in b"\n" + data for mark in _CONFLICT_MARKS):
        hint = "Keep one side of each whole tool, and remove the marks."
        raise StrongroomError("invalid_lock", f"{file} has a merge conflict.", hint=hint)
    top = Table.parse(data, file, "invalid_lock")
    if top.values and top.integer("format") > FORMAT:
        message = f"{file} is newer than this Strongroom reads."
        raise StrongroomError("newer_format", message, hint="Upgrade Strongroom.")
    top.allow("format", "tools")
    listed = top.table("tools")
    tools = {name: _read_tool(listed, name) for name in listed.values}
    owners: dict[str, str] = {}
    for tool in tools.values():
        for command in tool.command_names:
            # Some filesystems do not tell upper case from lower.
            if (owner := owners.setdefault(command.lower(), tool.name)) != tool.name:
                raise StrongroomError(
                    "path_taken",
                    f"Both {owner} and {tool.name} have a command named {command}.",
                    hint=f"Remove one, or add it with --command OTHER_NAME={command}",
                )
    return tools


def _read_tool(listed: Table, name: str) -> Tool:
    sections.read_name(listed.with_values({"name": name}))
    table = listed.table(name)
    table.allow("version", "pinned", *upstream.KEYS, "platforms")
    version = table.text("version", sections.VERSION)
    platforms = table.table("platforms")
    platforms.allow(*PLATFORMS)
    if not platforms.values:
        hint = "Delete that table, and let `strongroom tools add SOURCE` write it."
        raise table.error("platforms", "is missing", hint=hint)
    pins = {
        each: _read_pin(platforms.table(each), name, version, each) for each in platforms.values
    }
    return Tool(name, version, upstream.read(table), pins, table.optional_text("pinned"))


def _read_pin(table: Table, name: str, version: str, platform: str) -> PlatformPin:
    table.allow(*Archive._fields, "vouched_by", "requires", "links", "env", "commands")
    pinned = {key: table.values[key] for key in Archive._fields if key in table}
    archive = locks.read_archive(table.with_values(pinned))
    if not urls.is_url(archive.url):
        raise table.error("url", "is not valid", expected="an https:// address", found=archive.url)
    commands = programs.read_commands(table)
    if not commands:
        raise table.error("commands", "is missing")
    # A program that is required is run to learn its version, and this file must not choose one.
    table.table("requires").allow("glibc", "python", "interpreter")
    lock = Lock(
        name=name,
        version=version,
        platform=platform,
        archive=archive,
        executable=next(iter(commands.values()))._replace(args=()),
        requires=sections.read_requires(table.table("requires")),
        env=sections.read_env(table.table("env")),
        links="keep" if sections.read_keeps_links(table) else None,
        commands=commands,
    )
    return PlatformPin(lock, table.texts("vouched_by"))
