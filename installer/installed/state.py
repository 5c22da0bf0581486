"""An app's state: the one file whose replacement switches versions."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from strongroom.installer.installed import moves
from strongroom.installer.installed.moves import Move
from strongroom.installer.launch.home import STATE_FORMAT, App
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer
from strongroom.locks import lock as locks
from strongroom.locks import upstream
from strongroom.locks.index import STABLE
from strongroom.locks.lock import Lock
from strongroom.locks.sections import NAME
from strongroom.locks.table import Table
from strongroom.locks.upstream import Provenance
from strongroom.system.filesystem import files, records

RECIPE_NAME = "strongroom.toml"
_OPTIONAL_KEYS = ("is_recipe", "source_owners", "rolled_back_from", "data_paths")


class KeptLock(NamedTuple):
    """A lock exactly as it was offered, so that it can be checked and installed again."""

    text: str
    location: str
    signature: str | None
    provenance: Provenance | None = None

    @classmethod
    def of(cls, offer: Offer, signature: bytes | None) -> "KeptLock":
        # A recipe's lock was in a temporary folder, which would differ at each install.
        location = offer.source if offer.is_built_here else offer.location.address
        return cls(
            offer.data.decode(),
            location,
            signature.decode() if signature else None,
            offer.provenance,
        )


class Release(NamedTuple):
    """One installed version."""

    runtime: str  # The name of its folder.
    lock: Lock
    kept_lock: KeptLock | None  # None if Strongroom 0.1.0 wrote the state last.
    signed_by: str | None  # The id of the key whose signature was checked.
    choices: Mapping[str, str]  # The user's choice for each option.
    components: Mapping[str, str]  # The name of each component's folder.

    @property
    def provenance(self) -> Provenance | None:
        return self.kept_lock.provenance if self.kept_lock else None

    @property
    def not_pinned(self) -> list[str]:
        checks = self.provenance.by if self.provenance else ()
        signature = next((each for each in checks if each in upstream.PROVENANCE), None)
        return self.lock.not_pinned(self.signed_by or signature)

    def executable(self, app: App) -> str:
        return app.runtime(self.runtime).path_of(self.lock.executable.path)


class Publisher(NamedTuple):
    """Whom the app came from. A later lock from someone else is refused."""

    source: str  # Where `update` looks if the lock names no place.
    origin: str | None
    key: str | None  # The pinned public key.
    key_is_first_use: bool = False  # Whether it came with a release, and not from the user.
    is_recipe: bool = False  # Whether `source` is a recipe that the user had built.
    source_owners: tuple[str, ...] = ()  # The other users who owned its path when it was named.


class Following(NamedTuple):
    """Which of the publisher's versions the user wants."""

    channel: str = STABLE
    held: str | None = None  # A version that `update` does not leave.
    rolled_back_from: tuple[str, ...] = ()  # The versions that `update` passes over.


class State(NamedTuple):
    active: Release
    previous: Release | None
    installed: bool  # False after `uninstall`, while data or runtimes remain.
    publisher: Publisher
    command: str | None
    following: Following = Following()
    data_paths: tuple[str, ...] = ()  # Those that the user has named.
    move: Move | None = None  # Not saved: a state that is saved has caught up with it.

    @property
    def releases(self) -> list[Release]:
        return [self.active, self.previous] if self.previous else [self.active]

    @property
    def shown_source(self) -> str:
        return source_at(self.publisher.source).shown

    def offer_of(self, release: Release) -> Offer | None:
        """Offer a release's lock again. None if a key is pinned and no signature was kept."""
        kept = release.kept_lock
        if kept is None and self.publisher.key:
            return None
        location = source_at(kept.location) if kept else None
        if location is None or (location.is_local and not os.path.exists(location.address)):
            # The files that it pins may still lie near the source.
            location = source_at(self.publisher.source)
            if location.is_folder():
                location = location.child(f"locks/{release.lock.platform}.toml")
        if kept is None:
            return Offer(locks.dump(release.lock), location, self.publisher.source, is_kept=True)
        signature = kept.signature.encode() if kept.signature else None
        offer = Offer(kept.text.encode(), location, self.publisher.source, signature, is_kept=True)
        return offer._replace(was_proven=release.signed_by is not None, provenance=kept.provenance)


def load(app: App) -> State | None:
    record = app.read_state()
    if record is None:
        return None
    state = from_record(app, record)
    move = moves.since(app, record.get("home"))
    return _after_move(state, move) if move else state


