"""A Node package: its source, an `npm pack` tarball, or that tarball unpacked."""

import glob
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from strongroom.locks import platforms, versions
from strongroom.locks.table import ANY_TEXT, Table
from strongroom.release.init import profiles, project
from strongroom.release.init.listing import Listing
from strongroom.release.init.profiles import Probe, Sign
from strongroom.release.init.project import Project, Target, Version, literal
from strongroom.release.projects import lockfiles, node
from strongroom.release.recipes import version_sources

_FILE_NAME = "package.json"
_ENDINGS = (".js", ".cjs", ".mjs", ".ts")
_SIGNS_OF_A_CHECKOUT = (
    *(".git", ".gitignore", "node_modules"),
    *("package-lock.json", "yarn.lock", "pnpm-lock.yaml"),
)
_SIGNS = (
    Sign(r"""(?s)\A(?=.*["']commander["']).*\.version\([^)]""", "it gives commander a version"),
    Sign(r"""(from |require\()["'](yargs|meow)["'/]""", "yargs and meow add --version"),
    Sign(r"""\b(option|name): *["']version["']""", "it defines an option named version"),
    Sign(r"""-[vV], --version|\b(argv|flags|values)\.version\b""", "it defines a version flag"),
)
_MAY_BE_NATIVE = (
    "A dependency may be native, so the recipe is for one platform. "
    "If all are plain JavaScript, rename the platform to `any`."
)


def recognise(folder: Path) -> Project | None:
    package = version_sources.read_json(folder / _FILE_NAME)
    commands = _commands(package)
    if folder_name := package.table("directories").optional_text("bin"):
        found = sorted((folder / folder_name).glob("[!.]*"))
        commands = commands or {path.name: _inside(f"{folder_name}/{path.name}") for path in found}
    if not commands:
        return None
    is_built = all((folder / path).is_file() for path in commands.values())
    is_checkout = any((folder / name).exists() for name in _SIGNS_OF_A_CHECKOUT)
    is_published = is_built and not is_checkout
    scripts = package.table("scripts")
    notes = []
    lockfile = lockfiles.for_node(folder)
    if lockfile and _has_dependencies(package):
        target = Target(".", commands, is_project=True)
    elif is_published and folder.name == "package" and not _has_dependencies(package):
        target = Target(".", commands)
    elif is_published and "prepare" in scripts:
        # npm runs `prepare` for a folder, and a published package lacks the tools that it calls.
        target = _installed(package, commands, [], "--ignore-scripts", ".")
        notes.append("Install scripts are not run. If one is needed, run init on the .tgz instead.")
    else:
        target = _installed(
            package, commands, [] if is_published else _preparation(package, folder), "."
        )
    files = {
        path.relative_to(folder).as_posix(): path
        for path in profiles.source_files(folder, _ENDINGS)
    }
    files |= {path: folder / path for path in commands.values()}
    made = _project(package, target, project.version_from(_FILE_NAME, folder), files)
    if lockfile and target.is_project:
        made = _for_what_is_locked(made, lockfile)
    shipped = package.texts("files")
    ships_dist = not shipped or any(re.match(r"(\./|/)?(dist|\*)", name) for name in shipped)
    return made._replace(would_pack_dist=ships_dist, notes=[*made.notes, *notes])


def _for_what_is_locked(made: Project, lockfile: Path) -> Project:
    """Give a project every platform that its locked dependencies can be installed for from here."""
    if lockfile.name not in lockfiles.FOR_NPM:
        note = f"Strongroom cannot install from {lockfile.name}. It needs a package-lock.json."
        return made._replace(notes=[note])
    if scripted := node.with_install_scripts(lockfile):
        note = (
            f"{', '.join(scripted)} must be installed on each platform, so the recipe is for one."
        )
        return made._replace(notes=[note])
    (target,) = made.targets.values()
    packages = [each for each in lockfiles.packages_in(lockfile) if not each.get("dev")]
    if any("os" in each or "cpu" in each for each in packages):
        return made._replace(
            targets=dict.fromkeys(platforms.USUAL, target), keeps_links=True, notes=[]
        )
    return made._replace(targets={platforms.ANY: target}, keeps_links=False, notes=[])


