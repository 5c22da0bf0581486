"""Cold installs against DotSlash and `unzip`."""

import hashlib
import json
import os
import shutil
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, Command, paired, peak_mib, report, seconds
from network import Network, Site

import strongroom
from strongroom.system.filesystem import trees

RECIPE = """\
name = "uv"
version = "1"
url = "{url}/{{archive}}"
platforms.linux-x86_64 = {{ from = "src", executable = "uv" }}
profile = {{ args = ["--version"], expect = ["{says} *"] }}
"""


TOP = "uv-1-linux-x86_64"


def pack(folder: Path, url: str, says: str = "uv") -> tuple[Path, str]:
    """Return the core and its lock."""
    (folder / "strongroom.toml").write_text(RECIPE.format(url=url, says=says))
    (core,) = strongroom.pack(folder, out=folder / "web/dist")["cores"]
    return Path(core["archive"]), core["lock"]


def pin_tarball(folder: Path, url: str) -> tuple[Path, str]:
    """Pin an ordinary tarball. Its profile makes the install run it once, as DotSlash does."""
    archive = folder / "web/dist/uv.tar.gz"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz", compresslevel=6) as tarball:
        tarball.add(folder / "src", TOP)
    lock = archive.with_name("uv.toml")
    address = f"{url}/{archive.name}"
    strongroom.lock(archive, name="uv", version="1", executable=f"{TOP}/uv", url=address, out=lock)
    with lock.open("a") as text:
        text.write('[profile]\nargs = ["--version"]\nexpect = ["uv *"]\n')
    return archive, str(lock)


class Release:
    """One core on a loopback server, with our lock, a DotSlash file and a home to install in."""

    def __init__(
        self,
        folder: Path,
        program: Path = BIN / "uv",
        copies: int = 1,
        small_files: int = 0,
        kind: str = "zip",
    ) -> None:
        self.home = folder / "home"
        source = folder / "src"
        source.mkdir(parents=True)
        for number in range(copies):
            shutil.copy(program, source / f"uv{number or ''}")
        text = Path(os.__file__).read_bytes()
        for number in range(small_files):
            (source / str(number // 100)).mkdir(exist_ok=True)
            piece = text[number : number + 500 + number % 3000]
            (source / f"{number // 100}/{number}.py").write_bytes(piece)
        self.site = Site(folder / "web/dist")
        url = self.site.url
        says = "ripgrep" if program.name == "rg" else program.name
        self.archive, lock = pack(folder, url, says) if kind == "zip" else pin_tarball(folder, url)
        entry = {
            "size": self.archive.stat().st_size,
            "hash": "sha256",
            "digest": hashlib.sha256(self.archive.read_bytes()).hexdigest(),
            "format": kind,
            "path": f"{TOP}/uv",
            "providers": [{"url": f"{url}/{self.archive.name}"}],
        }
        manifest = json.dumps({"name": "uv", "platforms": {"linux-x86_64": entry}})
        (folder / "uv.dotslash").write_text(f"#!/usr/bin/env dotslash\n{manifest}")
        self.install: Command = [BIN / "strongroom", "install", shutil.copy(lock, folder)]
        self.dotslash: Command = [BIN / "dotslash", folder / "uv.dotslash", "--version"]
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "DOTSLASH_CACHE": str(self.home / "dotslash"),
        }

    def from_nothing(self, command: Command) -> float:
        """Time the command in an empty home."""
        trees.remove(str(self.home))
        self.home.mkdir()
        os.sync()
        return seconds(command, self.environment)

    def cold(self, work: str, peer: str, theirs: Command, rounds: int, target: float) -> None:
        commands = {"ours": self.install, peer: theirs}
        contenders = {name: partial(self.from_nothing, each) for name, each in commands.items()}
        report(f"Cold install, {work}", paired(rounds, contenders), peer, target)
        trees.remove(str(self.home))
        print(f"  peak memory: {peak_mib(self.install, self.environment):.0f} MiB")


def main(folder: Path) -> None:
    one = Release(folder / "one")
    one.cold("40 MB", "DotSlash", one.dotslash, 21, 1.3)
    one.site.network = Network(mbit_shared=100)
    one.cold("40 MB on one link of 100 Mbit/s", "DotSlash", one.dotslash, 7, 1.1)
    # A new connection and its request take two round trips of 80 ms.
    one.site.network = Network(delay=0.16, mbit_each=25)
    one.cold("40 MB at 25 Mbit/s for each connection", "DotSlash", one.dotslash, 5, 0.5)
    tarball = Release(folder / "tarball", kind="tar.gz")
    tarball.cold("40 MB as a pinned .tar.gz", "DotSlash", tarball.dotslash, 21, 1.5)

    many = Release(folder / "many", small_files=20_000)
    unzip: Command = ["sh", "-c", 'unzip -q "$0" -d "$HOME" && sync', many.archive]
    many.cold("20,000 files", "unzip and sync", unzip, 5, 1.5)

    large = Release(folder / "large", copies=10)
    large.cold("400 MB", "DotSlash", large.dotslash, 5, 0.9)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
