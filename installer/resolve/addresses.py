"""Read a SOURCE that names someone's releases, and open its index."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from strongroom.installer.resolve import asset_names, short_names
from strongroom.installer.resolve.forge import ForgeIndex, series_of
from strongroom.installer.resolve.short_names import ShortNameIndex
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.resolve.template import VERSION, TemplateIndex
from strongroom.installer.selection import Candidate, Constraint
from strongroom.installer.sources.forges import repositories, servers
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import minisign, platforms, programs, sections, tags, urls
from strongroom.locks.table import Table, did_you_mean
from strongroom.locks.upstream import RANGE, Upstream
from strongroom.system.errors import StrongroomError

_GITHUB = re.compile(r"github:(?P<name>[\w.-]+/[\w.-]+)(@(?P<asked>.+))?", re.ASCII)
_RELEASE_PAGE = re.compile(
    r"(?P<repository>.+?)/(releases(/latest|/tag/(?P<tag>.+))?/?|(tree|src/branch)/.+)"
)
_ASSET = re.compile(r"(?P<repository>.+)/releases/download/(?P<tag>.+)/[^/]+(?<!\.toml)")
_SAYS_LITTLE = ("cli", "client", "tools", "releases")  # As a repository's name.

AnyIndex = ForgeIndex | SiteIndex | TemplateIndex | ShortNameIndex


class TypedSource(NamedTuple):
    source: str  # As an Upstream remembers it.
    asked: str | None  # What followed its @.
    name: str | None = None  # The short name that stood for a repository.


def constraint_of(
    index: AnyIndex, upstream: Upstream, asked: str | None, version: str | None
) -> tuple[Upstream, Constraint]:
    """Turn `@X` or --version into a constraint, and record the range or hold in `upstream`."""
    if asked and version:
        raise StrongroomError("usage", "The version is given twice.", hint="Leave --version out.")
    if asked and isinstance(index, ShortNameIndex):
        asked = index.range_named(asked) or asked
    if asked and index.can_list:
        start = None if asked == "latest" else tags.split(asked).version
        # `v2` is a range, unless a release has that very tag.
        is_range = (
            start is None or RANGE.fits(asked) or (RANGE.fits(start) and not _has_tag(index, asked))
        )
        if is_range:
            return upstream._replace(wanted=start, held=False), Constraint(range=start)
    if exact := asked or version:
        return upstream._replace(wanted=None, held=True), Constraint(version=exact)
    return upstream, Constraint(range=upstream.wanted)


def _has_tag(index: AnyIndex, tag: str) -> bool:
    if isinstance(index, ShortNameIndex):
        return False
    return (index.find_tag(tag) if isinstance(index, ForgeIndex) else index.find(tag)) is not None


def parse(text: str) -> TypedSource:
    text = text.strip()
    if github := _GITHUB.fullmatch(text):
        address = f"{servers.default_server().address}/{github['name']}"
        return TypedSource(repositories.parse(address).address, github["asked"])
    if not urls.is_url(text):
        name, _, asked = text.partition("@")
        if "/" not in name and (own := short_names.own_spelling(name)):
            return TypedSource(own, asked or None)
        if repository := short_names.repositories().get(name):
            return TypedSource(repository, asked or None, name)
        known = [*short_names.rows(), *short_names.repositories()]
        is_short = re.fullmatch(r"[\w.-]+/[\w.-]+(@.+)?", text)
        raise StrongroomError(
            "usage",
            f"{text} is no short name, repository or address{did_you_mean(name, known)}.",
            expected="github:OWNER/REPO, a repository's or a site's URL, a URL with {version}, "
            "or one of " + ", ".join(sorted(known)),
            hint=f"For a repository on GitHub, write github:{text if is_short else 'OWNER/REPO'}",
        )
    urls.require_secure(text)
    if VERSION in text:
        found = re.fullmatch(r"(.+)@([^/@{}]+)", text)
        return TypedSource(found[1], found[2]) if found else TypedSource(text, None)
    if asset := _ASSET.fullmatch(text):
        message = f"{urls.shown(text)} is only one of the files of a release."
        raise StrongroomError(
            "usage", message, hint=f"Name the release: {asset['repository']}@{asset['tag']}"
        )
    page = _RELEASE_PAGE.fullmatch(text)
    if page and urls.may_be_repository(page["repository"]):
        tag = unquote(page["tag"]) if page["tag"] else None
        return TypedSource(repositories.parse(page["repository"]).address, tag)
    source, _, asked = (text, "", "") if text.endswith(("/", ".toml")) else text.partition("@")
    if urls.is_github_repository(source) or (
        urls.may_be_repository(source) and not _is_site(source)
    ):
        return TypedSource(repositories.parse(source).address, asked or None)
    return TypedSource(source if _is_site(source) else f"{source}/", asked or None)


def _is_site(source: str) -> bool:
    return urlsplit(source).path.endswith(("/", ".toml"))


def index_of(upstream: Upstream, asked: str | None = None, name: str | None = None) -> AnyIndex:
    """Open the index of a source. `asked` and `name` may say which of its programs is meant."""
    if not urls.is_url(upstream.source):
        return ShortNameIndex(upstream.source)
    if VERSION in upstream.source:
        return TemplateIndex(upstream.source)
    if _is_site(upstream.source):
        key = minisign.public_key_of(upstream.key) if upstream.key else None
        return SiteIndex.open(source_at(upstream.source), key)
    remembered = tags.split(upstream.tag).series if upstream.tag else None
    series = (tags.split(asked).series if asked else None) or remembered
    return ForgeIndex(repositories.parse(upstream.source), series, name)


def with_patterns(
    upstream: Upstream, assets: Mapping[str, str], commands: Mapping[str, str], version: str
) -> Upstream:
    """Add the user's patterns to what is remembered, so that they fit later versions too."""
    given = Table(
        {"asset": dict(assets), "command": dict(commands)}, "The command line", "usage", "--"
    )
    given.table("asset").allow(*(each for each in platforms.PLATFORMS if each != platforms.ANY))
    programs.command_names(given.table("command"))

    def lasting(table: Table) -> dict[str, str]:
        own_version = rf"(?<![0-9.]){re.escape(version)}(?![0-9])"
        patterns = {key: table.text(key) for key in table.values}
        # A version such as "64" may stand in a name by chance.
        if "." not in version:
            return patterns
        return {key: re.sub(own_version, VERSION, pattern) for key, pattern in patterns.items()}

    return upstream._replace(
        assets={**upstream.assets, **lasting(given.table("asset"))},
        commands=lasting(given.table("command")) or upstream.commands,
    )


def name_for(index: AnyIndex, release: Candidate, given: str | None) -> str:
    """Name a program after its repository, unless that says too little or releases several."""
    assets = index.assets_of(release) if isinstance(index, ForgeIndex) else []
    parsed = [asset_names.parse(asset.name, release.version) for asset in assets]
    programs = {
        each.program: "-".join(each.words) for each in parsed if each and each.system and each.words
    }
    name = index.own_name
    series = asset_names.plain(series_of(release))
    if series in programs and series != asset_names.plain(name):
        name = programs[series]
    if name in _SAYS_LITTLE:
        name = min(programs.values(), key=len, default=name)
    name = given or re.sub(r"[^a-z0-9._-]+", "-", name).strip("._-")
    if not name:
        message = f"{index.source} does not say what its program is called."
        raise StrongroomError("selection_required", message, hint="Add --name NAME.")
    return sections.read_name(Table({"name": name}, "The command line", "usage", "--"))
