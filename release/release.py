"""`release`: everything that a publisher uploads, signed and rehearsed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from strongroom.installer.sources.source import Source
from strongroom.locks import index as indexes
from strongroom.locks import urls
from strongroom.locks.index import Index
from strongroom.locks.lock import Lock, parse
from strongroom.locks.sections import NAME
from strongroom.locks.table import Table
from strongroom.release import output, pack, parts, source_commit, version_files
from strongroom.release.history import patches, published_site, reading, signing, successor, writing
from strongroom.release.history.reading import History
from strongroom.release.output import StagedOutput
from strongroom.release.pack import PackedCore
from strongroom.release.packages import kinds
from strongroom.release.parts import Part
from strongroom.release.pythons import archives
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.release.site import marketplace, rehearsal, wheel_files
from strongroom.release.site.install_scripts import install_script
from strongroom.release.site.keys import SecretKey
from strongroom.release.site.rehearsal import Rehearsed
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

_NEVER_STARTED = (
    "{name} was NEVER STARTED, so it may not work at all. Add a [profile] to the recipe, such as "
    'args = ["--version"], and each release and install will run it.'
)
_NO_UPDATES = (
    "The recipe has no `updates`, so after a bundle or a script, `strongroom update` has "
    "nowhere to look. Set it to the address at which you will publish this folder."
)


class ReleasedCore(PackedCore):
    bundle: str
    rehearsed: list[str]
    not_rehearsed: str | None  # What was left out, and why.
    rehearsed_python: str | None  # The versions that a Python core ran on.


class Released(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    channel: str
    newest: str | None  # The version that a plain install gets. None in a dry run.
    expires: str | None
    cores: list[ReleasedCore]
    packages: list[str]  # Their paths. Empty in a dry run.
    marketplace: str | None
    key: str | None  # The public key that users pin.
    lines: dict[str, str]  # What users paste, by the path of its script. Empty in a dry run.
    warnings: list[str]


class Settings(NamedTuple):
    out: Path
    key: SecretKey | None
    bundles_python: bool
    channel: str | None
    previous: Sequence[Source]  # Where the history is published.
    replace: bool  # Whether a version may get other bytes.
    unsigned: bool  # Whether a signed history may lose its signatures.
    break_updates: bool  # Whether users of the previous version may be unable to update.
    dry_run: bool


class _Made(NamedTuple):
    """The cores that are staged, and what their recipe says beyond their locks."""

    locks: list[Lock]
    left_out: list[str]  # The recipe's other platforms.
    site: SiteSettings


def release(
    recipe: Recipe, only: Sequence[str], settings: Settings, reporter: Reporter
) -> Released:
    targets = pack.chosen_targets(recipe, only)
    if settings.dry_run:
        return _describe_dry_run(recipe, [target.platform for target in targets], settings)
    _require_tools(recipe.site)
    with output.locked(settings.out, reporter), output.staged(settings.out) as staged:
        history, history_warnings = _history(recipe, targets[0].platform, settings, reporter)
        source = source_commit.find(recipe.path.parent, settings.out)
        locks, warnings = pack.write_cores(recipe, targets, staged.folder, settings.out, reporter)
        source_commit.write(staged.folder, locks, source)
        left_out = recipe.targets.keys() - {lock.platform for lock in locks}
        made = _Made(locks, sorted(left_out), recipe.site)
        result = _finish(staged, made, history, settings, reporter)
    result["warnings"][:0] = history_warnings + warnings
    return result


def release_parts(found: Sequence[Part], settings: Settings, reporter: Reporter) -> Released:
    """Make a release of cores that were packed elsewhere. Nothing is built."""
    locks = [part.lock for part in found]
    if settings.dry_run:
        return _describe_dry_run(locks[0], [lock.platform for lock in locks], settings)
    _require_tools(found[0].settings)
    with output.locked(settings.out, reporter), output.staged(settings.out) as staged:
        history, history_warnings = _history(locks[0], locks[0].platform, settings, reporter)
        warnings = pack.stale_lock_warnings([lock.platform for lock in locks], settings.out)
        reporter.warn_all(warnings)
        parts.copy_into(staged.folder, found, reporter)
        made = _Made(locks, [], found[0].settings)
        result = _finish(staged, made, history, settings, reporter)
    result["warnings"][:0] = history_warnings + warnings
    return result


def _require_tools(site: SiteSettings) -> None:
    if site.patches:
        patches.require_library()
    kinds.require_tools(site)


def _describe_dry_run(app: Recipe | Lock, platforms: list[str], settings: Settings) -> Released:
    output.require_no_secret_key(settings.out)
    _known, warnings = _history(app, platforms[0], settings, Reporter())
    nothing = Rehearsed([], "this is a dry run")
    cores = [_describe_core(app, platform, settings.out, None, nothing) for platform in platforms]
    result = _describe(app, settings, cores)
    result["dry_run"] = True
    result["warnings"] = warnings
    return result


def _history(
    app: Recipe | Lock, platform: str, settings: Settings, reporter: Reporter
) -> tuple[History, list[str]]:
    """Load the history to add to. A wrong key or an old copy stops the release before any build."""
    name, out, key = app.name, settings.out, settings.key
    if key and settings.unsigned:
        raise StrongroomError("usage", "--unsigned contradicts --sign.", hint="Leave one out.")
    output.require_no_other_app(out, name)
    if settings.channel is not None:
        Table({"channel": settings.channel}, "The command line", "usage", "--").text(
            "channel", NAME
        )
    history = reading.load(
        out, settings.previous, key.public if key else None, replace=settings.replace
    )
    reading.require_same_app(history.index, name, history.places[-1].shown)
    history = signing.for_key(
        history, key, unsigned=settings.unsigned, break_updates=settings.break_updates
    )
    if key is None and output.holds_signed_locks(out) and not settings.unsigned:
        raise signing.forgotten_key(None)  # A folder without an index has only those.
    updates = (
        app.filled(app.updates, platform)
        if isinstance(app, Recipe) and app.updates
        else app.updates
    )
    history, warnings = published_site.require_nothing_lost(
        updates,
        name,
        history,
        may_change_signer=settings.break_updates if key else settings.unsigned,
    )
    if settings.previous and history.index is None:
        warnings.append(f"{settings.previous[0].shown} has no history yet, so one starts here.")
    if reading.is_not_ours(out):
        warnings.append(
            f"{out / indexes.FILE_NAME} is not Strongroom's, and was left as it is. Without an "
            "index there are no older versions, channels or withdrawals."
        )
    reporter.warn_all(warnings)
    return history, warnings


def _finish(
    staged: StagedOutput, made: _Made, history: History, settings: Settings, reporter: Reporter
) -> Released:
    """Make the rest around the staged cores and locks, rehearse it, and put it in place."""
    folder, out, locks, first = staged.folder, staged.out, made.locks, made.locks[0]
    if made.site.expires_after and settings.key is None:
        message = "The recipe has trust.expires, but only what is signed can expire."
        raise StrongroomError(
            "usage", message, hint="Add --sign, or remove trust.expires from the recipe."
        )
    index = history.index or writing.first_index(first.name, folder, out)
    earlier = _released_earlier(out, index, locks)
    bundled = {lock.platform: archives.beside(folder, lock) for lock in locks}
    bundled |= {lock.platform: archives.beside(out, lock) for lock in earlier}
    if settings.bundles_python and not any(bundled.values()):
        hint = "Name one with `python` in a platform's table."
        raise StrongroomError("usage", "--bundle-python has no Python to bundle.", hint=hint)
    wheel_files.write(first.components, folder, out, reporter)
    request = version_files.Request(
        staged, locks, earlier, bundled, made.site, settings.key, settings.bundles_python
    )
    written = version_files.write(request, reporter)
    scripts = written.scripts
    channel = settings.channel or indexes.default_channel(first.version)
    before, index = index, writing.with_release(index, folder, [*locks, *earlier], scripts, channel)
    index = index.with_entry(
        written.added_to(index.entries[-1])._replace(notes=made.site.notes or None)
    )
    if not settings.replace:
        successor.require_same_bytes(before, index.entries[-1])
    previous = {}
    if not settings.break_updates:
        previous = successor.previous_locks(history._replace(index=before), locks, channel)
    for lock in locks:
        if lock.platform in previous:
            successor.require_updatable(previous[lock.platform], lock)
    index = index._replace(expires_after=made.site.expires_after)
    left_out = [platform for platform in made.left_out if platform not in bundled]
    warnings = _gaps(locks, bundled, left_out, settings) + _history_gaps(index, folder, locks)
    warnings += written.warnings
    if made.site.patches:
        index, left_unpatched = patches.add(index, locks, made.site.patches, folder, out, reporter)
        warnings += left_unpatched
    reporter.warn_all(warnings)
    rehearsals = []
    for lock in locks:
        rehearsed = _rehearse(folder, lock, bundled[lock.platform], reporter)
        last = successor.previous_entry(before, lock, channel)
        if last and rehearsed.steps and not settings.break_updates:
            reporter.note(f"Rehearsing the update from {last.version}")
            old = previous.get(lock.platform)
            rehearsed = rehearsal.with_update(rehearsed, last.version, old, lock, staged)
        rehearsals.append(rehearsed)
        new_warnings = [each for each in rehearsed.warnings if each not in warnings]
        reporter.warn_all(new_warnings)
        warnings += new_warnings
    has_index = not reading.is_not_ours(out)
    placed = writing.put_in_place(
        staged, history._replace(index=index), settings.key, reporter, has_index=has_index
    )
    cores = [
        _describe_core(lock, lock.platform, out, lock, rehearsed)
        for lock, rehearsed in zip(locks, rehearsals, strict=True)
    ]
    entry, newest = index.entries[-1], index.newest()
    for core in cores:
        if index.newest(platforms=[core["platform"]]) != entry:
            core["lock"] = str(out / index.file_name(entry, f"{core['platform']}.toml"))
    names = (
        placed.scripts if newest == entry else [index.file_name(entry, name) for name in scripts]
    )
    result = _describe(first, settings, cores)
    result["newest"] = newest.version if newest else None
    result["expires"] = placed.expires.isoformat() if placed.expires else None
    result["lines"] = {str(out / name): install_script.line_for(name, first) for name in names}
    # The folder has a formula or a manifest under its plain name only for the newest version.
    result["packages"] = [
        str(out / ((newest == entry and kinds.latest_path(each)) or each.path))
        for each in entry.packages
    ]
    result["warnings"] = warnings + placed.warnings
    return result


def _history_gaps(index: Index, folder: Path, locks: list[Lock]) -> list[str]:
    gaps = []
    if (entry := index.entries[-1]).withdrawn:
        gaps.append(
            f"{entry.version} was withdrawn, and cannot return. Release under a new version."
        )
    sources = (source_commit.read(folder, lock) for lock in locks)
    if any(source and source.is_dirty for source in sources):
        gaps.append("Tracked files have uncommitted changes, so `publish` will refuse this build.")
    return gaps


def _released_earlier(out: Path, index: Index, locks: list[Lock]) -> list[Lock]:
    """Find this version's other platforms, which its scripts must not lose."""
    entry = index.entry(locks[0].version)
    if entry is None:
        return []
    others = sorted(entry.locks.keys() - {lock.platform for lock in locks})
    paths = (out / index.file_name(entry, f"{platform}.toml") for platform in others)
    return [parse(path.read_bytes(), str(path)) for path in paths if path.is_file()]


