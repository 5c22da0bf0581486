"""The sections that a recipe and a lock share, as value types."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from strongroom.locks.table import ANY_TEXT, Shape, Table
from strongroom.locks.versions import ANY_VERSION
from strongroom.system import limits
from strongroom.system.filesystem import names

NAME = Shape(
    r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?",
    "up to 64 lower-case letters and digits, with '.', '_' or '-' between them",
)
VERSION = Shape(
    r"[A-Za-z0-9][A-Za-z0-9._+!~-]{0,63}", "a version such as 1.2.0, of up to 64 characters"
)
VARIABLE = Shape(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name of letters, digits and '_'")
SELF_COMMAND = Shape(r"-{0,2}[A-Za-z][A-Za-z0-9_-]{0,31}", 'one word, such as "self"')
DATA_ROOTS = ("{user_config}", "{user_data}", "{user_state}", "~")
_PROGRAM = Shape(r"[A-Za-z0-9_][A-Za-z0-9._+-]*", "a program's bare name")
_GLIBC = Shape(r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}", "a version such as 2.17")


class Profile(NamedTuple):
    args: tuple[str, ...]
    expect: tuple[str, ...]  # Whole lines of the output.
    mentions: tuple[str, ...] = ()  # Words anywhere in it.


class Requires(NamedTuple):
    programs: Mapping[str, str]
    python: str | None = None
    glibc: str | None = None
    interpreter: str | None = None  # of a `#!` script, or a musl program's loader


class Data(NamedTuple):
    format: int | None = None
    reads: tuple[int, ...] = ()
    stop: tuple[str, ...] = ()
    locking: str | None = None
    export_args: tuple[str, ...] = ()
    import_args: tuple[str, ...] = ()
    snapshot: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # Where the program keeps data outside its store.
    exclude: tuple[str, ...] = ()  # Patterns to leave out of backups and snapshots.

    @property
    def written_format(self) -> int:
        return self.format or 1

    @property
    def readable_formats(self) -> list[int]:
        return list(self.reads or [self.written_format])


def read_name(table: Table) -> str:
    name = table.text("name", NAME)
    if problem := names.objection(name):
        raise table.error("name", problem, found=name)
    if name == "strongroom":
        raise table.error("name", "would take the place of Strongroom's own command", found=name)
    return name


def read_member_path(table: Table, key: str) -> str:
    return checked_member_path(table, key, table.text(key))


def checked_member_path(table: Table, key: str, written: str, system: str = "any") -> str:
    path = written.removeprefix("./")
    if problem := names.objection(path, system):
        raise table.error(key, problem, expected="a relative path such as bin/demo", found=path)
    return path


def read_keeps_links(table: Table) -> bool:
    return "links" in table and table.choice("links", ["keep"]) == "keep"


def read_profile(table: Table) -> Profile:
    table.allow(*Profile._fields)
    line = Shape(r"[^\x00\r\n]+", "one line of text")
    profile = Profile(
        table.texts("args"), table.texts("expect", line), table.texts("mentions", line)
    )
    # A profile may ask for nothing but exit code 0. An empty one is more likely a slip.
    if not profile.expect and ("expect" in table or not (profile.args or profile.mentions)):
        expected = "the lines that the core prints"
        raise table.error("expect", "is missing or empty", expected=expected)
    return profile


def read_requires(table: Table) -> Requires:
    table.allow(*Requires._fields)
    listed = table.table("programs")
    for program in listed.values:
        if not _PROGRAM.fits(program):
            raise listed.error(program, "is not valid", expected=_PROGRAM.description)
    return Requires(
        programs={program: _read_range(listed, program) for program in listed.values},
        python=_read_range(table, "python") if "python" in table else None,
        glibc=table.optional_text("glibc", _GLIBC),
        interpreter=table.optional_text("interpreter"),
    )


def _read_range(table: Table, key: str) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = table.text(key, ANY_TEXT)
    try:
        if text not in ANY_VERSION:
            SpecifierSet(text)
    except InvalidSpecifier:
        expected = 'a range such as ">=18" or ">=1.2,<2", or "*"'
        raise table.error(key, "is not a version range", expected=expected, found=text) from None
    return text


def read_env(table: Table) -> dict[str, str]:
    for variable in table.values:
        if not VARIABLE.fits(variable):
            raise table.error(variable, "is not valid", expected=VARIABLE.description)
        if variable.startswith("STRONGROOM_"):
            raise table.error(variable, "is set by Strongroom itself")
    return {variable: table.text(variable, ANY_TEXT) for variable in table.values}


def read_data(table: Table) -> Data:
    table.allow(
        "format", "reads", "stop", "locking", "export", "import", "snapshot", "paths", "exclude"
    )
    writes = table.integer("format") if "format" in table or "reads" in table else None
    reads = table.integers("reads")
    if "reads" in table and writes not in reads:
        raise table.error(
            "reads", "lacks the format that this version writes", expected=writes, found=list(reads)
        )
    if ("export" in table) != ("import" in table):
        missing = "import" if "export" in table else "export"
        raise table.error(missing, "is missing", expected="export and import together")
    locking = table.choice("locking", ["launcher", "core"]) if "locking" in table else None
    return Data(
        format=writes,
        reads=reads,
        stop=table.texts("stop"),
        locking=locking,
        export_args=table.texts("export"),
        import_args=table.texts("import"),
        snapshot=table.texts("snapshot"),
        paths=tuple(_checked_data_path(table, path) for path in table.texts("paths")),
        exclude=tuple(pattern.removeprefix("./").strip("/") for pattern in table.texts("exclude")),
    )


def _checked_data_path(table: Table, written: str) -> str:
    start, _, rest = written.rstrip("/").partition("/")
    is_absolute = re.fullmatch("([A-Za-z]:)?", start) is not None
    if not (start in DATA_ROOTS or is_absolute) or names.objection(rest, "linux"):
        expected = f"a path below {', '.join(DATA_ROOTS)}, with slashes"
        raise table.error("paths", "is not valid", expected=expected, found=written)
    return f"{start}/{rest}"


def read_writable(table: Table) -> tuple[str, ...]:
    """Read the paths in a core that its program writes to. They start at the core's top folder."""
    written = table.texts("writable")
    paths = sorted({checked_member_path(table, "writable", each.rstrip("/")) for each in written})
    for path in paths:
        if any(path.startswith(f"{other}/") for other in paths):
            raise table.error("writable", "has one path inside another", found=path)
    return tuple(paths)


def read_sha256(table: Table) -> str:
    shape = Shape(r"\s*[0-9a-fA-F]{64}\s*", "a SHA-256 of 64 hexadecimal digits")
    return table.text("sha256", shape).strip().lower()


def read_size(table: Table, of: str) -> int:
    size = table.integer("size")
    if size > limits.CORE_BYTES:
        limit = f"at most {limits.describe_size(limits.CORE_BYTES)}"
        raise table.error("size", f"is past the limit for {of}", expected=limit, found=size)
    return size
