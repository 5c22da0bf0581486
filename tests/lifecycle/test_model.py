"""Random sequences of commands and mishaps, against a model that fits on a page.

For a longer search: MODEL_SEEDS=200 scripts/check tests/lifecycle/test_model.py
"""

import os
import random
from pathlib import Path

import pytest

import strongroom
from support.machine import WINDOWS, run, tree

VERSIONS = {1: (1, [1]), 2: (1, [1]), 3: (2, [1, 2]), 4: (3, [2, 3])}  # writes, reads


class Model:
    """A store is a pair of its note and its marked format. A data path has the same note."""

    def __init__(self):
        self.active, self.previous, self.installed = 1, None, True
        self.store, self.copies, self.backups = (None, 1), [], []
        self.snapshots = {}  # The store as each version last left it.

    def reads(self, version, store):
        return store is None or store[1] in (None, *VERSIONS[version][1])

    def mark(self):
        note, marked = self.store
        self.store = (note, max(marked or 0, VERSIONS[self.active][0]))

    def activate(self, version):
        if not self.reads(version, self.store):
            return "store_format"
        if (version, True) != (self.active, self.installed):
            if self.store and version != self.active:
                self.snapshots[self.active] = self.store
            self.store = self.store or (None, None)
            if (self.store[1] or 99) < VERSIONS[version][0]:
                self.copies.append(self.store)
            if version != self.active:
                self.previous, self.active = self.active, version
            self.installed = True
            self.mark()
        return None

    def install(self, version, allow_downgrade):
        if version < self.active and not allow_downgrade and (self.installed or self.store):
            return "downgrade_refused"
        return self.activate(version)

    def rollback(self):
        if not self.installed:
            return "not_installed"
        return self.activate(self.previous) if self.previous else "no_previous_version"

    def rollback_with_data(self):
        if not self.installed:
            return "not_installed"
        if self.previous not in self.snapshots:
            return "no_previous_version"
        self.snapshots[self.active] = self.store
        self.copies.append(self.store)
        self.previous, self.active = self.active, self.previous
        self.store = self.snapshots[self.active]
        return None

    def replace(self, store):
        if not self.reads(self.active, store):
            return "store_format"
        self.copies += [self.store] if self.store else []
        self.store = store
        return None


def outcome(command, *arguments, **options):
    try:
        command(*arguments, **options)
    except strongroom.StrongroomError as error:
        return error.code
    return None


def note_in(store):
    note = Path(store, "data/note")
    return note.read_text() if note.exists() else None


def disturb(chance, user, monkeypatch, left_behind):
    """Do what happens to a home in ordinary life, and perhaps ask the doctor to fix it."""
    how = chance.choice(["cp -a", "mv", "chmod -R 700", "chmod -R go+rX"])
    if how.startswith("chmod"):
        assert run(*how.split(), user.folder).returncode == 0
    else:
        old = user.folder
        user.move_to(old.with_name(f"folder {len(left_behind)}"), how, monkeypatch)
        left_behind[old] = tree(old, times=True)
    if how == "chmod -R go+rX" or chance.random() < 0.3:
        found = strongroom.doctor(fix=True)["findings"]
        assert not any(each["is_problem"] for each in found), found


@pytest.mark.parametrize("seed", range(int(os.environ.get("MODEL_SEEDS", 6))))
def test_commands_agree_with_the_model(seed, publisher, user, monkeypatch):
    releases = {
        n: publisher.release(str(n), data={"format": writes, "reads": reads, "paths": ["~/.demo"]})
        for n, (writes, reads) in VERSIONS.items()
    }
    chance, model = random.Random(seed), Model()
    left_behind = {}
    strongroom.install(releases[1])
    for step in range(70):
        move = chance.choice(
            ["install"] * 4
            + ["write"] * 3
            + ["rollback", "rollback with data", "backup", "restore"] * 2
            + ["reset", "prune", "uninstall"]
            + ["disturb"] * (0 if WINDOWS else 3)
        )
        if move == "disturb":
            disturb(chance, user, monkeypatch, left_behind)
        elif move == "install":
            version, flag = chance.choice(list(VERSIONS)), chance.random() < 0.5
            assert outcome(
                strongroom.install, releases[version], allow_downgrade=flag
            ) == model.install(version, flag)
        elif move == "rollback":
            assert outcome(strongroom.rollback, "demo") == model.rollback()
        elif move == "rollback with data":
            assert (
                outcome(strongroom.rollback, "demo", with_data=True) == model.rollback_with_data()
            )
        elif move == "write" and model.installed:
            user.shell(f'printf {step} >"$STRONGROOM_DATA_DIR/note"')
            (user.folder / ".demo").write_text(str(step))
            model.store = (str(step), model.store[1])
            model.mark()
        elif move == "backup" and model.store:
            model.backups.append(
                (
                    strongroom.backup("demo", destination=publisher.folder / f"{step}.zip")[
                        "destination"
                    ],
                    model.store,
                )
            )
        elif move == "restore" and model.backups:
            copies = zip(
                [copy["path"] for copy in strongroom.status("demo")["recovery"]],
                model.copies,
                strict=True,
            )
            source, store = chance.choice([*model.backups, *copies])
            assert outcome(strongroom.restore, "demo", backup=source) == model.replace(store)
        elif move == "reset":
            assert outcome(strongroom.reset, "demo", confirm="RESET-DEMO") == model.replace(
                (None, None)
            )
        elif move == "prune":
            assert strongroom.prune("demo", confirm="DELETE-DEMO")["changed"] == bool(
                model.copies or model.snapshots
            )
            model.copies, model.snapshots = [], {}
        elif move == "uninstall":
            purge = chance.random() < 0.4
            strongroom.uninstall("demo", purge_data=purge, confirm="DELETE-DEMO")
            model.installed = False
            if purge:
                model.store, model.copies, model.snapshots = None, [], {}
        status = strongroom.status("demo")
        assert (status["version"], status["previous"], status["installed"]) == (
            str(model.active),
            model.previous and str(model.previous),
            model.installed,
        )
        assert (note_in(user.app / "store"), status["store_format"]) == (
            model.store or (None, None)
        )
        assert [
            (note_in(copy["path"]), copy["store_format"]) for copy in status["recovery"]
        ] == model.copies
        outside = user.folder / ".demo"
        assert (outside.read_text() if outside.exists() else None) == note_in(user.app / "store")
        assert set(user.runtimes()) == {status["version"], status["previous"]} - {None}
        assert user.command.exists() == model.installed
    assert {old: tree(old, times=True) for old in left_behind} == left_behind
