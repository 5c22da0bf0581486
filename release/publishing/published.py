"""The history that a forge serves already, and whether a folder would lose any of it."""

from urllib.parse import quote

from strongroom.installer.sources.forges import kinds as forges
from strongroom.installer.sources.forges import repositories
from strongroom.installer.sources.forges.client import ForgeRelease
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Source
from strongroom.installer.sources.transport import Failure
from strongroom.locks import index, metadata, urls
from strongroom.locks.index import IndexEntry
from strongroom.release.history import reading
from strongroom.release.history.reading import History
from strongroom.system import limits
from strongroom.system.errors import StrongroomError

_MOST_SITES = 3


def sites_at(address: str) -> list[Source]:
    """Return what --previous means. For a repository's list of releases, the forge is asked."""
    if not urls.is_url(address) or not address.endswith("/releases"):
        return [source_at(address)]
    repository = repositories.parse(address.removesuffix("/releases"))
    forge = forges.forge_of(repository)
    try:
        sites = history_sites(forge.releases(), forge.latest(), repository)
    except Failure as failure:
        hint = "Check the address and the token. If it is not a forge, end it with a slash."
        raise StrongroomError(
            "download_failed", f"Could not ask {address}: {failure}.", hint=hint
        ) from None
    return sites or [source_at(repository.latest)]


def history_sites(
    releases: list[ForgeRelease], latest: ForgeRelease | None, repository: Repository
) -> list[Source]:
    """Return the releases that got a history most recently, the last first, and then the latest.

    One made by hand has none. And after two jobs have raced, no single one has it all.
    """
    with_index = [each for each in releases if each.history_order and not each.is_draft]
    with_index.sort(key=lambda each: each.history_order, reverse=True)
    chosen = with_index[:_MOST_SITES] + [
        each for each in with_index if latest and each.id == latest.id
    ]
    sites = [
        source_at(repository.folder_of(quote(tag)))
        for tag in dict.fromkeys(each.tag for each in chosen)
    ]
    names = (index.FILE_NAME, metadata.NEXT + index.FILE_NAME)
    for site in sites[:1]:
        if not any(
            site.child(name).read_if_there("invalid_lock", limits.INDEX_BYTES) for name in names
        ):
            raise StrongroomError(
                "download_failed",
                f"The history at {site.shown} cannot be read, so it might be lost.",
                hint="A private repository needs a login in ~/.netrc.",
            )
    return sites


def require_nothing_lost(
    sites: list[Source], ours: History, repository: Repository, *, unsigned: bool, disown: bool
) -> None:
    """Refuse to publish a history that lacks something of the published one.

    With `unsigned`, a signed history may give way to one that is not. With `disown`, nothing counts
    that was signed by a key which this folder has given up.
    """
    for theirs in reading.of_one_line_of_keys(sites):
        (site,) = theirs.places
        if disown and theirs.roots and theirs.keys[-1] in ours.keys[:-1]:
            _require_deleted(theirs, ours)
            continue
        _require_published_bytes(theirs, ours)
        lost = reading.what_users_would_lose(theirs, ours)
        if not lost and ours.roots == theirs.roots and ours.number < theirs.number:
            lost = "newer metadata, which users may have seen"
        if lost:
            raise reading.would_lose(lost, site, f"{repository.address}/releases")
        if theirs.roots and not ours.roots and not unsigned:
            raise StrongroomError(
                "destination_refused",
                f"The history at {site.shown} is signed, and this folder is not.",
                hint="Release again with --sign. To drop them on purpose, add --unsigned.",
            )


def _require_deleted(thiefs: History, ours: History) -> None:
    """Refuse while a thief's release is on the forge, where it could stay the latest."""
    for entry in thiefs.index.entries if thiefs.index else ():
        is_ours = ours.index is not None and ours.index.entry(entry.version) is not None
        if not is_ours and _problem_with_locks(thiefs, entry) is None:
            raise StrongroomError(
                "destination_refused",
                f"The release of {entry.version} is not yours, and is still published.",
                hint="Delete it on the repository's page, and run this again.",
            )


def _require_published_bytes(theirs: History, ours: History) -> None:
    """Refuse an index with other digests than the published files, which are never replaced."""
    for entry in ours.index.entries if ours.index else ():
        published = theirs.index.entry(entry.version) if theirs.index else None
        differs = published is not None and not published.locks.items() <= entry.locks.items()
        if differs and _problem_with_locks(theirs, entry) == "digest_mismatch":
            (site,) = theirs.places
            raise StrongroomError(
                "destination_refused",
                f"This folder has other bytes for {entry.version} than those that are published.",
                hint="Release this under a new version, into an empty folder, with --previous "
                f"{site.shown.rpartition('/download/')[0]}",
            )


def _problem_with_locks(published: History, entry: IndexEntry) -> str | None:
    """Return the error's code, unless the forge serves the locks that the entry lists."""
    try:
        for platform, sha256 in entry.locks.items():
            published.read(entry, f"{platform}.toml", sha256)
    except StrongroomError as error:
        return error.code
    return None
