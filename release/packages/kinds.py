"""The kinds of package, and what is done for each alike."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from strongroom.locks.index import IndexEntry, Package
from strongroom.release.packages import deb, homebrew, npm, pypi, rpm, scoop, winget
from strongroom.release.packages.job import FOLDER, Built, Core, Job, Unsuited
from strongroom.release.recipes import site_settings
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests
from strongroom.system.native import programs
from strongroom.system.report import Reporter


class Kind(Protocol):
    """What each module in this folder has."""

    TOOLS: dict[str, str]  # The programs that it needs, each with the package that holds it.

    def default_name(self, job: Job) -> str: ...

    def build(self, job: Job) -> list[Built]:
        """Write the packages. Raises Unsuited."""

    def upload_commands(
        self, packages: Sequence[Package], site: Path, channel: str, /
    ) -> list[str]: ...

    def how_to_take_back(self, packages: Sequence[Package], reason: str, /) -> list[str]: ...


KINDS: Mapping[str, Kind] = {
    "homebrew": homebrew,
    "scoop": scoop,
    "winget": winget,
    "npm": npm,
    "pypi": pypi,
    "deb": deb,
    "rpm": rpm,
}
# A tap or a bucket has one file for an app. So the site has a copy of the newest version's.
_ENDINGS_OF_LATEST = {"homebrew": ".rb", "scoop": ".json"}


def require_tools(settings: SiteSettings) -> None:
    for kind in settings.packages:
        for tool, package in KINDS[kind].TOOLS.items():
            if programs.find(tool) is None:
                raise StrongroomError(
                    "requirement_unmet",
                    f"The {kind} package needs {tool}, and PATH has none.",
                    hint=f"Install {package}, or take {kind} out of `packages` in the recipe.",
                )


def build_all(
    site: Path, cores: Sequence[Core], settings: SiteSettings, reporter: Reporter
) -> tuple[list[Package], list[str]]:
    """Write each kind that suits the app. Return their files, and a warning for each other."""
    packages = []
    warnings = []
    for kind, chosen_name in settings.packages.items():
        job = Job("", cores, settings, site, site / FOLDER / kind)
        job = job._replace(name=chosen_name or KINDS[kind].default_name(job))
        job.folder.mkdir(parents=True)
        reporter.note(f"Packaging for {kind}")
        try:
            if not site_settings.is_package_name(kind, job.name):
                raise Unsuited(f"it cannot be named {job.name}. Give it a `name` in the recipe")
            packages += [_listed(kind, each, site) for each in KINDS[kind].build(job)]
        except Unsuited as reason:
            shutil.rmtree(job.folder)
            warnings.append(f"There is no {kind} package, since {reason}.")
    return packages, warnings


def _listed(kind: str, built: Built, site: Path) -> Package:
    path, size = built.path.relative_to(site).as_posix(), built.path.stat().st_size
    return Package(
        kind, built.name, built.version, path, size, digests.sha256_of_file(str(built.path))
    )


def latest_path(package: Package) -> str | None:
    """Return where the site keeps the newest version's formula or manifest. None for others."""
    ending = _ENDINGS_OF_LATEST.get(package.kind)
    return f"{FOLDER}/{package.kind}/{package.name}{ending}" if ending else None


def upload_commands(entry: IndexEntry, site: Path) -> dict[str, list[str]]:
    return _for_each_kind(entry, lambda kind, own: kind.upload_commands(own, site, entry.channel))


def how_to_take_back(entry: IndexEntry, reason: str) -> dict[str, list[str]]:
    return _for_each_kind(entry, lambda kind, own: kind.how_to_take_back(own, reason))


def _for_each_kind(
    entry: IndexEntry, ask: Callable[[Kind, list[Package]], list[str]]
) -> dict[str, list[str]]:
    by_kind = {name: [each for each in entry.packages if each.kind == name] for name in KINDS}
    answers = {name: ask(KINDS[name], own) for name, own in by_kind.items() if own}
    return {name: lines for name, lines in answers.items() if lines}
