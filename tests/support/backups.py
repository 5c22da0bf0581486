"""What the tests of `backup` and `restore` share."""

import os
import random

import strongroom
from support.machine import ROOT

LEDGER = {
    "files": {"bin/demo": (ROOT / "tests/support/ledger.py").read_text()},
    "target": {"interpreter": "python"},
    "profile": None,
}


def backed_up_store(publisher, user):
    """Install the demo app, back it up, then change its store. Return the backup's path."""
    strongroom.install(publisher.release())
    (user.data / "note").write_text("saved")
    (user.custody / "key").write_text("key")
    strongroom.backup("demo", destination=user.folder / "saved.zip")
    (user.data / "note").write_text("later")
    return user.folder / "saved.zip"


def fill_with_oddities(data):
    for name in [
        "a\nb",
        "back\\slash",
        "CON",
        "dot.",
        "Case",
        "case",
        "é",
        "e\u0301",
        "\udcff\udcfe",
        "-rf",
        "x" * 255,
        "manifest.json",
    ]:
        (data / name).write_text(ascii(name))
    (data / "large").write_bytes(random.Random(0).randbytes(1_500_000) + bytes(1_500_000))
    for number in range(200):  # enough for several threads
        (data / f"small{number}").write_text(str(number))
    (data / "empty/inner").mkdir(parents=True)
    (data / "frozen").mkdir()
    (data / "frozen/file").touch(0o444)
    (data / "frozen").chmod(0o555)
    (data / "dot.").chmod(0o2751)
    (data / "outside").symlink_to(data.parents[6])
    (data / "dangling").symlink_to("no\udcffwhere")
    os.link(data / "Case", data / "twin")
    os.mkfifo(data / "fifo")


class Meddler(strongroom.Reporter):
    """Does something at the moment that the copying starts."""

    def __init__(self, act):
        super().__init__()
        self._act = act

    def progress(self, label, total):
        self._act()
        return super().progress(label, total)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
