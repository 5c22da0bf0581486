"""Tie a release's tag to the commit that it was built from."""

from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources.forges.client import Forge
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.release import source_commit
from strongroom.release.publishing.selection import Version


class Tagging(NamedTuple):
    commit: str | None  # None if it is not known, or is another repository's.
    problem: str = ""  # Why the tag would not show what was built, as the end of a sentence.
    fix: str = ""


def commit_to_tag(
    folder: Path, version: Version, tag: str, forge: Forge, repository: Repository
) -> Tagging:
    """Find the commit that was built."""
    sources = [each for lock in version.locks if (each := source_commit.read(folder, lock))]
    if not sources:
        return Tagging(None)
    commit = sources[0].commit
    is_there = forge.has_commit(commit)
    if any(each.is_dirty for each in sources):
        problem = "was built while tracked files had uncommitted changes"
        fix = "Commit and push them, and release again with --replace."
    elif any(each.commit != commit for each in sources):
        problem = "has platforms that were built from different commits"
        fix = "Release every platform again from one commit, with --replace."
    elif not is_there and not sources[0].is_from_another_repository(repository.name):
        problem = f"was built from the commit {commit[:12]}, which {repository.address} lacks"
        fix = "Push that commit, then run the command again."
    elif is_there and (tagged := forge.commit_of(tag)) not in (None, commit):
        problem = f"was built from the commit {commit[:12]}, but {tag} names {str(tagged)[:12]}"
        fix = f"Check out {tag}, and release again with --replace."
    else:
        problem = fix = ""
    return Tagging(commit if is_there else None, problem, fix)
