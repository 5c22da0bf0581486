"""The history that a forge serves already, and whether a folder would lose any of it."""

from urllib.parse import quote

from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Source
from strongroom.installer.sources.transport import Failure
from strongroom.locks import index, metadata, urls
from strongroom.release.forges import known as forges
from strongroom.release.forges import repositories
from strongroom.release.forges.forge import Release
from strongroom.release.forges.repositories import Repository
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
        hint = "Check the address and the token. If this is no forge, end it with a slash."
        raise StrongroomError(
            "download_failed", f"Could not ask {address}: {failure}.", hint=hint
        ) from None
    return sites or [source_at(repository.latest)]


def history_sites(
    releases: list[Release], latest: Release | None, repository: Repository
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
    sites: list[Source], ours: History, repository: Repository, *, unsigned: bool
) -> None:
    """With `unsigned`, a signed history may give way to one that is not."""
    for theirs in reading.of_one_line_of_keys(sites):
        (site,) = theirs.places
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
