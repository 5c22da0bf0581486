"""A copy of the privacy settings outside the store, so that no reset or restore undoes them.

It holds the switches that are off, the digests of the user's texts, and the folders that those of
one project are for.
"""

import json
import os
from collections.abc import Sequence
from glob import escape, glob
from typing import Any

from daybook import settings
from daybook.redact import texts
from daybook.system import files
from daybook.system.places import Places

Folder = Sequence[str | None]  # a row of the table `folders`: its digest, project and identity


def keep(places: Places, folders: Sequence[Folder]) -> None:
    """Bring the copy up to date with the store."""
    switches = {name: settings.switched_off(path) for name, path in _files(places.settings).items()}
    digests = {
        name: [each.as_line() for each in texts.read(path)]
        for name, path in _files(places.literals).items()
    }
    names = " ".join(name for name, kept in (switches | digests).items() if kept)
    if names or os.path.exists(places.privacy_copy):
        own = [list(row) for row in folders if str(row[1]) in names]
        copy = {"switched_off": switches, "texts": digests, "folders": own}
        content = json.dumps(copy).encode()
        if files.read(places.privacy_copy) != content:
            files.write_atomic(places.privacy_copy, content)


def apply(places: Places) -> tuple[bool, list[Folder]]:
    """Give the store what it lacks. Say whether that included texts, and return the folders."""
    try:
        copy: dict[str, Any] = json.loads(files.read(places.privacy_copy) or b"{}")
    except ValueError:
        copy = {}  # It is written anew from the store.
    for name, switches in copy.get("switched_off", {}).items():
        path = os.path.join(os.path.dirname(places.settings), name)
        for switch in set(switches) - set(settings.switched_off(path)):
            settings.save(path, switch, "off")
    added = [
        texts.include(
            os.path.join(os.path.dirname(places.literals), name), map(texts.of_line, each)
        )
        for name, each in copy.get("texts", {}).items()
    ]
    return any(added), copy.get("folders", [])


def carry_over(places: Places, old: str, new: str) -> None:
    """Copy a project's privacy settings to the project that its notes move into."""
    settings.carry_over(places.settings_of(old), places.settings_of(new))
    texts.include(places.literals_of(new), texts.read(places.literals_of(old)))


def hide_texts(places: Places) -> None:
    """Replace each text that is still listed in clear by its digest."""
    for path in _files(places.literals).values():
        texts.read(path)


def _files(for_all_projects: str) -> dict[str, str]:
    """Return that file and those for one project, by their names."""
    stem, ending = os.path.splitext(for_all_projects)
    return {os.path.basename(path): path for path in sorted(glob(f"{escape(stem)}*{ending}"))}
