"""`tools sync` of ten real programs against mise, with nothing to do, and a large tool's launch."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, hyperfine, paired, report, seconds
from network import Network, Site

PROGRAMS = ("actionlint", "bat", "fd", "fzf", "hyperfine", "just", "restic", "rg", "shfmt", "yq")
_FOR_MISE = '[tools."http:{name}"]\nversion = "1.0"\nurl = "{url}"\nchecksum = "sha256:{sha256}"\n'


def publish(folder: Path, url: str, environment: dict[str, str]) -> int:
    """Pin each program in both tools' files, and return the size of the archives."""
    for_mise = []
    for name in PROGRAMS:
        archive = folder / f"site/{name}-1.0-linux-amd64.tar.gz"
        with tarfile.open(archive, "w:gz", compresslevel=6, dereference=True) as writer:
            writer.add(shutil.which(name) or name, name)
        sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
        for_mise.append(_FOR_MISE.format(name=name, url=f"{url}/{archive.name}", sha256=sha256))
        source = f"{url}/{name}-{{version}}-linux-amd64.tar.gz@1.0"
        command: list[str | Path] = [BIN / "strongroom", "tools", "add", source]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    Path("mise.toml").write_text("\n".join(for_mise))
    return sum(path.stat().st_size for path in (folder / "site").iterdir())


def main(folder: Path) -> None:
    for name in ("site", "project"):
        (folder / name).mkdir()
    os.chdir(folder / "project")
    site = Site(folder / "site")
    url = site.url
    home = folder / "home"
    # With that proxy, which refuses, mise cannot spend time on any other host.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "HTTPS_PROXY": url}
    environment |= {"MISE_TRUSTED_CONFIG_PATHS": str(folder), "MISE_QUIET": "1", "CI": "1"}
    size = publish(folder, url, environment)
    sync: list[str | Path] = [BIN / "strongroom", "tools", "sync"]

    def cold(command: list[str | Path]) -> float:
        for path in (home, Path(".strongroom")):
            shutil.rmtree(path, ignore_errors=True)
        home.mkdir()
        os.sync()
        return seconds(command, environment)

    site.network = Network(delay=0.05)
    times = paired(15, {"ours": partial(cold, sync), "mise": partial(cold, ["mise", "install"])})
    report(f"A cold sync of ten tools, {size / 1e6:.0f} MB, at 50 ms", times, "mise", 1.0)
    cold(sync)
    contenders: dict[str, list[str | Path]] = {
        "ours": sync,
        "a bare Python": [sys.executable, "-c", "pass"],
    }
    times = paired(
        60, {name: partial(seconds, command, environment) for name, command in contenders.items()}
    )
    report("A sync with nothing to do", times, "a bare Python", 3.0)
    launch_of_a_large_tool(folder, url, environment)


def launch_of_a_large_tool(folder: Path, url: str, environment: dict[str, str]) -> None:
    """It has as many files as Go's toolchain."""
    (folder / "large").mkdir()
    os.chdir(folder / "large")
    archive = folder / "site/large-1.0-linux-amd64.tar.gz"
    with tarfile.open(archive, "w:gz", dereference=True) as writer:
        writer.add(shutil.which("rg") or "rg", "large/bin/large")
        for number in range(15_000):
            writer.addfile(tarfile.TarInfo(f"large/src/{number // 12}/{number}.txt"))
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    pin = _FOR_MISE.format(name="large", url=f"{url}/{archive.name}", sha256=sha256)
    Path("mise.toml").write_text(pin)
    source = f"{url}/large-{{version}}-linux-amd64.tar.gz@1.0"
    seconds([BIN / "strongroom", "tools", "add", source], environment)
    seconds(["mise", "install"], environment)
    commands = {
        "ours": Path(".strongroom/bin/large").absolute(),
        "mise's shim": Path(environment["HOME"], ".local/share/mise/shims/large"),
    }
    contenders = {
        name: partial(hyperfine, [path, "--version"], environment, 5)
        for name, path in commands.items()
    }
    report("Launch of a tool with 15,000 files", paired(9, contenders), "mise's shim", 1.0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
