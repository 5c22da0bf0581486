"""What is remembered of a program that was pinned as its own publisher released it."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from strongroom.locks import programs, urls
from strongroom.locks.lock import Lock
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.table import Shape, Table
from strongroom.system.errors import StrongroomError

RANGE = Shape(r"[0-9]{1,9}(\.[0-9]{1,9})?", 'the start of a version, such as "1" or "1.2"')
KEYS = ("source", "wanted", "held", "tag", "key", "only", "assets", "commands", "exports")
_SHORT_NAME = re.compile(r"[a-z][a-z0-9-]*")
# Any other variable may tell a shell, a loader or Strongroom itself what to run or to trust.
_EXPORTED = Shape(
    r"(?!XDG_|STRONGROOM_|LD_|DYLD_|GIT_|SYSTEMROOT)[A-Z][A-Z0-9_]*(_HOME|ROOT)",
    "a tool's own variable that ends in _HOME or ROOT, such as JAVA_HOME",
)
_INSIDE = Shape(r"(?!(.*/)?\.\.(/|$))[\w.+-]+(/[\w.+-]+)*", 'a path inside the tool, such as "."')

# What a pin may be checked against. The first two only show that the download was whole.
API_DIGEST, CHECKSUMS = "api-digest", "checksums"
MINISIGN, ATTESTATION, COSIGN = "minisign", "attestation", "cosign"
SIGSTORE = (ATTESTATION, COSIGN)
PROVENANCE = (MINISIGN, *SIGSTORE)


class Upstream(NamedTuple):
    """Where a program is published, and what its user has settled about it."""

    # A short name, a repository, an address with {version}, or a site, which ends with a slash.
    source: str
    wanted: str | None = None  # The range that upgrades stay in.
    held: bool = False
    tag: str | None = None  # Of the release that is pinned.
    key: str | None = None  # A minisign public key.
    only: tuple[str, ...] = ()  # The platforms to pin, if not all.
    assets: Mapping[str, str] = {}  # A pattern of a file's name, by platform.
    commands: Mapping[str, str] = {}  # A pattern of a path in the archive, by command.
    exports: Mapping[str, str] = {}  # A path in the tool's folder, by variable.


class PlatformPin(NamedTuple):
    lock: Lock
    vouched_by: tuple[str, ...]


class PinRequest(NamedTuple):
    """What is to be pinned, and what is pinned already."""

    name: str
    upstream: Upstream
    before: Mapping[str, PlatformPin] = {}
    is_named: bool = False  # Whether the user chose the name just now.
    key_is_given: bool = False  # Likewise. Otherwise any key is a remembered one.
    replace_publisher: bool = False


class Provenance(NamedTuple):
    """How the lock of an installed app came to be."""

    upstream: Upstream
    by: tuple[str, ...]


def read(table: Table) -> Upstream:
    source = table.text("source")
    if not (urls.is_url(source) or _SHORT_NAME.fullmatch(source)):
        raise table.error("source", "is not valid", expected="an https:// address", found=source)
    assets, commands = table.table("assets"), table.table("commands")
    assets.allow(*PLATFORMS)
    exports = table.table("exports")
    for name in exports.values:
        if not _EXPORTED.fits(name):
            raise exports.error(name, "cannot be set", expected=_EXPORTED.description)
    return Upstream(
        source=source,
        wanted=table.optional_text("wanted", RANGE),
        held=table.flag("held"),
        tag=table.optional_text("tag"),
        key=table.optional_text("key"),
        only=tuple(
            table.with_values({"only": each}).choice("only", PLATFORMS)
            for each in table.texts("only")
        ),
        assets={platform: assets.text(platform) for platform in assets.values},
        commands={name: commands.text(name) for name in programs.command_names(commands)},
        exports={name: exports.text(name, _INSIDE) for name in exports.values},
    )


def to_table(upstream: Upstream) -> dict[str, Any]:
    values = upstream._asdict() | {"only": list(upstream.only)}
    return {key: value for key, value in values.items() if value}


def require_provenance_kept(name: str, before: Collection[str], after: Collection[str]) -> None:
    """Refuse a release that lost its signature. An attestation and a cosign bundle count alike."""
    for kinds in ((MINISIGN,), SIGSTORE):
        had = [kind for kind in kinds if kind in before]
        if had and not any(kind in after for kind in kinds):
            raise StrongroomError(
                "publisher_changed",
                f"This release of {name} lacks the provenance that the pinned one has.",
                expected=" or ".join(had),
                found=", ".join(after) or "no checksum and no signature",
                hint="Ask its publisher why. If you trust it even so, add --replace-publisher.",
            )
