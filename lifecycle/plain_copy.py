"""`install`, `verify` and `uninstall` with `--prefix`: ordinary files that every user can run.

An install goes through a throwaway home, which borrows the copy's state. So it chooses its
release, and meets the checks and the guards, as any other install does.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from strongroom.installer import copying, pinning
from strongroom.installer import install as installer
from strongroom.installer.chain.fetch import fetch_core
from strongroom.installer.chain.probe import probe
from strongroom.installer.chain.staging import stage
from strongroom.installer.install import Guarded
from strongroom.installer.installed import copy_state
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import KeptLock, Release, State
from strongroom.installer.launch.home import App
from strongroom.installer.plain import prefix, receipts, tree
from strongroom.installer.plain.prefix import Copy
from strongroom.installer.request import Options
from strongroom.lifecycle import affected, finding
from strongroom.lifecycle import install as installing
from strongroom.lifecycle.finding import InstallRequest
from strongroom.lifecycle.install import Installed
from strongroom.lifecycle.uninstall import Uninstalled
from strongroom.lifecycle.updates import update
from strongroom.lifecycle.verify import Verified, describe_core, require_installed_under
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.locks.sections import NAME
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import disk
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts
from strongroom.system.shell.scripts import shell

_SHOWN_DIFFERENCES = 5
_MAY_HAVE_SWITCHED = "Either the old version or the new one is whole, and active."


def folder_of(given: str, home: str) -> str:
    """Return the prefix that the user named, as an absolute path."""
    if not disk.HAS_LINKS:
        raise StrongroomError(
            "unsupported_platform",
            "A plain copy is made of links, which Windows may refuse.",
            hint="Leave --prefix out, or use the app's package for Scoop or winget.",
        )
    if not given:
        raise StrongroomError("usage", "--prefix is empty.", hint="Name a folder.")
    folder = os.path.abspath(os.path.expanduser(given))
    if files.is_within(os.path.realpath(folder), home):
        message = f"{folder} lies in Strongroom's home, where everything is for you alone."
        raise StrongroomError("destination_refused", message, hint="Choose another --prefix.")
    return folder


def install(
    folder: str,
    source: str,
    options: Options,
    lock_file: str | None,
    binary: str | None,
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Installed:
    if options.bin_dir or options.choices or options.data_paths or options.dropped_data_paths:
        message = "A plain copy has its commands in DIR/bin, and no options or data of its own."
        raise StrongroomError("usage", message, hint="Leave --bin-dir, --with and --data-path out.")
    with _throwaway_home(folder, reporter, dry_run=dry_run) as home:
        options = options._replace(is_plain_copy=True)
        state = states.load(App(home, source)) if NAME.fits(source) and not lock_file else None
        if state:  # The name of a copy means the place that it is updated from.
            request = update.request_for(App(home, source), state, options)
        else:
            request = finding.find(home, source, options, lock_file)
        request = request._replace(binary=binary)
        if dry_run and (unmade := installing.unmade_lock(request)):
            reporter.note(unmade.note)
            described = installing.describe_unmade(App(home, unmade.name), unmade.version)
            return {**described, "prefix": folder, "data_dir": None}
        with installing.offered(request, reporter) as (offer, warnings):
            admitted = installer.admit(home, offer, request.options, reporter, request.resolution)
            require_possible(admitted.lock)
            guarded = installer.apply_guards(
                home, admitted, request.options, reporter, request.resolution
            )
            result = _install(Copy(folder, admitted.lock.name), request, guarded, reporter, dry_run)
    result["warnings"][:0] = warnings
    return result


def require_possible(lock: Lock) -> None:
    if reason := tree.obstacle(lock):
        message = f"{lock.name} cannot be a plain copy, since {reason}."
        raise StrongroomError("requirement_unmet", message, hint="Install it without --prefix.")


@contextmanager
def _throwaway_home(folder: str, reporter: Reporter, *, dry_run: bool) -> Iterator[str]:
    with trees.scratch_folder() if dry_run else prefix.locked(folder, reporter) as scratch:
        home = os.path.realpath(scratch)
        for copy in prefix.all_in(folder):
            copy_state.lend(copy, App(home, copy.name))
        yield home


def _install(
    copy: Copy, request: InstallRequest, guarded: Guarded, reporter: Reporter, dry_run: bool
) -> Installed:
    admitted, home = guarded.admitted, request.home
    app, lock = App(home, copy.name), receipts.without_secrets(admitted.lock)
    warnings = [*guarded.warnings, *prefix.require_room(copy, lock)]
    reporter.warn_all(warnings)
    is_whole = prefix.is_whole(copy, lock)
    result = _describe(copy, lock, guarded, is_whole=is_whole)
    result["dry_run"], result["warnings"] = dry_run, warnings
    if dry_run:
        return result
    files.make_folders(app.folder)
    entries = None
    if not is_whole:
        installer.bring_python(admitted, app, reporter)
        runtime = files.scratch_name(home)
        files.make_private_folder(runtime)
        archive = admitted.offer.core or request.options.archive
        with fetch_core(admitted, archive, app.downloads, reporter) as verified:
            proven = probe(stage(verified, runtime, home, reporter), reporter)
        entries = copying.entries_of(proven, home)
        result["checks"] += proven.checks
        warnings += proven.warnings
    signature = admitted.proof.signature if admitted.proof else None
    kept_lock = KeptLock.of(admitted.offer, signature)
    release = Release("", admitted.lock, kept_lock, admitted.signed_by, {}, {})
    state = State(release, None, True, guarded.publisher, None)
    with ErrorContext(_MAY_HAVE_SWITCHED):
        pinning.record_check(app, state, request.options, request.resolution)
        # The key is recorded first, so that no kill leaves a version without it.
        copy_state.save(copy, app, state)
        if entries:
            prefix.switch_to(copy, lock, entries, home)
        kept = prefix.remove_unused(copy)
    reporter.warn_all(kept)
    warnings += kept
    result["path_advice"] = scripts.path_advice(result["command"] or "")
    return result


def _describe(copy: Copy, lock: Lock, guarded: Guarded, *, is_whole: bool) -> Installed:
    old = guarded.old.active.lock if guarded.old else None
    action = "install" if old is None else "update" if old != lock else "repair"
    if is_whole:
        action = "update" if guarded.changes_pin else "none"
    places = tree.places(lock)
    commands = {name: copy.path_of(f"bin/{name}") for name in lock.command_names}
    man_pages = [copy.path_of(each) for each in places if each.startswith("share/man/")]
    provenance = guarded.admitted.offer.provenance
    return {
        **installing.describe_unmade(App(copy.prefix, copy.name), lock.version),
        "changed": action != "none",
        "action": action,
        "prefix": copy.prefix,
        "previous": None,
        "was": old.version if old else None,
        "data_dir": None,
        "command": commands[lock.command_names[0]],
        "commands": commands,
        "man_pages": man_pages,
        "completions": sorted({*map(copy.path_of, places)} - {*commands.values(), *man_pages}),
        "checks": list(guarded.admitted.checks),
        "pinned_key": guarded.publisher.key if guarded.pins_first_use_key else None,
        "vouched_by": list(provenance.by) if provenance else None,
    }


def verify(folder: str, name: str, key: PublicKey | None, reporter: Reporter) -> Verified:
    """Hash every file of a plain copy. This writes nothing, so any user can do it."""
    copy = _named(folder, name)
    state, active = copy_state.load(copy), copy.active_tree()
    if state is None or active is None:
        raise _not_installed(folder, name)
    if key:
        with trees.scratch_folder() as home:
            copy_state.lend(copy, App(home, name))
            require_installed_under(App(home, name), state, key)
    found = [f"{path} is {how}" for path, how in receipts.differences(active).items()]
    found += [f"{copy.path_of(each)} is missing" for each in prefix.missing_links(copy, active)]
    commands = (f"bin/{each}" for each in state.active.lock.command_names)
    found += [
        f"{copy.path_of(each)} is another file" for each in commands if copy.is_in_the_way(each)
    ]
    if found:
        again = shell.line("strongroom", "install", name, "--prefix", folder)
        raise StrongroomError(
            "runtime_changed",
            f"The plain copy of {name} in {folder} has changed.",
            expected="the files that its receipt lists",
            found="; ".join(found[:_SHOWN_DIFFERENCES]),
            hint=f"Run `{again}`, which repairs it and keeps what was added or changed.",
        )
    reporter.passed("runtime", "every file has the digest in its receipt")
    core = describe_core(state.active.lock, state.active.signed_by)
    return Verified(changed=False, verified=[core], history=[], warnings=[])


def uninstall(folder: str, name: str, reporter: Reporter, *, dry_run: bool) -> Uninstalled:
    copy = _named(folder, name)
    removed = affected.measure(prefix.removable(copy))
    warnings = []
    if not dry_run and os.path.lexists(copy.folder):
        unfinished = "It may be partly removed. Running the same command again finishes the job."
        with prefix.locked(folder, reporter), ErrorContext(unfinished):
            warnings = prefix.remove(copy)
        reporter.warn_all(warnings)
    return Uninstalled(
        changed=bool(removed),
        dry_run=dry_run,
        name=name,
        purged_data=False,
        removed=removed,
        kept=[] if dry_run else affected.measure([copy.folder]),
        hosts=[],
        warnings=warnings,
    )


def _named(folder: str, name: str) -> Copy:
    if not NAME.fits(name):
        raise _not_installed(folder, name)
    return Copy(folder, name)


def _not_installed(folder: str, name: str) -> StrongroomError:
    names = ", ".join(copy.name for copy in prefix.all_in(folder) if copy.active_tree())
    return StrongroomError(
        "not_installed",
        f"There is no plain copy of {name} in {folder}.",
        found=names or None,
        hint="Check the name and --prefix.",
    )
