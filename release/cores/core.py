"""Build one platform's core and its lock."""

import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from strongroom.locks import platforms, urls
from strongroom.locks.lock import Archive, Evidence, Executable, Lock
from strongroom.locks.sections import Profile, Requires
from strongroom.release.cores import (
    builders_paths,
    building,
    credentials,
    portability,
    programs,
    python_packages,
    signing,
    writing,
)
from strongroom.release.cores.evidence import add_evidence
from strongroom.release.cores.plugin_files import PluginFiles
from strongroom.release.cores.programs import Program, Programs
from strongroom.release.projects import lockfiles
from strongroom.release.projects.shared import Shared
from strongroom.release.recipes import inputs
from strongroom.release.recipes.inputs import BadInput, Inputs, LinkToFolder
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


def build_core(
    recipe: Recipe,
    target: Target,
    plugin_files: PluginFiles,
    shared: Shared,
    folder: Path,
    leave_out: Path | None,
    reporter: Reporter,
) -> tuple[Lock, list[str]]:
    """Write `folder/NAME-VERSION-PLATFORM.zip`, and return its lock and any warnings."""
    top = recipe.stem(target.platform)
    with trees.scratch_folder(str(folder)) as scratch, trees.scratch_folder(str(folder)) as built:
        shown_source = target.source
        target = building.prepare(recipe, target, built, shared, reporter)
        try:
            contents = _gather(recipe, target, Path(scratch), leave_out)
            if target.files:
                # The only file of `from` stays the executable.
                target = target._replace(
                    executable=programs.executable_path(recipe, target, contents)
                )
                _add_files(recipe, target, contents, Path(scratch))
            lockfiles.require_agreement(
                recipe, recipe.path.parent / (target.project or "."), contents.files
            )
            if target.sign:
                signing.sign_programs(recipe, target, contents, Path(scratch), reporter)
            found = programs.find_programs(recipe, target, contents)
            requires, warnings = _requirements(recipe, target, contents, found)
            main = found.executable
            evidence, gaps = add_evidence(recipe, target, contents, main.path, main.binary)
            write = partial(_write_and_pin, recipe, target, contents, found, requires, evidence)
            plugin = plugin_files.add_to(contents, top, Path(scratch), write)
            credentials.require_none(recipe, contents, [each.path for each in found.all])
            return write(folder / f"{top}.zip")._replace(plugin=plugin), warnings + gaps
        except BadInput as problem:
            hint = "Fix the input, or the path in `from`, which is relative to the recipe."
            if isinstance(problem, LinkToFolder) and not target.platform.startswith("windows"):
                hint = 'Add links = "keep" at the top of the recipe.'
            place = shown_source if built in target.source else target.source
            raise recipe.error(
                f"platforms.{target.platform}.from",
                "cannot be packed",
                found=f"{urls.shown(place) if urls.is_url(place) else place}: {problem}",
                hint=hint,
            ) from None


def _gather(recipe: Recipe, target: Target, scratch: Path, leave_out: Path | None) -> Inputs:
    source = Path(target.source)
    if target.local_binary and not source.is_dir() and not inputs.is_archive(source):
        source = target.local_binary
    named = programs.named_executable(recipe, target)
    contents = Inputs(scratch, platforms.system_of(target.platform))
    inputs.gather(contents, source, named, leave_out, recipe.exclude.match_file)
    # The recipe's paths may include an archive's one top folder, or leave it out.
    if inputs.is_archive(source) and not _holds(contents, named):
        contents = contents.without_top_folder()
    if target.keeps_links and not target.platform.startswith("windows"):
        contents.check_links()
    else:
        contents.copy_links()
    if target.interpreter == "python":
        wanted = [named, *(command.path for command in target.commands.values())]
        python_packages.add_missing_scripts(contents, filter(None, wanted))
        builders_paths.remove(contents)
    if target.local_binary:
        _put_in_place_of_executable(recipe, target, contents, target.local_binary)
    return contents


def _add_files(recipe: Recipe, target: Target, contents: Inputs, scratch: Path) -> None:
    """Add what `files` names: each a file, or a folder with all that is in it."""
    for name, source in target.files.items():
        path, found = recipe.path.parent / source, Inputs(scratch, contents.tree.system)
        try:
            if path.is_file():
                contents.add_file(name, path)
                continue
            inputs.gather(found, path, None, None, recipe.exclude.match_file)
            found.copy_links()
            for inner, file in found.files.items():
                contents.add_file(f"{name}/{inner}", file)
        except BadInput as problem:
            key, hint = (
                f"platforms.{target.platform}.files",
                "Its paths are relative to the recipe.",
            )
            raise recipe.error(
                key, "cannot be packed", found=f"{source}: {problem}", hint=hint
            ) from None


