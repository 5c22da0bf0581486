"""Wheels, one for each platform, packed by `wheel`."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.version import InvalidVersion, Version

from strongroom.installer.plain import tree
from strongroom.locks.index import Package
from strongroom.release.packages.job import Built, Core, Job, Unsuited, run_tool
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import trees
from strongroom.system.native import disk

TOOLS: dict[str, str] = {}
_TAGS = {
    "macos-x86_64": "macosx_10_12_x86_64",
    "macos-aarch64": "macosx_11_0_arm64",
    "windows-x86_64": "win_amd64",
    "windows-aarch64": "win_arm64",
}
_OLDEST_GLIBC = (2, 17)  # No pip that is still in use knows an older one on every processor.
_DOCUMENT = re.compile(r"(?i)(readme|changelog|changes|news|authors)(\.\w+)?|strongroom\.toml")
_STARTER = b"""import json
import os
import signal
import sys


def start(number):
    here = os.path.dirname(os.path.abspath(__file__))
    core = os.path.join(here, "core")
    with open(os.path.join(here, "commands.json")) as file:
        command = json.load(file)[number]
    for name, value in command["env"].items():
        os.environ[name] = value.replace("{runtime}", core)
    words = [word.replace("{runtime}", core) for word in command["args"]]
    line = [os.path.join(core, command["path"]), *words, *sys.argv[1:]]
    if os.name == "nt":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(line))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(line[0], line)
"""


def default_name(job: Job) -> str:
    return job.lock.name


def build(job: Job) -> list[Built]:
    try:
        version = str(Version(job.lock.version))
    except InvalidVersion:
        raise Unsuited(f"{job.lock.version} is no version by PEP 440") from None
    cores = job.native_by_machine("linux", "macos", "windows")
    if not disk.HAS_MODES and any(core.lock.suits_posix for core in cores.values()):
        raise Unsuited("a wheel that is packed on Windows loses its programs' execute bits")
    built = []
    for core in {core.lock.platform: core for core in cores.values()}.values():
        tags = [_tag(machine, core) for machine in cores if cores[machine] is core]
        with trees.scratch_folder() as scratch:
            folder = Path(scratch)
            tree.write(str(folder / "root"), _entries(job, core, version, tags))
            before = set(job.folder.iterdir())
            pack = [sys.executable, "-I", "-m", "wheel", "pack", "root", "--dest-dir"]
            run_tool([*pack, str(job.folder)], folder)
        (path,) = set(job.folder.iterdir()) - before
        built.append(Built(path, job.name, version))
    return built


def _tag(machine: str, core: Core) -> str:
    if machine in _TAGS:
        return _TAGS[machine]
    processor = machine.split("-")[1]
    if machine.endswith("-musl"):
        return f"musllinux_1_2_{processor}"
    needed = tuple(map(int, (core.lock.requires.glibc or "2.0").split(".")[:2]))
    major, minor = max(needed, _OLDEST_GLIBC)
    return f"manylinux_{major}_{minor}_{processor}"


def _entries(job: Job, core: Core, version: str, tags: list[str]) -> Iterator[Entry]:
    module = re.sub(r"[-_.]+", "_", job.name).lower()
    info, data = f"{module}-{version}.dist-info", f"{module}-{version}.data"
    licenses = core.licenses()
    own = {f"{info}/licenses/{name}": content for name, content in licenses.items()}
    own[f"{info}/METADATA"] = _metadata(job, version, list(licenses))
    wheel = ["Wheel-Version: 1.0", "Generator: strongroom", "Root-Is-Purelib: false"]
    own[f"{info}/WHEEL"] = _lines([*wheel, *(f"Tag: py3-none-{tag}" for tag in tags)])
    if places := _places_without_python(core, info, data):
        for entry in core.without_links():
            if entry.name in places:
                yield entry._replace(name=places[entry.name])
    else:
        package, commands = f"_{module}_core", core.commands()
        yield from (
            each._replace(name=f"{package}/core/{each.name}") for each in core.without_links()
        )
        starters = [f"def start_{number}(): start({number})" for number in range(len(commands))]
        own[f"{package}/__init__.py"] = _STARTER + b"\n\n" + _lines(starters)
        own[f"{package}/commands.json"] = json.dumps(list(commands.values())).encode()
        scripts = [f"{name} = {package}:start_{number}" for number, name in enumerate(commands)]
        own[f"{info}/entry_points.txt"] = _lines(["[console_scripts]", *scripts])
    yield from (Entry(name, "file", len(content), [content]) for name, content in own.items())


def _places_without_python(core: Core, info: str, data: str) -> dict[str, str] | None:
    """Place a core's programs among the scripts, so that they start without Python.

    Return None if the core has other files, which a program might look for beside itself.
    """
    lock = core.lock
    if lock.links or not all(tree.starts_by_its_path(lock, name) for name in lock.command_names):
        return None
    places = {
        each.path: f"{data}/scripts/{each.path.rpartition('/')[2]}" for each in lock.all_programs
    }
    places |= {member: f"{data}/data/{place}" for place, member in tree.help_places(lock).items()}
    for item in lock.evidence:
        if item.kind == "sbom":
            places[item.path] = f"{info}/sboms/{item.path.rpartition('/')[2]}"
    known = {*places, *(item.path for item in lock.evidence)}
    for name in (each.name for each in core.entries() if each.type == "file"):
        if name not in known and not _DOCUMENT.fullmatch(tree.below(core.top, name)):
            return None
        if name not in known:
            places[name] = f"{data}/data/share/doc/{lock.name}/{tree.below(core.top, name)}"
    return {tree.below(core.top, name): place for name, place in places.items()}


def _metadata(job: Job, version: str, licenses: list[str]) -> bytes:
    lines = ["Metadata-Version: 2.4", f"Name: {job.name}", f"Version: {version}"]
    lines.append(f"Summary: {job.summary[:512]}")
    if job.homepage:
        lines.append(f"Project-URL: Homepage, {job.homepage}")
    if license_name := job.settings.license:
        try:
            lines.append(f"License-Expression: {canonicalize_license_expression(license_name)}")
        except InvalidLicenseExpression:
            lines.append(f"License: {' '.join(license_name.split())}")
    return _lines([*lines, *(f"License-File: {name}" for name in licenses)])


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def upload_commands(packages: Sequence[Package], site: Path, _channel: str) -> list[str]:
    return [shlex.join(["twine", "upload", *(str(site / each.path) for each in packages)])]


def how_to_take_back(packages: Sequence[Package], _reason: str) -> list[str]:
    return [f"yank {packages[0].name} {packages[0].version} in the project's settings on PyPI"]
