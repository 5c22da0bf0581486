"""Which hosts have an app's plugin. Each has its own file, so adding one needs no lock."""

import os
import zlib
from typing import NamedTuple

from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.launch.home import App
from strongroom.system.filesystem import files, records

_FORMAT = 1


class Place(NamedTuple):
    """One set-up of a host."""

    host: str
    config_dir: str | None  # None for the usual one.


def place_of(host: str) -> Place:
    """Return the host, with the config folder that the environment selects."""
    chosen = os.environ.get(HOSTS[host].config_variable)
    return Place(host, os.path.abspath(chosen) if chosen else None)


def read(app: App) -> dict[Place, str | None]:
    """Return each place, with the marketplace release that its plugin has installed, if any."""
    return {place: applied for _path, place, applied in _records(app)}


def _records(app: App) -> list[tuple[str, Place, str | None]]:
    if not files.is_own_folder(app.hosts):
        return []
    found = []
    for name in sorted(os.listdir(app.hosts), reverse=True):
        path = os.path.join(app.hosts, name)
        record = records.read(path, _FORMAT) if name.endswith(".json") else None
        if record is None:
            continue
        host = record.get("host")
        config_dir = record.get("config_dir")
        if not isinstance(host, str) or not isinstance(config_dir, str | None):
            raise records.damaged(path)
        if config_dir and record.get("home") != app.home:
            config_dir = _after_move(app, record.get("home"), config_dir)
        if host in HOSTS:  # A later Strongroom may know more hosts.
            found.append((path, Place(host, config_dir), record.get("applied")))
    return found


def _after_move(app: App, recorded_home: object, config_dir: str) -> str:
    from strongroom.installer.installed import moves

    move = moves.since(app, recorded_home)
    return move.follow(config_dir) if move else config_dir


def catch_up(app: App) -> None:
    """Record each place as it is now, while a move of the home still shows."""
    for path, place, applied in _records(app):
        if path != _path(app, place):
            add(app, place, applied)


def add(app: App, place: Place, applied: str | None = None) -> None:
    files.ensure_private_folder(app.hosts)
    record = {"format": _FORMAT, **place._asdict(), "applied": applied, "home": app.home}
    records.write(_path(app, place), record)
    for path, recorded, _applied in _records(app):
        if recorded == place and path != _path(app, place):
            files.remove_file(path)  # It was named for the place before a move.


def remove(app: App, place: Place) -> None:
    for path, recorded, _applied in _records(app):
        if recorded == place:
            files.remove_file(path)


def _path(app: App, place: Place) -> str:
    checksum = zlib.crc32(os.fsencode(place.config_dir or ""))
    return os.path.join(app.hosts, f"{place.host}-{checksum:08x}.json")
