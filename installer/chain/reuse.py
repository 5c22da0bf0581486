"""Keep a proven runtime in the home, and prove a kept one again without its archive."""

from strongroom.installer.chain import contents, staging
from strongroom.installer.chain.probe import ProvenRuntime
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App, Runtime
from strongroom.locks.lock import Lock
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def keep(app: App, proven: ProvenRuntime, active: str | None, reporter: Reporter) -> ProvenRuntime:
    """Move a runtime from its scratch folder into the app's, in place of a damaged copy."""
    store = tree_store.runtimes_of(app)
    runtime, warnings = store.add(proven.runtime.folder, _prefix(proven.lock), active)
    reporter.warn_all(warnings)
    return proven._replace(runtime=runtime, warnings=(*proven.warnings, *warnings))


def find_intact(app: App, lock: Lock, preferred: str | None) -> ProvenRuntime | None:
    """Return a runtime that passed the chain under this very lock, and has not changed since."""
    store = tree_store.runtimes_of(app)
    found = store.find(_prefix(lock), lambda runtime: prove_again(runtime, lock), preferred)
    return ProvenRuntime(lock, found) if found else None


def copies_of(app: App, lock: Lock) -> list[Runtime]:
    """List the runtimes that were made from this lock, intact or not."""
    return tree_store.runtimes_of(app).copies(_prefix(lock))


def prove_again(runtime: Runtime, lock: Lock) -> ProvenRuntime:
    """Hash every file, and hold the receipt itself to the lock."""
    plan = integrity.require_every_digest(runtime)
    listed = integrity.read_receipt(runtime)["files"]
    # An older receipt may lack a newer key, but none of its keys may differ.
    if not plan.items() <= staging.launch_plan(lock, list(listed)).items():
        raise integrity.changed(runtime, "the receipt does not fit the lock")
    sha256s = {name: entry["sha256"] for name, entry in listed.items()}
    try:
        contents.require_pinned_digests(lock, sha256s)
    except StrongroomError as error:
        raise integrity.changed(runtime, error.summary) from None
    return ProvenRuntime(lock, runtime)


def _prefix(lock: Lock) -> str:
    return f"{lock.version}-{lock.identity()[:16]}-"