def _holds(contents: Inputs, path: str | None) -> bool:
    """Return True if the inputs have this file, or a link on its path. Follow no link."""
    parts = (path or "").split("/")
    on_the_way = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
    return path in contents.files or any(name in contents.links for name in on_the_way)


def _put_in_place_of_executable(
    recipe: Recipe, target: Target, contents: Inputs, program: Path
) -> None:
    # The build was skipped, so its program may be missing from the folder.
    if not contents.files and not programs.named_executable(recipe, target):
        contents.add_file(recipe.name, program)
    path = programs.executable_path(recipe, target, contents)
    real = contents.resolver().find_file(path)
    if real is None:
        contents.add_file(path, program)
        return
    contents.files[real] = program
    if path in contents.files:  # It may be the copy of a link.
        contents.files[path] = program


def _requirements(
    recipe: Recipe, target: Target, contents: Inputs, found: Programs
) -> tuple[Requires, list[str]]:
    """Return what a user's machine must have, and warnings of what the lock cannot demand."""
    requires = recipe.requires
    for program in found.all:
        requires = program.binary.added_to(requires)
    requires = portability.with_highest_glibc(requires, target.platform, contents)
    warnings = portability.warnings(target.platform, contents, found)
    if any(program.binary.run_by == "python" for program in found.all):
        requires = requires._replace(
            python=python_packages.examine(recipe, target.platform, contents)
        )
    return requires, warnings


def _write_and_pin(
    recipe: Recipe,
    target: Target,
    contents: Inputs,
    found: Programs,
    requires: Requires,
    evidence: Sequence[tuple[str, str]],
    path: Path,
) -> Lock:
    platform = target.platform
    top = recipe.stem(platform)
    marked = {name for program in found.all for name in (program.path, program.link) if name}
    written = writing.write_zip(path, top, contents, marked)

    def pinned(program: Program) -> Executable:
        return Executable(
            path=f"{top}/{program.path}",
            sha256=written.file_sha256s[program.path],
            interpreter=program.binary.run_by,
            link=f"{top}/{program.link}" if program.link else None,
            args=program.args,
        )

    url = recipe.filled(recipe.url, platform)
    mirrors = tuple(recipe.filled(mirror, platform) for mirror in recipe.mirrors)
    return Lock(
        name=recipe.name,
        version=recipe.version,
        platform=platform,
        archive=Archive(url, written.size, written.sha256, mirrors),
        executable=pinned(_main_program(found, contents)),
        updates=recipe.filled(recipe.updates, platform) if recipe.updates else None,
        profile=_filled_profile(recipe, recipe.profile, platform) if recipe.profile else None,
        requires=requires,
        env=recipe.env,
        data=recipe.data,
        writable=recipe.writable,
        self_command=recipe.self_command,
        update_notice=recipe.update_notice or None,
        options=recipe.options,
        components=recipe.components,
        evidence=tuple(
            Evidence(kind, f"{top}/{name}", written.file_sha256s[name]) for kind, name in evidence
        ),
        links="keep" if contents.kept_links else None,
        commands={name: pinned(program) for name, program in found.commands.items()},
        man=tuple(f"{top}/{page}" for page in found.man),
        completions={
            shell: tuple(f"{top}/{path}" for path in paths)
            for shell, paths in found.completions.items()
        },
    )


def _main_program(found: Programs, contents: Inputs) -> Program:
    """Return the executable. For a link, prefer its copy, since a script sees only its own path."""
    program, link = found.executable, found.executable.link
    if link and not found.commands and link in contents.files:
        is_beside_target = posixpath.dirname(link) == posixpath.dirname(program.path)
        return program._replace(path=link, link=None) if is_beside_target else program
    return program


def _filled_profile(recipe: Recipe, profile: Profile, platform: str) -> Profile:
    return profile._replace(
        expect=tuple(recipe.filled(line, platform) for line in profile.expect),
        mentions=tuple(recipe.filled(word, platform) for word in profile.mentions),
    )