def _gaps(
    locks: list[Lock],
    bundled: Mapping[str, list[BundledPython]],
    left_out: list[str],
    settings: Settings,
) -> list[str]:
    first = locks[0]
    gaps = _marketplace_gaps(locks, left_out) if first.plugin else []
    has_script = install_script.is_possible(locks)
    if has_script and left_out:
        gaps.append(
            f"The scripts will not install {', '.join(left_out)}. To make one release of several "
            "machines' work, use `pack` on each, then `release --from`."
        )
    has_pruned = any(not each.description.is_whole for own in bundled.values() for each in own)
    if has_pruned and not has_script and not settings.bundles_python:
        gaps.append(
            "Nothing will use the bundled Python. Give `url` a whole address for the scripts, "
            "or add --bundle-python."
        )
    if first.profile is None:
        gaps.append(_NEVER_STARTED.format(name=first.name))
    if first.updates is None:
        gaps.append(_NO_UPDATES)
    return gaps


def _marketplace_gaps(locks: list[Lock], left_out: list[str]) -> list[str]:
    plugin = locks[0].plugin
    gaps = []
    if left_out:
        gaps.append(f"The marketplace has no lock for {', '.join(left_out)}.")
    if plugin and plugin.mcp is None and plugin.hooks:
        gaps.append(
            "A marketplace plugin installs its app when its MCP server starts, and this has none. "
            "Its hooks do nothing until the user installs the app."
        )
    if not all(urls.is_url(lock.archive.url) or marketplace.carries_core(lock) for lock in locks):
        gaps.append("The marketplace plugin cannot reach its cores. Give `url` a whole address.")
    return gaps


