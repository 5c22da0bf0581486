"""`restore --install`: install an app as its backup records it, through every check."""

from collections.abc import Callable

from strongroom.installer import guards
from strongroom.installer.data import contents, paths
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer
from strongroom.lifecycle import finding, install
from strongroom.lifecycle.backups import install_record, reading
from strongroom.lifecycle.backups.install_record import InstallRecord
from strongroom.lifecycle.backups.manifest import BadBackup
from strongroom.lifecycle.backups.origins import Origin
from strongroom.lifecycle.finding import InstallRequest
from strongroom.lifecycle.install import Installed
from strongroom.locks import minisign, platforms
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

_SITE_IS_GONE = ("download_failed", "no_such_version", "invalid_lock")


def reinstall(
    app: App,
    origin: Origin,
    require_of_app: Callable[[str], None],
    reporter: Reporter,
    *,
    dry_run: bool,
) -> tuple[Installed, State]:
    """Return the result of the install, and the state that the backup records."""
    with trees.scratch_folder() as folder:
        origin.unpack_description(folder)
        with reading.refusing_bad_backups(origin.shown):
            about = contents.read_about(folder)
            if about is None:
                raise BadBackup("it has no description")
            if about.install is None:
                message = f"{origin.shown} does not record where {about.app} came from."
                hint = "Install the app from its source. Then restore, without --install."
                raise StrongroomError("usage", message, hint=hint)
            record = install_record.read(app, about.install, folder)
        state = record.state
        require_of_app(state.active.lock.name)
        _announce(state, reporter)
        request = _request_for(app, record)._replace(hosts=None if record.has_hosts else ())
        return install.install(request, reporter, dry_run=dry_run), state


def _announce(state: State, reporter: Reporter) -> None:
    lock = state.active.lock
    data_paths = paths.declared_and_named(lock, state.data_paths)
    reporter.note(f"Installing {lock.name} {lock.version} from {state.shown_source}")
    reporter.note(f"Its key: {state.publisher.key or 'none is pinned'}")
    reporter.note(f"Its data paths: {', '.join(data_paths) or 'none are declared or named'}")


def _request_for(app: App, record: InstallRecord) -> InstallRequest:
    """Take the recorded lock. Ask its site first, which may have withdrawn it since."""
    state, lock = record.state, record.state.active.lock
    key = minisign.public_key_of(state.publisher.key) if state.publisher.key else None
    options = Options(
        key=None if state.publisher.key_is_first_use else key,
        first_use_key=key if state.publisher.key_is_first_use else None,
        choices=state.active.choices,
        data_paths=state.data_paths,
    )
    runs_here = lock.platform in platforms.runnable_on(machine.this_machine())
    asked, warnings = _ask_source(app, state, options, must_answer=not runs_here)
    check = asked.resolution.check if asked else None
    withdrawals = {**record.withdrawals, **(check.withdrawals if check else {})}
    if lock.version in withdrawals:
        hint = f"Install its newest version from {state.shown_source}. Then restore again."
        raise guards.withdrawn(app.name, lock.version, withdrawals[lock.version], hint)
    offer = state.offer_of(state.active)
    is_same = asked and isinstance(asked.target, Offer) and asked.target.unchecked_lock == lock
    if asked and (not runs_here or (is_same and not record.core)):
        return asked._replace(resolution=asked.resolution._replace(following=state.following))
    if offer is None:
        message = f"A key is pinned for {app.name}, and the backup has no signature of its lock."
        hint = "Install the app from its source. Then restore, without --install."
        raise StrongroomError("signature_invalid", message, hint=hint)
    resolution = Resolution(
        check=check,
        warnings=warnings,
        following=state.following,
        # Whoever owns a local source on this machine was never agreed to.
        publisher=state.publisher._replace(source_owners=()),
    )
    return InstallRequest(app.home, options, offer._replace(saved_core=record.core), resolution)


def _ask_source(
    app: App, state: State, options: Options, *, must_answer: bool
) -> tuple[InstallRequest | None, tuple[str, ...]]:
    """Look the version up at its address. Return None, and any warning, if nothing answers."""
    lock, provenance = state.active.lock, state.active.provenance
    options = options._replace(version=lock.version)
    if provenance:
        if not must_answer:
            return None, ()  # A forge has no withdrawals.
        options = options._replace(name=app.name)
        return finding.find_upstream(app.home, provenance.upstream.source, options), ()
    address = lock.updates or state.publisher.source
    if source_at(address).is_local:
        return None, ()
    try:
        return finding.find_at(app.home, address, options, app.name), ()
    except StrongroomError as error:
        if must_answer or error.code not in _SITE_IS_GONE:
            raise
        return None, (f"Its site could not say if {lock.version} is withdrawn. {error.summary}",)
