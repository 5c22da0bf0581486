"""Back an app up into one new file."""

import os
import re
import time

from strongroom.installer.data import contents
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import install_record, steady_data
from strongroom.lifecycle.backups.steady_data import Scope
from strongroom.lifecycle.backups.writing import write_backup
from strongroom.locks.sections import NAME
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.roots import Root
from strongroom.system.report import Reporter

_DATED_NAME = re.compile(r"(.+)-[0-9]{8}T[0-9]{6}Z\.zip(\.age)?")


def dated_name(app: App, *, is_encrypted: bool) -> str:
    """Name the file of one app among many."""
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    return f"{app.name}-{moment}.zip{'.age' if is_encrypted else ''}"


def latest_in(folder: str) -> dict[str, str]:
    """Return the latest file of each app, among those that have a dated name."""
    found = filter(None, map(_DATED_NAME.fullmatch, sorted(os.listdir(folder))))
    return {each[1]: os.path.join(folder, each[0]) for each in found if NAME.fits(each[1])}


def require_new_destination(given: str) -> str:
    path = os.path.join(os.path.realpath(os.path.dirname(given)), os.path.basename(given))
    if os.path.lexists(path):
        raise refused(given, "exists already")
    if not os.path.isdir(os.path.dirname(path)):
        raise refused(given, "is in a folder that does not exist")
    return path


def write(
    app: App,
    state: State,
    scope: Scope,
    destination: str,
    passphrase: str | None,
    reporter: Reporter,
) -> list[str]:
    """Write the backup, and return any warnings."""
    stops = not steady_data.can_take_snapshot(app, state.active)
    try:
        with (
            files.AtomicFile(destination, replace=False) as target,
            trees.scratch_folder(app.folder) as scratch,
        ):
            # Anyone can forge a plain backup, so nothing is ever installed from one.
            record = None
            warnings: list[str] = []
            if passphrase is not None:
                record, warnings = install_record.make(app, state, scratch)
            with steady_data.at_rest(app, state.active, scope, reporter, stops=stops) as data:
                about = data.about._replace(install=record)
                if os.path.exists(core := os.path.join(scratch, contents.CORE)):
                    data.saved[contents.CORE] = Root(core)
                if passphrase is None:
                    write_backup(data.saved, about, scratch, target.file.write, reporter)
                else:
                    from strongroom.lifecycle.backups.age import Encryptor

                    encryptor = Encryptor(target.file.write, passphrase)
                    write_backup(data.saved, about, scratch, encryptor.write, reporter)
                    encryptor.finish()
        return warnings
    except FileExistsError:
        raise refused(destination, "appeared while the backup was being made") from None
    except OSError as error:
        error.filename = error.filename or destination  # A failed write names no file.
        raise


def refused(destination: str, why: str) -> StrongroomError:
    return StrongroomError(
        "destination_refused",
        f"The destination {destination} {why}.",
        expected="a new file, in an existing folder outside Strongroom's home",
        found=destination,
        hint="Choose another place.",
    )
