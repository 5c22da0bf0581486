"""`pack`: a core, its checksum file and its lock, for each platform of a recipe."""

from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypedDict

from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.source import Offer
from strongroom.locks import index as indexes
from strongroom.locks import platforms, versions
from strongroom.locks.lock import Lock
from strongroom.release import output, source_commit
from strongroom.release.cores.core import build_core
from strongroom.release.cores.plugin_files import PluginFiles
from strongroom.release.output import lock_path
from strongroom.release.projects.shared import Shared
from strongroom.release.pythons import archives, bundling
from strongroom.release.recipes import site_settings
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class PackedCore(TypedDict):
    platform: str
    archive: str
    lock: str
    size: int | None  # None in a dry run.
    sha256: str | None
    pythons: list[str]  # The archives of its bundled Pythons. Empty in a dry run.


class Packed(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    cores: list[PackedCore]
    warnings: list[str]


def pack(
    recipe: Recipe, out: Path, only: Sequence[str], reporter: Reporter, *, dry_run: bool
) -> Packed:
    targets = chosen_targets(recipe, only)
    locks: dict[str, Lock | None] = {target.platform: None for target in targets}
    warnings: list[str] = []
    if dry_run:
        _require_room(out, recipe.name)
    else:
        written, warnings = _write(recipe, targets, out, reporter)
        locks = {lock.platform: lock for lock in written}
    return Packed(
        changed=True,
        dry_run=dry_run,
        name=recipe.name,
        version=recipe.version,
        cores=[describe(recipe.stem(each), each, out, lock) for each, lock in locks.items()],
        warnings=warnings,
    )


def _write(
    recipe: Recipe, targets: Sequence[Target], out: Path, reporter: Reporter
) -> tuple[list[Lock], list[str]]:
    with output.locked(out, reporter), output.staged(out) as staged:
        _require_room(out, recipe.name)
        source = source_commit.find(recipe.path.parent, out)  # Before a build changes anything.
        written, warnings = write_cores(recipe, targets, staged.folder, out, reporter)
        source_commit.write(staged.folder, written, source)
        settings_file = output.settings_file_name(written[0])
        if text := site_settings.dump(recipe.site):
            (staged.folder / settings_file).write_bytes(text)
        else:
            (out / settings_file).unlink(missing_ok=True)
        staged.publish()
    return written, warnings


def _require_room(out: Path, name: str) -> None:
    output.require_no_other_app(out, name)
    if indexes.is_in(out) or output.holds_signed_locks(out):
        raise StrongroomError(
            "destination_refused",
            f"{out} holds a release. `pack` would replace files that its users have pinned.",
            hint="Choose another --out, or add to this folder with `release`.",
        )


def chosen_targets(recipe: Recipe, only: Sequence[str]) -> list[Target]:
    unknown = [platform for platform in only if platform not in recipe.targets]
    if unknown:
        raise recipe.error(
            f"platforms.{unknown[0]}",
            "is missing",
            found=", ".join(recipe.targets),
            hint="Correct --platform.",
        )
    return [target for target in recipe.targets.values() if not only or target.platform in only]


def write_cores(
    recipe: Recipe, targets: Sequence[Target], folder: Path, out: Path, reporter: Reporter
) -> tuple[list[Lock], list[str]]:
    """Write each target's core, checksum file, Pythons and lock. Return the locks and warnings."""
    with trees.scratch_folder(str(folder)) as scratch:
        shared = Shared(recipe, targets, Path(scratch), reporter)
        results = _write_each(recipe, _this_machine_first(targets), shared, folder, out, reporter)
    written = [lock for lock, _warnings in results]
    warnings = [warning for _lock, own in results for warning in own]
    warnings = [*dict.fromkeys(warnings), *stale_lock_warnings(recipe.targets, out)]
    if recipe.site.notes == "" and folder != out:
        warnings.append(f"The changelog has no section for {recipe.version}, so it has no notes.")
    if not versions.is_orderable(recipe.version):
        warnings.append(
            f"The version {recipe.version} cannot be ordered, so an update to it or from it may "
            "need --allow-downgrade. Start it with numbers, as in 1.4.0 or 1.4.0-nightly.20260301."
        )
    reporter.warn_all(warnings)
    return sorted(written, key=lambda lock: lock.platform), warnings


def _write_each(
    recipe: Recipe,
    targets: Sequence[Target],
    shared: Shared,
    folder: Path,
    out: Path,
    reporter: Reporter,
) -> list[tuple[Lock, list[str]]]:
    """Build and pack the targets, several at once where their builds cannot disturb each other."""
    plugin_files = PluginFiles(recipe)
    finished = count(1)

    def write_one(target: Target) -> tuple[Lock, list[str]]:
        _require_other_folder(recipe, target, out)
        lock, warnings = build_core(
            recipe, target, plugin_files, shared, folder, out.resolve(), reporter
        )
        output.write_lock_and_checksum(lock, folder)
        warnings += bundling.write(recipe, target, lock, folder, shared, reporter)
        if len(targets) > 1:
            reporter.note(f"Packed {lock.core_name} ({next(finished)} of {len(targets)})")
        return lock, warnings

    if len(targets) == 1 or not all(target.builds_apart for target in targets):
        return list(map(write_one, targets))
    # The first core tells the others which tools a plugin has.
    results = [write_one(targets[0])] if recipe.plugin else []
    pool = ThreadPoolExecutor(machine.worker_threads() + 1)
    try:
        return results + list(pool.map(write_one, targets[len(results) :]))
    finally:
        pool.shutdown(cancel_futures=True)


def _this_machine_first(targets: Sequence[Target]) -> list[Target]:
    """Put first the targets that run here. Only they can list a plugin's tools for the others."""
    runnable = platforms.runnable_on(machine.this_machine())
    here = [target for platform in runnable for target in targets if target.platform == platform]
    return here + [target for target in targets if target.platform not in runnable]


def _require_other_folder(recipe: Recipe, target: Target, out: Path) -> None:
    if out.resolve() == (recipe.path.parent / target.source).resolve():
        raise StrongroomError(
            "usage",
            f"{out} is the folder that is being packed.",
            hint="Choose another --out, such as a folder inside it.",
        )


def stale_lock_warnings(known: Container[str], out: Path) -> list[str]:
    others = [lock_path(out, each) for each in platforms.PLATFORMS if each not in known]
    return [
        f"{path} is not from this recipe, and users on that platform will still get it."
        for path in others
        if path.is_file()
    ]


def describe(stem: str, platform: str, out: Path, lock: Lock | None) -> PackedCore:
    return PackedCore(
        platform=platform,
        archive=str(out / f"{stem}.zip"),
        lock=str(lock_path(out, platform)),
        size=lock.archive.size if lock else None,
        sha256=lock.archive.sha256 if lock else None,
        pythons=[str(python.path) for python in archives.beside(out, lock)] if lock else [],
    )


def target_for_here(recipe: Recipe) -> Target:
    runnable = platforms.runnable_on(machine.this_machine())
    for platform in runnable:
        if platform in recipe.targets:
            return recipe.targets[platform]
    raise StrongroomError(
        "unsupported_platform",
        f"{recipe.path} has no platform that this machine can run.",
        expected=runnable[0],
        found=", ".join(recipe.targets),
        hint=f"Add [platforms.{runnable[0]}] to the recipe.",
    )


@contextmanager
def built_for_here(
    recipe: Recipe, binary: str | None, reporter: Reporter
) -> Iterator[tuple[Offer, list[str]]]:
    """Pack a recipe for an install, and yield its lock and any warnings. Every check follows."""
    target = target_for_here(recipe)._replace(pythons=(), python_version=None, sign=())
    if binary:
        if not Path(binary).is_file():
            raise StrongroomError("usage", f"{binary} is not a file.", hint="Check --binary.")
        # The publisher's SBOM describes the build that this replaces.
        target = target._replace(build=(), project=None, sbom=None, local_binary=Path(binary))
    with trees.scratch_folder() as scratch:
        folder = Path(scratch)
        (lock,), warnings = write_cores(recipe, [target], folder, folder, reporter)
        path = lock_path(folder, target.platform)
        offer = Offer(
            path.read_bytes(), LocalSource(str(path)), str(recipe.path), is_built_here=True
        )
        yield offer._replace(core=str(folder / lock.core_name)), warnings
