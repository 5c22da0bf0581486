"""Five platforms from one machine: Python against PyInstaller, and Go against GoReleaser."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, Command, hyperfine, paired, report, seconds

PYTHON_PROJECT = {
    "pyproject.toml": """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "tally"
version = "1.0.0"
description = "Adds numbers"
requires-python = ">=3.11"
dependencies = ["click", "numpy"]
scripts = { tally = "tally:main" }
""",
    "tally.py": """\
import click, numpy

@click.command()
@click.version_option("1.0.0")
def main():
    print(numpy.arange(10).sum())

if __name__ == "__main__":
    main()
""",
    # Both sides get this version of Python.
    ".python-version": f"3.{sys.version_info.minor}\n",
}
GO_PROJECT = {
    "go.mod": "module example.test/serve\n\ngo 1.19\n",
    "main.go": """\
package main

import ("encoding/json"; "flag"; "net/http"; "os")

func main() {
    if flag.Parse(); flag.NArg() > 0 {
        http.ListenAndServe(flag.Arg(0), http.FileServer(http.Dir(".")))
    }
    json.NewEncoder(os.Stdout).Encode("nothing to serve")
}
""",
    ".gitignore": "dist\nours\n",
    ".goreleaser.yaml": """\
version: 2
builds:
  - env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [""]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
""",
}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


def enter(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir()
    os.chdir(folder)
    for name, text in files.items():
        Path(name).write_text(text)


def timed(command: Command, *outputs: str) -> float:
    for output in outputs:
        shutil.rmtree(output, ignore_errors=True)
    return seconds(["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *command])


def python(folder: Path) -> None:
    enter(folder / "tally", PYTHON_PROJECT)
    run(BIN / "uv", "lock", "--python", sys.executable)
    run(BIN / "uv", "sync", "--python", sys.executable)
    run(BIN / "uv", "pip", "install", "--python", ".venv/bin/python", "pyinstaller")
    run(BIN / "strongroom", "init")
    pyinstaller = [".venv/bin/pyinstaller", "--noconfirm", "tally.py"]
    contenders = {
        "ours": partial(timed, [BIN / "strongroom", "pack", "--out", "ours"], "ours"),
        "PyInstaller, anew": partial(timed, pyinstaller, "build", "dist"),
        "PyInstaller, one file again": partial(
            timed, [*pyinstaller, "--onefile", "--distpath=one", "--workpath=work"]
        ),
    }
    times = paired(5, contenders)
    work = "pack five targets of a Python application with numpy"
    report(work, times, "PyInstaller, anew", 1.0)
    report(work, times, "PyInstaller, one file again")

    environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
    subprocess.run([BIN / "strongroom", "install", "--quiet", "ours"], env=environment, check=True)
    commands = {
        "ours": folder / ".local/bin/tally",
        "PyInstaller's folder": Path("dist/tally/tally").resolve(),
        "PyInstaller's one file": Path("one/tally").resolve(),
    }
    times = paired(
        9, {name: partial(hyperfine, [path], environment, 3) for name, path in commands.items()}
    )
    report("start it", times, "PyInstaller's folder", 1.0)
    report("start it", times, "PyInstaller's one file", 0.3)


def go(folder: Path) -> None:
    enter(folder / "serve", GO_PROJECT)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.test"]
    run(*git, "init")
    run(*git, "remote", "add", "origin", "https://example.test/acme/serve.git")
    run(BIN / "strongroom", "init")
    for step in (["add", "."], ["commit", "-m", "First"], ["tag", "v1.0.0"]):
        run(*git, *step)
    contenders = {
        "ours": partial(timed, [BIN / "strongroom", "pack", "--out", "ours"], "ours"),
        "GoReleaser's snapshot": partial(timed, ["goreleaser", "release", "--snapshot"], "dist"),
    }
    report("pack five targets of a Go program", paired(7, contenders), "GoReleaser's snapshot", 1.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        go(Path(scratch))
        python(Path(scratch))
