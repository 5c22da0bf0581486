"""From the install command to a working `uv` at 100 Mbit/s, against `curl | tar xz` of it."""

import os
import shutil
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, paired, report, seconds
from network import Network, Site

import strongroom
from strongroom.system.filesystem import trees

RECIPE = """\
name = "uv"
version = "1"
url = "{url}/{{archive}}"
platforms.linux-x86_64 = {{ from = "{program}", python = "{python}" }}
profile = {{ args = ["--version"], expect = ["uv *"] }}
"""
TOOLS = "sh curl uname getconf mktemp chmod rm wc head tail grep sha256sum tar gzip"


def path_with(folder: Path, python: str | None) -> str:
    folder.mkdir()
    for name in TOOLS.split():
        (folder / name).symlink_to(shutil.which(name) or name)
    if python:
        (folder / "python3").symlink_to(python)
    return str(folder)


def main(folder: Path) -> None:
    web, home = folder / "web", folder / "home"
    site = Site(web)
    site.network = Network(mbit_shared=100)
    url = site.url
    python = BIN.parents[1] / "python"
    (folder / "strongroom.toml").write_text(
        RECIPE.format(url=url, program=BIN / "uv", python=python)
    )
    key = strongroom.keygen(out=folder / "key")["secret_key"]
    (core,) = strongroom.build_release(folder, out=web, sign=key)["cores"]
    with tarfile.open(web / "uv.tar.gz", "w:gz", compresslevel=6) as tarball:
        tarball.add(BIN / "uv", "uv")

    def from_nothing(script: str, path: str) -> float:
        trees.remove(str(home))
        home.mkdir()
        os.sync()
        return seconds(["/bin/sh", "-ec", script], {"HOME": str(home), "PATH": path})

    ours = f"curl -fsSL {url}/install.sh | sh; ~/.local/bin/uv --version"
    theirs = f"curl -fsSL {url}/uv.tar.gz | tar xz -C ~; ~/uv --version"
    for work, path, target in (
        ("with a Python", path_with(folder / "with", os.path.realpath(sys.executable)), 2.5),
        ("without one", path_with(folder / "without", None), 3.5),
    ):
        contenders = {"ours": ours, "curl | tar xz": theirs}
        times = paired(
            9, {name: partial(from_nothing, each, path) for name, each in contenders.items()}
        )
        report(f"The one line, {work}", times, "curl | tar xz", target)
    print(
        f"The bundled Python: {os.path.getsize(core['pythons'][0]) / 1e6:.1f} MB; the target is 10"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