def _rehearse(
    folder: Path, lock: Lock, bundled: list[BundledPython], reporter: Reporter
) -> Rehearsed:
    """Rehearse with this machine's Python, and with a bundled one that can run here."""
    rehearsed = Rehearsed([], rehearsal.obstacle(lock))
    if rehearsed.left_out is None:
        reporter.note(f"Rehearsing {lock.bundle_name}")
        rehearsed = rehearsal.rehearse(folder / lock.bundle_name, lock)
    if python := rehearsal.python_for_here(lock, bundled):
        reporter.note(f"Rehearsing with the bundled Python, {python.path.name}")
        try:
            again = rehearsal.rehearse(folder / lock.bundle_name, lock, python)
        except StrongroomError as error:
            works = ".".join((rehearsed.python or "").split(".")[:2])
            if works and not python.description.version.startswith(f"{works}."):
                error.hint = (
                    f"It works on Python {works}, and not on {python.description.version}. Put "
                    f'python = {{ version = "{works}" }} into the recipe, or update its packages.'
                )
            raise
        if not rehearsed.steps:
            return again._replace(steps=[*again.steps, "all on the bundled Python"])
        versions = " and ".join(filter(None, dict.fromkeys([rehearsed.python, again.python])))
        steps = [*rehearsed.steps, "all again on the bundled Python"]
        return rehearsed._replace(steps=steps, python=versions or None)
    return rehearsed


def _describe(app: Recipe | Lock, settings: Settings, cores: list[ReleasedCore]) -> Released:
    return Released(
        changed=True,
        dry_run=False,
        name=app.name,
        version=app.version,
        channel=settings.channel or indexes.default_channel(app.version),
        newest=None,
        expires=None,
        cores=cores,
        packages=[],
        marketplace=str(settings.out / marketplace.FOLDER) if app.plugin else None,
        key=settings.key.public.text if settings.key else None,
        lines={},
        warnings=[],
    )


def _describe_core(
    app: Recipe | Lock, platform: str, out: Path, lock: Lock | None, rehearsed: Rehearsed
) -> ReleasedCore:
    stem = f"{app.name}-{app.version}-{platform}"
    return {
        **pack.describe(stem, platform, out, lock),
        "bundle": str(out / f"{stem}-bundle.zip"),
        "rehearsed": rehearsed.steps,
        "not_rehearsed": rehearsed.left_out,
        "rehearsed_python": rehearsed.python,
    }
