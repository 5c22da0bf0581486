"""Two publishers and several users, in any order. Nothing published is lost, or undone for a user.

On a forge, each publisher prepares a folder and publishes it later, so that others come between.
On a static host they copy theirs over the site, and only `release` and the users can defend it.
"""

import random
import shutil
from contextlib import suppress

import pytest

import strongroom
from strongroom import StrongroomError
from strongroom.locks import index as indexes
from strongroom.locks.versions import is_surely_lower
from support.maintainers import Maintainers

STEPS = 40
BEHIND = ("usage", "no_such_version")  # An old folder has another key, or lacks the version.


class World:
    def __init__(self, team, users, seed, static_folder):
        self.team, self.static_folder = team, static_folder
        self.random = random.Random(seed)
        self.folders = [team.publisher.new_folder() for _publisher in range(2)]
        self.keys = dict.fromkeys(self.folders, team.key)  # What each folder is signed by.
        self.waiting = {}  # For a folder that is not published yet: the command that made it.
        self.versions, self.withdrawn = set(), set()  # All that was ever published.
        self.users = {home: {"knows": set(), "left": set()} for home in users}
        self.minor = 0

    def prepare(self, folder, change=None, previous=None):
        """Try from the folder as it is. If that is refused as stale, follow the advice."""
        change = change or self._any_change()
        try:
            self.keys[folder] = change(folder, self.team.key, previous) or self.team.key
        except StrongroomError as error:
            if previous is None:
                assert "--previous" in error.hint or error.code in BEHIND, error
            else:  # Its own change of keys has lost the race, so the folder is of no more use.
                assert error.code == "usage" and folder.exists(), error
                shutil.rmtree(folder)
            self.prepare(folder, change, self.team.previous)
        else:
            self.waiting[folder] = change

    def _any_change(self):
        kinds = ["release", "release", "beta", "backport", "withdraw", "withdraw", "rotate"]
        kind = self.random.choice(kinds) if self.versions else "release"
        self.minor += 1
        if kind == "rotate" and not self.static_folder:
            new, _public = self.team.new_key()
            return lambda out, sign, previous: (
                strongroom.rotate(out, sign=sign, to=new, previous=previous) and new
            )
        if kind == "withdraw":
            bad = {"version": self.random.choice(sorted(self.versions)), "reason": "Bad."}
            return lambda out, sign, previous: (
                strongroom.withdraw(out, **bad, sign=sign, previous=previous) and None
            )
        number = {"beta": "1.{}.0-rc1", "backport": "0.{}.0"}.get(kind, "1.{}.0")
        recipe = self.team.publisher.recipe(number.format(self.minor), **self.team.addresses)
        return lambda out, sign, previous: (
            strongroom.build_release(recipe, out=out, sign=sign, previous=previous) and None
        )

    def publish(self, folder):
        change = self.waiting.pop(folder)
        if self.static_folder:
            shutil.copytree(folder, self.static_folder, dirs_exist_ok=True)
        else:
            try:
                self.team.publish(folder)
            except StrongroomError as error:
                assert error.code == "destination_refused" and "--previous" in error.hint, error
                self.prepare(folder, change, self.team.previous)
                return
        self.team.key = self.keys[folder]
        index = indexes.parse((folder / "index.json").read_bytes(), "")
        versions = {entry.version for entry in index.entries}
        if not self.static_folder:
            assert versions >= self.versions and index.withdrawals.keys() >= self.withdrawn
            assert self.team.published() == {each.version: each.withdrawn for each in index.entries}
        self.versions, self.withdrawn = versions, set(index.withdrawals)

    def use(self, home, action):
        user = self.users[home]
        before = strongroom.status("demo", home=home)["version"] if home.exists() else None
        if before is None:
            if self.versions - self.withdrawn:
                channel = self.random.choice(
                    [None, "beta"] if "rc" in str(self.versions) else [None]
                )
                key = self.team.first_key
                strongroom.install(
                    self.team.latest, key=key, home=home, channel=channel, bin_dir=home / "bin"
                )
                user["knows"] |= self.withdrawn
            return
        if action == "rollback":
            with suppress(StrongroomError):
                strongroom.rollback("demo", home=home)
        else:
            (result,) = strongroom.update_all(home=home)["apps"]
            if not result["ok"]:  # Only a host without a lock can be put back to an older state.
                assert self.static_folder and result["error"]["code"] == "metadata_replayed", result
                return
            user["knows"] |= self.withdrawn
        status = strongroom.status("demo", home=home)
        after = status["version"]
        assert after == before or after not in user["knows"]
        assert action == "rollback" or after not in user["left"]
        user["left"] = set(status["rolled_back_from"])
        assert before in user["left"] or action != "rollback" or not is_surely_lower(after, before)

    def step(self):
        folder = self.random.choice(self.folders)
        if self.random.random() < 0.5:
            home = self.random.choice(list(self.users))
            self.use(home, self.random.choice(["update", "update", "rollback"]))
        elif folder in self.waiting:
            self.publish(folder)
        else:
            self.prepare(folder)


@pytest.mark.parametrize(
    ("host", "seed"),
    [
        ("static", 1),
        *(
            pytest.param(host, seed, marks=pytest.mark.slow)
            for host, seed in [("static", 2), ("immutable", 4), ("gitea", 5)]
        ),
    ],
)
def test_any_order_of_changes_and_updates(host, seed, request, publisher, monkeypatch, user, serve):
    static_folder = None
    if host == "gitea":
        team = Maintainers(
            publisher, monkeypatch, request.getfixturevalue("gitea").new_repository()
        )
    else:
        team = Maintainers(publisher, monkeypatch)
    if host == "static":
        static_folder = publisher.new_folder()
        team.latest = team.previous = f"{serve(static_folder).url}/"
        team.addresses = {"updates": team.latest}
    elif host != "gitea":
        request.getfixturevalue("github").is_immutable = host == "immutable"
    world = World(team, [user.folder / name for name in "abc"], seed, static_folder)
    for _ in range(STEPS):
        world.step()
    assert len(world.versions) > 1 and any(home.exists() for home in world.users)
    # Nobody is locked out: one more release reaches every user.
    last = publisher.recipe("9.0.0", **team.addresses)

    def release(out, sign, previous):
        strongroom.build_release(last, out=out, sign=sign, previous=previous)

    folder = publisher.new_folder()
    world.prepare(folder, release, team.previous)
    world.publish(folder)
    for home in world.users:
        world.use(home, "update")
        assert strongroom.status("demo", home=home)["version"] == "9.0.0"
