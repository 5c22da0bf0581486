"""Cold install against DotSlash, launch against a bare `exec`, and peak memory."""

import json
import os
import shutil
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import BIN, paired, peak_mib, report, seconds

import strongroom
from strongroom.system import handover, trees

RECIPE = """\
name = "uv"
version = "1"
url = "{url}/{{archive}}"
platforms.linux-x86_64 = {{ from = "src", executable = "uv" }}
profile = {{ args = ["--version"], expect = ["uv *"] }}
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def publish(folder: Path, copies: int) -> tuple[Path, Path]:
    """Serve one core with that many copies of uv. Return our lock and a DotSlash file for it."""
    (folder / "src").mkdir(parents=True)
    for number in range(copies):
        shutil.copy(BIN / "uv", folder / "src" / f"uv{number or ''}")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(QuietHandler, directory=str(folder / "web/dist"))
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    (folder / "strongroom.toml").write_text(RECIPE.format(url=url))
    (core,) = strongroom.pack(folder, out=folder / "web/dist")["cores"]
    archive = Path(core["archive"])
    entry = {
        "size": core["size"],
        "hash": "sha256",
        "digest": core["sha256"],
        "format": "zip",
        "path": f"{archive.stem}/uv",
        "providers": [{"url": f"{url}/{archive.name}"}],
    }
    manifest = json.dumps({"name": "uv", "platforms": {"linux-x86_64": entry}})
    (folder / "uv.dotslash").write_text(f"#!/usr/bin/env dotslash\n{manifest}")
    return Path(shutil.copy(core["lock"], folder)), folder / "uv.dotslash"


def cold_install(folder: Path, copies: int, rounds: int) -> None:
    lock, manifest = publish(folder, copies)
    home = folder / "home"
    environment = {"PATH": os.defpath, "HOME": str(home), "DOTSLASH_CACHE": str(home / "dotslash")}
    ours: list[str | Path] = [BIN / "strongroom", "install", lock]

    def from_nothing(command: list[str | Path]) -> float:
        trees.remove(str(home))
        home.mkdir()
        os.sync()
        return seconds(command, environment)

    theirs: list[str | Path] = [BIN / "dotslash", manifest, "--version"]
    times = paired(
        rounds, {"ours": partial(from_nothing, ours), "DotSlash": partial(from_nothing, theirs)}
    )
    report(f"Cold install, {40 * copies} MB", times, "DotSlash")
    trees.remove(str(home))
    print(f"  peak memory: {peak_mib(ours, environment):.0f} MiB")


def launch(folder: Path) -> None:
    command = folder / "home/.local/bin/uv"
    executable = strongroom.status("uv", home=folder / "home/.local/share/strongroom")["executable"]
    python, only_exec = (
        handover.python_for_launching(),
        "import os, sys; os.execv(sys.argv[1], sys.argv[1:])",
    )
    contenders: dict[str, list[str | Path]] = {
        "ours": [command],
        "python -c exec": [python, "-c", only_exec, executable],
        "python -I -S -c exec": [python, "-I", "-S", "-c", only_exec, executable],
    }
    times = paired(
        200, {name: partial(seconds, [*start, "--version"]) for name, start in contenders.items()}
    )
    for peer in list(contenders)[1:]:
        report("Launch", times, peer, as_difference=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cold_install(Path(scratch, "small"), copies=1, rounds=21)
        launch(Path(scratch, "small"))
        if "--quick" not in sys.argv:
            cold_install(Path(scratch, "large"), copies=10, rounds=7)


if __name__ == "__main__":
    main()
