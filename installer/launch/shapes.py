"""The types of the records that the launcher reads. The launcher itself never imports it."""

from typing import TypedDict


class _Program(TypedDict):
    executable: str
    interpreter: str | None


class Program(_Program, total=False):
    """How to start the core's executable, or one of its commands."""

    link: str | None  # The name that it must see.
    args: list[str]


class _LaunchPlan(Program):
    root: str  # The core's top folder.
    env: dict[str, str]
    locking: str | None
    writes: int  # This and `reads` are formats of the store.
    reads: list[int]
    writes_bytecode: bool


class LaunchPlan(_LaunchPlan, total=False):
    """All that the launcher needs of a lock. A component's plan is empty."""

    commands: dict[str, Program]
    writable: list[str]  # From `root`.


class ListedFile(TypedDict):
    sha256: str
    executable: bool


class _Receipt(TypedDict):
    launch: LaunchPlan
    folders: list[str]
    files: dict[str, ListedFile]


class Receipt(_Receipt, total=False):
    """What was unpacked into a runtime."""

    links: dict[str, str]


class Stamps(TypedDict):
    """Each path's inode and change time, from when it last matched the receipt."""

    format: int
    launch: LaunchPlan
    paths: list[str]
    stamps: list[int]


class ActiveRelease(TypedDict):
    """The part of an app's state that the launcher reads."""

    runtime: str
    choices: dict[str, str]
    components: dict[str, str]
    version: str
    command: str | None  # The main one's name.
    self_command: str | None
    update_notice: bool


class SyncRecord(TypedDict):
    """What the last sync of a project's tools has left."""

    format: int
    project: str
    text: str  # A copy of the project's file.
    toolkit: list[str]  # The command of the Strongroom that synced it.
    commands: dict[str, str]  # Each command's runtime.
    synced_by: list[object] | None
    scripts: list[str]
    stamps: list[int]
    variables: dict[str, str]  # What the tools export.
    own_bins: list[str]  # The tools' own folders of commands, to which npm or pip may add.


class PathSwap(TypedDict):
    """The renames that replace one data path. A relative path starts at the app's folder."""

    path: str
    incoming: str | None  # None leaves nothing at the path.
    outgoing: str
