"""A snapshot, and a second backup to a repository, against restic. 1% of the files change."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from backup import fill
from measure import BIN, Command, Times, paired, peak_mib, report, seconds

import strongroom
from strongroom.installer.data import snapshots
from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App
from strongroom.system.filesystem import trees

RECIPE = 'name = "demo"\nversion = "{}"\nplatforms.any = {{ from = "demo" }}\n'
ROUNDS = 7


class Data:
    """An app with real files, which are changed between the runs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._versions = count(1)
        (folder / "demo").write_text("#!/bin/sh\n")
        self.path = Path(str(strongroom.install(self.next_release())["data_dir"]))
        self.app = App(str(folder / "home"), "demo")
        fill(self.path / "0")
        self._files = sorted(path for path in self.path.rglob("*") if path.is_file())
        self._chance = random.Random(0)

    def next_release(self) -> Path:
        (self._folder / "strongroom.toml").write_text(RECIPE.format(next(self._versions)))
        strongroom.pack(self._folder / "strongroom.toml", out=self._folder / "site")
        return self._folder / "site"

    def change(self) -> int:
        """Append to one file in a hundred. Return the size of those files."""
        chosen = self._chance.sample(self._files, len(self._files) // 100)
        for path in chosen:
            with path.open("ab") as file:
                file.write(self._chance.randbytes(100))
        os.sync()
        return sum(path.stat().st_size for path in chosen)

    def snapshot(self) -> float:
        state = states.require(self.app)
        start = time.perf_counter()
        snapshots.take(self.app, state, state.active.lock, strongroom.Reporter())
        return time.perf_counter() - start


def on_disk(folder: str) -> int:
    return int(subprocess.check_output(["du", "--summarize", "--block-size=1", folder]).split()[0])


def main(folder: Path) -> None:
    os.environ.update(HOME=str(folder), STRONGROOM_HOME=str(folder / "home"), RESTIC_PASSWORD="x")
    data = Data(folder)
    theirs: Command = ["restic", "--repo", folder / "theirs", "backup", "--quiet", data.path]
    ours: Command = [BIN / "strongroom", "backup", "demo", "--repository", folder / "ours"]
    seconds(["restic", "--repo", folder / "theirs", "init"])
    seconds(theirs)
    time.sleep(2)  # A snapshot compares a file that is younger than this by its content.
    print(f"The first snapshot: {data.snapshot():.1f} s")

    changed = []

    def against_restic(contender: Callable[[], float]) -> Times:
        contenders = {"ours": contender, "restic": lambda: seconds(theirs)}
        return paired(ROUNDS, contenders, before_each=lambda: changed.append(data.change()))

    before = on_disk(data.app.recovery)
    times = against_restic(data.snapshot)
    report("A snapshot", times, "restic", 0.3)
    extra = (on_disk(data.app.recovery) - before - sum(changed)) / len(changed)
    print(f"  on disk: the changed files, and {extra / trees.size_of(str(data.path)):.1%} more")

    seconds(ours)
    sizes = [trees.size_of(str(folder / name)) for name in ("ours", "theirs")]
    times = against_restic(lambda: seconds(ours))
    report("A second backup to a repository", times, "restic", 1.5)
    added = [
        trees.size_of(str(folder / name)) - size
        for name, size in zip(("ours", "theirs"), sizes, strict=True)
    ]
    print(f"  bytes: {added[0] / added[1]:.2f}x those of restic")

    for label in ("as it is", "at ten times the size")[: 1 + ("--large" in sys.argv)]:
        if label != "as it is":
            for number in range(1, 10):
                shutil.copytree(data.path / "0", data.path / str(number))
            time.sleep(2)
            data.snapshot()
        update: Command = [BIN / "strongroom", "install", data.next_release()]
        print(f"Peak memory of an update, {label}: {peak_mib(update):.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
