"""A Python project with a pyproject.toml."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from strongroom.locks import platforms, versions
from strongroom.locks.table import Table
from strongroom.release.init import profiles, project
from strongroom.release.init.profiles import Probe, Sign
from strongroom.release.init.project import Project, Target
from strongroom.release.projects import lockfiles
from strongroom.release.recipes import version_sources
from strongroom.system.errors import StrongroomError

_USUAL_PYTHONS = ("3.13", "3.12", "3.14", "3.11", "3.10")
_COMPILES = (
    "The project's own code is compiled, so the recipe is for one platform. Pack each other on its "
    "own machine."
)
_NO_LOCKFILE = (
    "There is no lockfile, so each release takes the newest dependencies, which you may not have "
    "tested. Write one with `uv lock`."
)
_CLICK = Sign(r"\bversion_option\(", "it uses click's version_option")
_OWN_VERSION = re.compile(r"\bversion_option\(\)|importlib[._]metadata|importlib import metadata")
_COMPILERS = re.compile(r"(?i)maturin|scikit.build|meson|cython|pybind|nanobind|cffi|rust|mypyc")


def recognise(folder: Path) -> Project | None:
    table = version_sources.read_toml(folder / "pyproject.toml")
    about, poetry = table.table("project"), table.table("tool").table("poetry")
    scripts = _scripts(about.table("scripts")) | _scripts(about.table("gui-scripts"))
    scripts = scripts or _scripts(poetry.table("scripts"))
    if not scripts:
        return None
    name = about.optional_text("name") or poetry.optional_text("name") or folder.name
    main = project.main_command(scripts, name)
    version = project.version_from("pyproject.toml", folder)
    commands = {script: f"bin/{script}" for script in scripts}
    python_range = _python_range(about, poetry)
    bundled = _version_to_bundle(folder, python_range)
    target = Target(".", commands, interpreter="python", is_project=True, python_version=bundled)
    compiles = _compiles(table, folder)
    notes = [_COMPILES] if compiles else []
    if lockfiles.for_python(folder) is None and _has_dependencies(table):
        notes.append(_NO_LOCKFILE)
    stated_license = about.values.get("license", poetry.values.get("license"))
    if isinstance(stated_license, dict) and len(str(stated_license.get("text"))) < 60:
        stated_license = stated_license.get("text")
    return Project(
        name=name,
        main=main,
        version=version,
        targets=dict.fromkeys([project.this_platform()] if compiles else platforms.USUAL, target),
        probe=probe(scripts, main, _modules(folder, scripts[main]), version.text),
        description=about.values.get("description", poetry.values.get("description")),
        license=stated_license,
        python=python_range,
        notes=notes,
    )


def probe(scripts: Mapping[str, str], main: str, files: Mapping[str, Path], version: str) -> Probe:
    """Choose a profile from a Python program's source.

    `scripts` maps a command to its entry point, and `files` has the modules by their paths.
    """
    own = _module_paths([scripts[main]])
    others = _module_paths(scripts.values()) - own
    package = re.split("[.:]", scripts[main])[0].strip()
    text = profiles.read_all(
        path
        for name, path in files.items()
        if name.endswith(".py") and re.split("[./]", name)[0] == package and name not in others
    )
    knows_version = bool(
        _OWN_VERSION.search(text) or re.search(f"""["']{re.escape(version)}["']""", text)
    )
    return profiles.from_source(text, [_CLICK], knows_version=knows_version)


def valid_range(text: str | None, where: str) -> str | None:
    try:
        SpecifierSet(text or "")
    except InvalidSpecifier:
        message = f"{where} is not a version range."
        raise StrongroomError("usage", message, found=text, hint="Fix the file.") from None
    return text


def _module_paths(entry_points: Iterable[str]) -> set[str]:
    return {entry.partition(":")[0].strip().replace(".", "/") + ".py" for entry in entry_points}


def _modules(folder: Path, entry_point: str) -> dict[str, Path]:
    package = re.split(r"\W", entry_point.strip())[0]
    modules = {}
    for top in (folder, folder / "src", folder / "lib", folder / "python"):
        for path in (top / f"{package}.py", *profiles.source_files(top / package, (".py",))):
            if path.is_file():
                modules[path.relative_to(top).as_posix()] = path
    return modules


def _scripts(table: Table) -> dict[str, str]:
    scripts = {}
    for name, value in table.values.items():
        if isinstance(value, dict):  # Poetry's long form.
            scripts[name] = str(value.get("reference") or value.get("callable") or name)
        else:
            scripts[name] = table.text(name)
    return scripts


def _version_to_bundle(folder: Path, allowed: str | None) -> str | None:
    """Choose the Python that the project is developed with, or else a usual one that it allows."""
    stated = re.findall(r"(?m)^3\.[1-9][0-9]\b", profiles.read_all([folder / ".python-version"]))
    fitting = (
        each
        for each in (*stated, *_USUAL_PYTHONS)
        if versions.is_within(f"{each}.99", allowed or "*")
    )
    return next(fitting, None)


def _has_dependencies(table: Table) -> bool:
    about, poetry = table.table("project"), table.table("tool").table("poetry")
    return bool(
        about.texts("dependencies")
        or "dependencies" in about.texts("dynamic")
        or poetry.table("dependencies").values.keys() - {"python"}
    )


def _compiles(table: Table, folder: Path) -> bool:
    """Return True if the project's own code is compiled, which one machine cannot do for all."""
    tool = table.table("tool")
    return (
        any(_COMPILERS.search(each) for each in table.table("build-system").texts("requires"))
        or "ext-modules" in tool.table("setuptools")
        or "build" in tool.table("poetry")
        or "ext_modules" in profiles.read_all([folder / "setup.py"])
    )


def _python_range(about: Table, poetry: Table) -> str | None:
    if "requires-python" in about:
        return valid_range(about.text("requires-python"), f"{about.file}: requires-python")
    # Poetry's own notation is no standard range, and `pack` reads the rest from the built package.
    stated = str(poetry.table("dependencies").values.get("python"))
    lowest = re.match(r"(?:\^|~|>=) *([0-9]+(\.[0-9]+)*)", stated)
    return f">={lowest[1]}" if lowest else None
