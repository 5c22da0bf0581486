"""One program that needs no other file, built for one platform or several."""

from pathlib import Path

from strongroom.locks import platforms
from strongroom.release.init import listing, profiles, project
from strongroom.release.init.kinds.unpacked import LIBRARY
from strongroom.release.init.project import Project, Target, literal
from strongroom.release.recipes import binaries, version_sources
from strongroom.release.recipes.binaries import Binary
from strongroom.system.errors import StrongroomError

_SKIPPED = ("node_modules", "debug", "deps", "tests", "__pycache__", "venv", "vendor")
_DEEPEST = 3


def recognise(given: Path) -> Project | None:
    """Recognise a single program, given its path or a folder that holds it."""
    folder = given if given.is_dir() else given.parent
    found = _runnable(_nearby_files(folder, _DEEPEST) if given.is_dir() else [given])
    if not found:
        return None
    native = {path: each for path, each in found.items() if not (each.is_script or each.run_by)}
    found = native or found
    about = {}
    if (folder / "pyproject.toml").is_file():
        about = dict(version_sources.read_toml(folder / "pyproject.toml").table("project").values)
    names = sorted({_command(path) for path in found})
    named_alike = [name for name in names if name in (about.get("name"), folder.name)]
    if not named_alike and len(names) > 1:
        raise unclear(given, sorted({path.name for path in found}))
    name = (named_alike or names)[0]
    paths = [path for path in found if _command(path) == name]
    targets: dict[str, Target] = {}
    for path in paths:
        is_python = found[path] is binaries.PYTHON_PROGRAM
        source = literal(path.relative_to(folder).as_posix())
        target = Target(source, {name: path.name}, interpreter="python" if is_python else None)
        targets.setdefault(platforms.ANY if is_python else found[path].platforms[0], target)
    stated = project.split_name(paths[0].name)[1]
    if about and not stated:
        version = project.version_from("pyproject.toml", folder)
    else:
        version = project.stated_version(stated, "the program's name")
    return Project(
        name=name,
        main=name,
        version=version,
        targets=targets,
        probe=profiles.from_program(paths[0], None if version.note else version.text),
        description=about.get("description"),
        license=about.get("license"),
    )


def unclear(given: Path, candidates: list[str]) -> StrongroomError:
    return StrongroomError(
        "usage",
        f"It is not clear which program in {given} to ship.",
        expected="one program, a built release, a wheel, or a Cargo.toml, go.mod, "
        "pyproject.toml or package.json that declares a command",
        found=", ".join(candidates[:10]) or "none",
        hint="Name the program: strongroom init PATH/TO/PROGRAM",
    )


def _command(path: Path) -> str:
    stem = path.name.removesuffix(".exe").removesuffix(".py").removesuffix(".sh")
    return project.as_name(project.split_name(stem)[0])


def _nearby_files(folder: Path, depth: int) -> list[Path]:
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _SKIPPED or LIBRARY.search(path.name):
            continue
        if path.is_file():
            found.append(path)
        elif path.is_dir() and depth:
            found += _nearby_files(path, depth - 1)
    return found


def _runnable(paths: list[Path]) -> dict[Path, Binary]:
    found = {}
    for path in paths:
        if path.suffix == ".py" and path.is_file():
            found[path] = binaries.PYTHON_PROGRAM
        elif binary := listing.program_in(path):
            found[path] = binary
    return found
