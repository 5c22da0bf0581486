"""The lock: the only authority on what may be installed."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from strongroom.locks import plugin, programs, sections, urls
from strongroom.locks.options import Component, Option, read_components, read_options
from strongroom.locks.platforms import ANY, PLATFORMS, system_of
from strongroom.locks.plugin import Plugin
from strongroom.locks.programs import Executable as Executable
from strongroom.locks.programs import Sha256 as Sha256
from strongroom.locks.sections import Data, Profile, Requires
from strongroom.locks.table import Table
from strongroom.system.archives import registry
from strongroom.system.errors import StrongroomError

FORMAT = 2
EVIDENCE_KINDS = ("sbom", "notices", "license")


class Archive(NamedTuple):
    url: str
    size: int
    sha256: Sha256
    mirrors: tuple[str, ...] = ()
    kind: str = "zip"


class Evidence(NamedTuple):
    kind: str
    path: str
    sha256: Sha256


class Lock(NamedTuple):
    name: str
    version: str
    platform: str
    archive: Archive
    executable: Executable
    updates: str | None = None
    profile: Profile | None = None
    requires: Requires = Requires({})
    env: Mapping[str, str] = {}
    data: Data = Data()
    plugin: Plugin | None = None
    evidence: tuple[Evidence, ...] = ()
    options: Mapping[str, Option] = {}
    components: Mapping[str, Component] = {}
    links: str | None = None  # "keep" if the core may hold links.
    commands: Mapping[str, Executable] = {}  # Without any, there is one, named like the app.
    man: tuple[str, ...] = ()
    completions: Mapping[str, tuple[str, ...]] = {}  # By shell.
    writable: tuple[str, ...] = ()  # Paths from the core's top folder. They live in the store.
    self_command: str | None = None  # The first argument that leads to Strongroom's commands.
    update_notice: bool | None = None  # True or None, so that a lock has it only where it is on.
    format: int = FORMAT

    @property
    def command_names(self) -> list[str]:
        """Every command, starting with the main one."""
        listed = sorted(self.commands) or [self.name]
        if self.name in listed:
            main = self.name
        else:
            running_executable = [
                n for n in listed if self.commands[n].path == self.executable.path
            ]
            main = running_executable[0] if running_executable else listed[0]
        return [main, *(name for name in listed if name != main)]

    @property
    def all_programs(self) -> list[Executable]:
        return [self.executable, *self.commands.values()]

    @property
    def system_for_names(self) -> str:
        """The system whose rules the core's names must meet. In format 1 they must suit all."""
        return system_of(self.platform) if self.format >= 2 else ANY

    @property
    def core_name(self) -> str:
        """The file name that `pack` gives it."""
        return f"{self.name}-{self.version}-{self.platform}.zip"

    @property
    def suits_posix(self) -> bool:
        return not self.platform.startswith("windows")

    @property
    def suits_windows(self) -> bool:
        is_portable = self.platform == "any" and self.executable.interpreter is not None
        return is_portable or not self.suits_posix

    @property
    def bundle_name(self) -> str:
        return f"{self.name}-{self.version}-{self.platform}-bundle.zip"

    def not_pinned(self, signed_by: str | None) -> list[str]:
        """List the safeguards that an install of this lock goes without."""
        missing = []
        if not any(item.kind == "sbom" for item in self.evidence):
            missing.append("sbom")
        if self.profile is None:
            missing.append("profile")
        if signed_by is None:
            missing.append("signature")
        return missing

    def identity(self) -> str:
        """Return a digest of what the lock says, however its file is laid out."""
        return hashlib.sha256(json.dumps(to_table(self), sort_keys=True).encode()).hexdigest()


def parse(data: bytes, file: str) -> Lock:
    return from_table(Table.parse(data, file, "invalid_lock"))


def from_table(table: Table) -> Lock:
    if "format" in table and table.integer("format") > FORMAT:
        raise StrongroomError(
            "newer_format",
            f"{table.file}: format is newer than this Strongroom reads.",
            expected=f"format {FORMAT} or lower",
            found=f"format {table.integer('format')}",
            hint="Upgrade Strongroom.",
        )
    table.allow(*Lock._fields)
    return Lock(
        format=table.integer("format"),
        name=sections.read_name(table),
        version=table.text("version", sections.VERSION),
        platform=table.choice("platform", PLATFORMS),
        archive=read_archive(table.table("archive")),
        executable=programs.read_executable(table.table("executable")),
        updates=read_updates(table),
        profile=table.optional("profile", sections.read_profile),
        requires=sections.read_requires(table.table("requires")),
        env=sections.read_env(table.table("env")),
        data=sections.read_data(table.table("data")),
        plugin=plugin.read_from_lock(table),
        evidence=tuple(_read_evidence(item) for item in table.tables("evidence")),
        options=read_options(table),
        components=read_components(table),
        links="keep" if sections.read_keeps_links(table) else None,
        commands=programs.read_commands(table),
        man=programs.read_man_pages(table),
        completions=programs.read_completions(table),
        writable=sections.read_writable(table),
        self_command=table.optional_text("self_command", sections.SELF_COMMAND),
        update_notice=table.flag("update_notice") or None,
    )


def read_updates(table: Table) -> str | None:
    address = table.optional_text("updates")
    if address is not None and not urls.is_url(address):
        raise table.error("updates", "is not valid", expected="an https:// address", found=address)
    return address


def read_archive(table: Table) -> Archive:
    table.allow(*Archive._fields)
    size = sections.read_size(table, "a core")
    url, mirrors = table.text("url"), table.texts("mirrors")
    if not urls.is_url(url) and re.search(r"^/|[\\:]", unquote(url)):
        raise table.error("url", "is not valid", expected="a URL or a relative path", found=url)
    for mirror in mirrors:
        if not urls.is_url(mirror):
            raise table.error("mirrors", "is not valid", expected="whole URLs", found=mirror)
    kind = table.choice("kind", registry.KINDS) if "kind" in table else "zip"
    return Archive(url, size, _read_sha256(table), mirrors, kind)


def _read_evidence(table: Table) -> Evidence:
    table.allow(*Evidence._fields)
    path = sections.read_member_path(table, "path")
    return Evidence(table.choice("kind", EVIDENCE_KINDS), path, _read_sha256(table))


def _read_sha256(table: Table) -> Sha256:
    return Sha256(sections.read_sha256(table))


def to_table(lock: Lock) -> dict[str, Any]:
    """Return the lock as plain values, without the keys that say nothing."""
    table: dict[str, Any] = {"format": lock.format, **_plain(lock)}
    # The name of a runtime's folder holds a digest of this table, and format 1 had no such key.
    if lock.format == 1 and lock.archive.kind == "zip":
        del table["archive"]["kind"]
    return table


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        # `import` and `from` cannot be fields' names, so those have suffixes.
        fields = {
            key.removesuffix("_args").rstrip("_"): _plain(item)
            for key, item in value._asdict().items()
        }
        return {key: item for key, item in fields.items() if item not in (None, [], {})}
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def dump(lock: Lock) -> bytes:
    """Write TOML with one fact on each line, in a fixed order."""
    import tomli_w

    table = to_table(lock)
    evidence = [f"\n[[evidence]]\n{tomli_w.dumps(item)}" for item in table.pop("evidence", [])]
    return "".join([tomli_w.dumps(table), *evidence]).encode()
