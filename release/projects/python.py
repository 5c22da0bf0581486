"""Install a Python project for any target, with uv. Strongroom resolves nothing itself."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from strongroom.locks import platforms
from strongroom.release import extras
from strongroom.release.projects import lockfiles, tools
from strongroom.release.projects.tools import ToolFailed
from strongroom.release.recipes.targets import Target
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.native import programs

# The oldest glibc for which the common compiled packages still make wheels.
_USUAL_GLIBC = "2.28"
_TRIPLES = {
    "linux": "{processor}-manylinux_{glibc}",
    "macos": "{processor}-apple-darwin",
    "windows": "{processor}-pc-windows-msvc",
}
_HOW_TO_EXPORT = {
    "pdm.lock": "pdm export --prod --format pylock --output pylock.toml",
    "Pipfile.lock": "pipenv requirements --hash > requirements.txt",
}
# These would let uv pass over a lockfile's hashes or its age, or install elsewhere.
_OVERRIDDEN = {
    **dict.fromkeys(("UV_FROZEN", "UV_NO_VERIFY_HASHES", "UV_COMPILE_BYTECODE"), "0"),
    **dict.fromkeys(("UV_NO_INSTALLER_METADATA", "UV_NO_PROGRESS", "NO_COLOR"), "1"),
    "UV_PYTHON_DOWNLOADS": "never",
}


class Prepared(NamedTuple):
    """What all targets share."""

    folder: Path
    python: str  # The one that uv runs here.
    wheel: Path  # The project's own.
    lockfile: Path | None
    pins: Path | None  # The lockfile in a form that uv installs from.


def prepare(folder: Path, python: str, scratch: Path) -> Prepared:
    """Check and export the lockfile, and build the project's own wheel."""
    if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
        message = f"{folder} has no pyproject.toml."
        raise StrongroomError("invalid_recipe", message, hint="Correct `project` in the recipe.")
    lockfile = lockfiles.for_python(folder)
    pins = _exported(lockfile, folder, python, scratch) if lockfile else None
    try:
        _uv(folder, "build", "--wheel", "--python", python, "--out-dir", scratch / "own", ".")
    except ToolFailed as failure:
        hint = "Run `uv build --wheel` there to see why."
        raise failure.as_error(f"The project in {folder} could not be built.", hint) from None
    (wheel,) = scratch.glob("own/*.whl")
    return Prepared(folder, python, wheel, lockfile, pins)


def _exported(lockfile: Path, folder: Path, python: str, scratch: Path) -> Path:
    if command := _HOW_TO_EXPORT.get(lockfile.name):
        message = f"Strongroom cannot install from {lockfile}."
        raise StrongroomError("build_failed", message, hint=f"Export it first: {command}")
    try:
        if lockfile.name == "uv.lock":
            hint = "Run `uv lock`, and test the result."
            options = [
                "--no-default-groups",
                "--no-editable",
                "--no-emit-project",
                "--python",
                python,
            ]
            output = scratch / "pylock.toml"
            _uv(folder, "export", "--locked", "--format", "pylock.toml", *options, "-o", output)
            return output
        if lockfile.name == "poetry.lock":
            hint = (
                "If it is outdated, run `poetry lock`, and test the result. Exporting it needs "
                "Poetry on PATH, with its plugin: `pipx install poetry && pipx inject poetry "
                "poetry-plugin-export`."
            )
            output = scratch / "requirements.txt"
            # It refuses a lockfile that does not fit pyproject.toml.
            tools.run(["poetry", "export", "--only", "main", "--output", output], folder)
            return output
    except ToolFailed as failure:
        message = f"{lockfile} is outdated, or cannot be exported."
        raise failure.as_error(message, hint) from None
    return lockfile


def install(prepared: Prepared, target: Target, glibc: str | None, folder: Path) -> None:
    """Install the project and its dependencies for a target, into an empty folder."""
    options = ["--python", prepared.python, "--target", str(folder), *_for_target(target, glibc)]

    def pip_install(*arguments: str | Path) -> None:
        _uv(prepared.folder, "pip", "install", *options, *arguments, variables=target.build_env)

    wanted = ["--no-deps", "-r", prepared.pins] if prepared.pins else [prepared.wheel]
    failures = []
    for only_wheels in _ways_to_try(prepared.pins, target):
        try:
            pip_install(*(f"--only-binary={name}" for name in only_wheels), *wanted)
            if prepared.pins:
                pip_install("--no-deps", prepared.wheel)
            (folder / ".lock").unlink(missing_ok=True)
            return
        except ToolFailed as failure:
            failures.append(failure)
    source = f" from {prepared.lockfile.name}" if prepared.lockfile else ""
    hint = "Fix what uv reports."
    if not _is_here(target):
        hint = "A package may have no wheel for that platform. "
        hint += tools.how_to_pack_there(target.platform)
    message = f"The packages{source} could not be installed for {target.platform}."
    raise failures[-1 if _is_here(target) else 0].as_error(message, hint)


def _ways_to_try(pins: Path | None, target: Target) -> list[list[str]]:
    """List, for each attempt, the packages that must not be built from their source.

    What has wheels for other platforms is compiled, and a build here would not suit the target.
    What has none at all is most often pure Python.
    """
    if pins is None or pins.suffix != ".toml":
        return [[":all:"], []]
    packages = lockfiles.packages_in(pins)
    return [[] if _is_here(target) else [each["name"] for each in packages if each.get("wheels")]]


def _is_here(target: Target) -> bool:
    return target.platform in (platforms.runnable_on(machine.this_machine())[0], platforms.ANY)


def _for_target(target: Target, glibc: str | None) -> list[str]:
    """Return the options by which uv evaluates markers and picks wheels for the target."""
    options = ["--python-version", target.python_version] if target.python_version else []
    if target.platform == platforms.ANY or (_is_here(target) and not target.python_version):
        return options
    system, processor, *libc = target.platform.split("-")
    triple = "{processor}-unknown-linux-musl" if libc else _TRIPLES[system]
    glibc = re.sub(r"(\d+)\.(\d+).*", r"\1_\2", glibc or _USUAL_GLIBC)
    return [*options, "--python-platform", triple.format(processor=processor, glibc=glibc)]


def _uv(folder: Path, *arguments: str | Path, variables: Mapping[str, str] = {}) -> None:
    if find_spec("uv"):
        import uv

        program: str | None = uv.find_uv_bin()
    else:
        program = programs.find("uv")
    if program is None:
        raise extras.missing("python", "A Python `project` needs uv")
    tools.run([program, "--quiet", *arguments], folder, {**variables, **_OVERRIDDEN})