def from_record(app: App, record: Any) -> State:
    try:
        previous = record["previous"]
        return State(
            active=_read_release(app, record["active"]),
            previous=_read_release(app, previous) if previous else None,
            installed=record["installed"],
            publisher=Publisher(
                source=_text(record["source"]),
                origin=_optional_text(record["origin"]),
                key=_optional_text(record["key"]),
                key_is_first_use=record.get("key_is_first_use") is True,
                # A file of that name is always taken for a recipe.
                is_recipe=record.get("is_recipe") is True
                or os.path.basename(record["source"]) == RECIPE_NAME,
                source_owners=tuple(map(_text, record.get("source_owners", ()))),
            ),
            command=_optional_text(record["command"]),
            following=Following(
                _text(record.get("channel", STABLE)),
                _optional_text(record.get("held")),
                tuple(map(_text, record.get("rolled_back_from", ()))),
            ),
            data_paths=tuple(map(_text, record.get("data_paths", ()))),
        )
    except (KeyError, TypeError, AttributeError):
        raise records.damaged(app.state) from None


def _after_move(state: State, move: Move) -> State:
    def followed(release: Release) -> Release:
        if release.kept_lock is None:
            return release
        location = move.follow(release.kept_lock.location)
        return release._replace(kept_lock=release.kept_lock._replace(location=location))

    return state._replace(
        active=followed(state.active),
        previous=followed(state.previous) if state.previous else None,
        publisher=state.publisher._replace(source=move.follow(state.publisher.source)),
        command=move.follow_command(state.command) if state.command else None,
        move=move,
    )


def require(app: App) -> State:
    """Return the state of an app that is installed, or that was and left something behind."""
    state = load(app)
    if state is None:
        raise app.not_installed()
    return state


def require_installed(app: App) -> State:
    state = require(app)
    if not state.installed:
        raise app.not_installed()
    return state


def save(app: App, state: State, path: str | None = None) -> None:
    records.write(path or app.state, to_record(app, state))


def to_record(app: App, state: State) -> dict[str, object]:
    record = {
        "format": STATE_FORMAT,
        "active": release_record(state.active),
        "previous": release_record(state.previous) if state.previous else None,
        "installed": state.installed,
        **state.publisher._asdict(),
        **state.following._asdict(),
        "command": state.command,
        "home": app.home,
        "data_paths": state.data_paths,
    }
    pinned = [release.lock for release in state.releases]
    features = {
        "data-paths": state.data_paths
        or any(each.data.paths or each.data.exclude or each.writable for each in pinned),
        "self-updates": any(each.self_command or each.update_notice for each in pinned),
    }
    if needs := [feature for feature, is_used in features.items() if is_used]:
        record["needs"] = needs
    for key in _OPTIONAL_KEYS:
        if not record[key]:
            del record[key]
    return record


def named_app(home: str, name: str) -> App:
    """Return the app of a name that a user typed, which must not become a path."""
    app = App(home, name)
    if not NAME.fits(name):
        raise app.not_installed()
    return app


def all_apps(home: str) -> list[App]:
    folder = os.path.join(home, "apps")
    if not os.path.isdir(folder):
        return []
    files.is_own_folder(folder)  # This refuses another user's, and says what to do.
    apps = [App(home, name) for name in sorted(os.listdir(folder)) if NAME.fits(name)]
    return [app for app in apps if os.path.lexists(app.state) or _is_closed(app.folder)]


def _is_closed(folder: str) -> bool:
    return os.path.isdir(folder) and not os.access(folder, os.X_OK)


def _read_release(app: App, record: dict[str, Any]) -> Release:
    kept_lock = None
    if kept := record.get("kept_lock"):
        signature = _optional_text(kept["signature"])
        kept_lock = KeptLock(_text(kept["text"]), _text(kept["location"]), signature)
        if "upstream" in kept:
            table = Table(kept, app.state, "state_damaged")
            provenance = Provenance(
                upstream.read(table.table("upstream")), table.texts("vouched_by")
            )
            kept_lock = kept_lock._replace(provenance=provenance)
    # Only a path's last part counts, so that a damaged state cannot lead out of the home.
    components = record.get("components", {})
    return Release(
        runtime=os.path.basename(record["runtime"]),
        lock=locks.from_table(Table(record["lock"], app.state, "state_damaged")),
        kept_lock=kept_lock,
        signed_by=record["signed_by"],
        choices={option: str(choice) for option, choice in record.get("choices", {}).items()},
        components={name: os.path.basename(folder) for name, folder in components.items()},
    )


def release_record(release: Release) -> dict[str, Any]:
    return {
        **release._asdict(),
        "lock": locks.to_table(release.lock),
        "kept_lock": _kept_lock_record(release.kept_lock) if release.kept_lock else None,
    }


def _kept_lock_record(kept: KeptLock) -> dict[str, Any]:
    record: dict[str, Any] = {
        "text": kept.text,
        "location": kept.location,
        "signature": kept.signature,
    }
    if kept.provenance:
        record["upstream"] = upstream.to_table(kept.provenance.upstream)
        record["vouched_by"] = kept.provenance.by
    return record


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)
