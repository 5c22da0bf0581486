"""`release`: everything that a publisher uploads, signed and rehearsed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from strongroom.locks.lock import Lock
from strongroom.release import bundle, embedded, output, pack, rehearsal
from strongroom.release.keys import SecretKey
from strongroom.release.pack import PackedCore
from strongroom.release.recipe import Recipe
from strongroom.system.report import Reporter


class ReleasedCore(PackedCore):
    bundle: str | None
    rehearsed: list[str]
    not_rehearsed: str | None  # what was left out, and why


class Released(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    cores: list[ReleasedCore]
    key: str | None  # the public key that users pin
    warnings: list[str]


def release(
    recipe: Recipe,
    out: Path,
    only: Sequence[str],
    key: SecretKey | None,
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Released:
    targets = pack.chosen_targets(recipe, only)
    cores = [
        _describe(recipe, target.platform, out, None, [], "this is a dry run") for target in targets
    ]
    if not dry_run:
        with output.staged(out) as folder:
            installer = embedded.build()
            locks = [pack.write_core(recipe, target, folder, out, reporter) for target in targets]
            for lock in locks:
                _bundle_and_sign(folder, lock, installer, key)
            cores = [
                _describe(recipe, lock.platform, out, lock, *_rehearse(folder, lock, reporter))
                for lock in locks
            ]
    return Released(
        changed=True,
        dry_run=dry_run,
        name=recipe.name,
        version=recipe.version,
        cores=cores,
        key=key.public.text if key else None,
        warnings=reporter.warnings,
    )


def _has_bundle(platform: str) -> bool:
    return not platform.startswith("windows")  # the installer does not run there


def _bundle_and_sign(
    folder: Path, lock: Lock, installer: embedded.Embedded, key: SecretKey | None
) -> None:
    if key:
        key.sign_file(pack.lock_path(folder, lock.platform))
    if _has_bundle(lock.platform):
        path = bundle.write_bundle(folder, lock, installer)
        if key:  # a signed lock vouches for its core, but not for the installer beside it
            key.sign_file(path)


def _rehearse(folder: Path, lock: Lock, reporter: Reporter) -> tuple[list[str], str | None]:
    if not _has_bundle(lock.platform):
        return [], "Windows gets no bundle"
    if obstacle := rehearsal.obstacle(lock):
        return [], obstacle
    reporter.note(f"Rehearsing {lock.bundle_name}")
    steps = rehearsal.rehearse(folder / lock.bundle_name, lock)
    return steps, None if lock.profile else "the run, since the recipe has no [profile]"


def _describe(
    recipe: Recipe,
    platform: str,
    out: Path,
    lock: Lock | None,
    steps: list[str],
    left_out: str | None,
) -> ReleasedCore:
    path = str(out / f"{recipe.stem(platform)}-bundle.zip") if _has_bundle(platform) else None
    return {
        **pack.describe(recipe, platform, out, lock),
        "bundle": path,
        "rehearsed": steps,
        "not_rehearsed": left_out,
    }
