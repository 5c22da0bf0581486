"""A Cargo package, a workspace's root, or one of its members."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from strongroom.release.init import profiles, project
from strongroom.release.init.profiles import Probe, Sign
from strongroom.release.init.project import Project, Target, literal
from strongroom.release.recipes import cargo_workspace
from strongroom.release.recipes.cargo_workspace import Manifest

_CLAP = Sign(
    r"#\[(command|clap)\(([^\]]*,)?\s*version\s*[,)=]|\bcommand!\(|\.version\([^)]|\bStructOpt\b",
    "it gives clap a version",
)
# Otherwise the program needs VCRUNTIME140.dll, which a new Windows lacks.
_STATIC_ON_WINDOWS = {
    "CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS": "-C target-feature=+crt-static"
}
_OWN_VERSION = re.compile(
    r"#\[(command|clap)\(([^\]]*,)?\s*version\s*[,)]|\bcommand!\(|crate_version!|CARGO_PKG_VERSION"
)


class Program(NamedTuple):
    name: str
    package: Manifest
    source: Path
    features: tuple[str, ...]


def recognise(folder: Path) -> Project | None:
    manifest = cargo_workspace.read(folder)
    programs = _programs_of(cargo_workspace.default_members_of(manifest))
    everything = _programs_of(cargo_workspace.members_of(manifest))
    # Helpers such as xtask are marked as unpublished, where the product itself is not.
    programs = [each for each in programs or everything if each.name != "xtask"] or programs
    published = [
        each for each in programs if _is_published(each.package) or each.package.folder == folder
    ]
    programs = published or programs
    if not programs:
        return None
    by_name = {program.name: program for program in programs}
    name = manifest.package.optional_text("name") or project.split_name(folder.name)[0]
    main = by_name[project.main_command(by_name, name)]
    if default := main.package.package.optional_text("default-run"):
        main = by_name.get(default, main)
    if "package" not in manifest.table:
        name = main.name
    root = cargo_workspace.root_of(manifest)
    has_lock = (root.folder / "Cargo.lock").is_file()
    version_file = _relative(main.package.folder / cargo_workspace.FILE_NAME, folder)
    left_out = sorted({each.name for each in everything} - by_name.keys())
    notes = []
    if left_out:
        notes.append(f"Left out, as helpers or outside default-members: {', '.join(left_out)}.")
    return Project(
        name=name,
        main=main.name,
        version=project.version_from(version_file, folder),
        targets={project.this_platform(): _target(programs, folder, has_lock)},
        probe=_probe(main, everything),
        description=_about(main.package, "description"),
        license=_about(main.package, "license"),
        compiler="cargo",
        cargo_lock=None if root is manifest else _relative(root.folder / "Cargo.lock", folder),
        notes=notes,
    )


def _target(programs: list[Program], folder: Path, has_lock: bool) -> Target:
    # `cargo install` finds the target folder wherever it is, and copies only the programs out.
    steps = []
    for package in dict.fromkeys(program.package.folder for program in programs):
        path = literal(_relative(package, folder))
        step = ["cargo", "install", f"--path={path}", "--root", "{scratch}", "--no-track"]
        if has_lock:
            step.append("--locked")
        own = [program for program in programs if program.package.folder == package]
        if features := sorted({feature for program in own for feature in program.features}):
            step.append(f"--features={literal(','.join(features))}")
        steps.append(step)
    commands = {program.name: f"{program.name}{{exe}}" for program in programs}
    source = "{scratch}/bin"
    if len(commands) == 1:
        source += f"/{commands[programs[0].name]}"
    return Target(source, commands, project.in_turn(steps), build_env=_STATIC_ON_WINDOWS)


def _programs_of(packages: list[Manifest]) -> list[Program]:
    return [program for package in packages for program in _programs_in(package)]


def _programs_in(manifest: Manifest) -> list[Program]:
    """List the `[[bin]]` tables, then the programs that Cargo finds by their files' names."""
    source = manifest.folder / "src"
    found = {manifest.package.text("name"): source / "main.rs"}
    found |= {path.stem: path for path in sorted(source.glob("bin/*.rs"))}
    found |= {path.parent.name: path for path in sorted(source.glob("bin/*/main.rs"))}
    programs = {}
    for table in manifest.table.tables("bin"):
        name = table.text("name")
        stated = table.optional_text("path")
        path = manifest.folder / stated if stated else found.get(name, source / "main.rs")
        programs[name] = Program(name, manifest, path, table.texts("required-features"))
    edition = cargo_workspace.holder_of(manifest, "edition").values.get("edition", "2015")
    finds_more = manifest.package.values.get("autobins", edition != "2015" or not programs)
    if finds_more:
        taken = {program.source for program in programs.values()}
        for name, path in found.items():
            if path.is_file() and path not in taken and not name.startswith("."):
                programs.setdefault(name, Program(name, manifest, path, ()))
    return list(programs.values())


def _probe(main: Program, programs: list[Program]) -> Probe:
    others = [program.source for program in programs if program.source != main.source]
    others += [path.parent for path in others if path.parent.parent.name == "bin"]
    files = profiles.source_files(main.package.folder / "src", (".rs",), others)
    beside = profiles.source_files(main.source.parent, (".rs",), others)
    text = profiles.read_all(dict.fromkeys([main.source, *files, *beside]))
    return profiles.from_source(text, [_CLAP], knows_version=bool(_OWN_VERSION.search(text)))


def _is_published(manifest: Manifest) -> bool:
    return _about(manifest, "publish") is not False


def _about(manifest: Manifest, key: str) -> object:
    return cargo_workspace.holder_of(manifest, key).values.get(key)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()
