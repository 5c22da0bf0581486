"""Each command of an installed app, through the command, the embedded installer and the API.

The small app is one program with one note. The large one adds Python's standard library, both to
its core and to its data.
"""

import os
import shutil
import statistics
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import BIN, paired, seconds
from network import Site

import strongroom

RECIPE = """\
name = "demo"
version = "{version}"
url = "{url}/{{archive}}"
updates = "{url}/"
platforms.linux-x86_64 = {{ from = "src", executable = "demo" }}
profile = {{ args = ["--version"] }}
"""


def copy_library(target: Path) -> None:
    left_out = shutil.ignore_patterns("__pycache__", "*.pem", "site-packages", "config-*")
    shutil.copytree(sysconfig.get_path("stdlib"), target, ignore=left_out)


def install_and_update(folder: Path, *, is_large: bool) -> None:
    """Install a signed app by its script, fill its store, and update it once."""
    (folder / "src").mkdir(parents=True)
    shutil.copy(shutil.which("rg") or "rg", folder / "src/demo")
    if is_large:
        copy_library(folder / "src/lib")
    site = Site(folder / "site")
    key = strongroom.keygen(out=folder / "key")["secret_key"]
    for version in ("1.0", "1.1"):
        (folder / "strongroom.toml").write_text(RECIPE.format(version=version, url=site.url))
        strongroom.build_release(folder, out=site.folder, sign=key)
        seconds(["sh", site.folder / "install.sh", "--quiet"])
    data = Path(str(strongroom.status("demo")["data_dir"]))
    (data / "note").write_text("a note")
    if is_large:
        copy_library(data / "lib")


def within_this_process(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_commands(folder: Path, size: str) -> None:
    saved, new = folder / "saved.zip", folder / "new.zip"
    strongroom.backup("demo", destination=saved)
    features: dict[str, tuple[list[str | Path], Callable[[], object]]] = {
        "status": ([], partial(strongroom.status, "demo")),
        "verify": ([], partial(strongroom.verify, "demo")),
        "update": ([], partial(strongroom.update, "demo")),
        "doctor": ([], partial(strongroom.doctor, "demo")),
        "sbom": ([], partial(strongroom.sbom_of, "demo")),
        "backup": (["--destination", new], partial(strongroom.backup, "demo", destination=new)),
        "restore": (["--backup", saved], partial(strongroom.restore, "demo", backup=saved)),
        "rollback": ([], partial(strongroom.rollback, "demo")),
    }

    def afresh(timed: Callable[[], float]) -> float:
        new.unlink(missing_ok=True)
        return timed()

    embedded = Path.home() / ".local/bin/strongroom"
    for name, (options, call) in features.items():
        ways = {
            "command": partial(seconds, [BIN / "strongroom", name, "demo", *options]),
            "embedded": partial(seconds, [embedded, name, "demo", *options]),
            "API": partial(within_this_process, call),
        }
        times = paired(5, {way: partial(afresh, timed) for way, timed in ways.items()})
        medians = (f"{way} {1000 * statistics.median(each):.0f} ms" for way, each in times.items())
        print(f"{name}, {size}: {'; '.join(medians)}", flush=True)


def main(folder: Path) -> None:
    os.environ["STRONGROOM_PYTHON"] = os.path.realpath(sys.executable)
    path = os.environ["PATH"]
    for size in ("small", "large"):
        home = folder / size / "home"
        home.mkdir(parents=True)
        os.environ["HOME"] = str(home)
        os.environ["PATH"] = f"{home}/.local/bin:{path}"
        install_and_update(folder / size / "publisher", is_large=size == "large")
        time_commands(folder / size, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