def recognise_tarball(path: Path, contents: Listing) -> Project | None:
    package = version_sources.read_json(contents.files[_FILE_NAME], f"{_FILE_NAME} in {path}")
    commands = _commands(package)
    if not commands:
        return None
    target = Target(literal(path.name), commands)
    if _has_dependencies(package):
        target = _installed(package, commands, [], f"./{target.source}")
    files = {
        name: file
        for name, file in contents.files.items()
        if name.endswith(_ENDINGS) or name in commands.values()
    }
    version = project.stated_version(package.optional_text("version"), _FILE_NAME)
    return _project(package, target, version, files)


def _project(
    package: Table, target: Target, version: Version, files: Mapping[str, Path]
) -> Project:
    name = package.text("name").rpartition("/")[2]
    main = project.main_command(target.commands, name)
    has_dependencies = _has_dependencies(package)
    is_portable = not (has_dependencies or "os" in package or "cpu" in package)
    platform = platforms.ANY if is_portable else project.this_platform()
    pages = [package.text("man")] if _is_text(package, "man") else package.texts("man")
    target = target._replace(interpreter="node", man=[glob.escape(_inside(page)) for page in pages])
    others = set(target.commands.values()) - {target.commands[main]}
    return Project(
        name=name,
        main=main,
        version=version,
        targets={platform: target},
        probe=_probe([path for name, path in files.items() if name not in others], version.text),
        description=package.values.get("description"),
        license=package.values.get("license"),
        # npm links each dependency's commands into node_modules/.bin, except on Windows.
        keeps_links=has_dependencies and not platform.startswith("windows"),
        node=_node_range(package),
        notes=[_MAY_BE_NATIVE] if has_dependencies else [],
    )


def _commands(package: Table) -> dict[str, str]:
    if _is_text(package, "bin"):
        return {package.text("name").rpartition("/")[2]: _inside(package.text("bin"))}
    listed = package.table("bin")
    return {name.rpartition("/")[2]: _inside(listed.text(name)) for name in listed.values}


def _installed(
    package: Table, commands: Mapping[str, str], first: list[list[str]], *arguments: str
) -> Target:
    """Install the package as its users would: only its published files, and no dev tools."""
    install = ["npm", "install", "--prefix", "{scratch}", "--install-links", "--no-audit"]
    folder = "node_modules"
    if _has_dependencies(package):
        # A global install keeps every dependency, peers too, inside the package's own folder.
        install.append("--global")
        if not project.this_platform().startswith("windows"):
            folder = "lib/node_modules"
    source = f"{{scratch}}/{folder}/{literal(package.text('name'))}"
    return Target(source, commands, project.in_turn([*first, [*install, *arguments]]))


def _preparation(package: Table, folder: Path) -> list[list[str]]:
    """Return the steps that build a checkout. npm itself runs only `prepare`."""
    scripts = package.table("scripts")
    steps = []
    if "prepack" in scripts:
        steps.append(["npm", "run", "prepack"])
    elif "build" in scripts and "build" not in str(scripts.values.get("prepare")):
        steps.append(["npm", "run", "build"])
    has_tools = package.table("devDependencies").values or _has_dependencies(package)
    if has_tools and (steps or "prepare" in scripts):
        is_locked = any((folder / name).is_file() for name in lockfiles.FOR_NPM)
        steps.insert(0, ["npm", "ci" if is_locked else "install", "--no-audit"])
    return steps


def _probe(files: list[Path], version: str) -> Probe:
    text = profiles.read_all(files)
    knows_version = re.search(rf"""package(\.json)?["']|["']{re.escape(version)}["']""", text)
    return profiles.from_source(text, _SIGNS, knows_version=bool(knows_version))


def _node_range(package: Table) -> str | None:
    """Return the lowest version in `engines.node`. A recipe cannot express the rest."""
    if not isinstance(package.values.get("engines"), dict):
        return None
    minimums = []
    for choice in (package.table("engines").optional_text("node", ANY_TEXT) or "").split("||"):
        lowest = re.search(r"(?:^|>=?|\^|~) *=? *v?([0-9]+(\.[0-9]+)*)", choice.strip())
        if lowest is None:
            return None
        minimums.append(lowest[1])
    return f">={min(minimums, key=versions.release_numbers)}"


def _has_dependencies(package: Table) -> bool:
    keys = ("dependencies", "optionalDependencies", "peerDependencies")
    return any(package.table(key).values for key in keys)


def _is_text(package: Table, key: str) -> bool:
    return isinstance(package.values.get(key), str)


def _inside(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
