"""Get a platform's input ready: run its build, or download what its `from` names."""

import os
import posixpath
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.spool import Spool
from strongroom.locks import urls
from strongroom.release.projects import cargo
from strongroom.release.projects.shared import Shared
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Input, Target
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, names
from strongroom.system.report import Reporter
from strongroom.system.subprocesses import pip, process


def prepare(
    recipe: Recipe, target: Target, scratch: str, shared: Shared, reporter: Reporter
) -> Target:
    """Return the target with its placeholders filled, and with a `source` that is on the disk."""
    target = _with_placeholders_filled(recipe, target, scratch)
    if target.build:
        cargo.require_locked(recipe, target)
        reporter.note(f"Building {recipe.stem(target.platform)}")
        run_command(recipe, target, "build", target.build)
    if target.project:
        shared.install(target, Path(scratch))
    given = Input(target.source, target.sha256)
    path = fetch(recipe, f"platforms.{target.platform}", given, scratch, reporter)
    return target._replace(source=str(path))


def fetch(recipe: Recipe, table: str, given: Input, scratch: str, reporter: Reporter) -> Path:
    """Return where an input is on the disk. `table` is the one in the recipe that names it."""
    if urls.is_url(given.source):
        path = _download(given.source, scratch, reporter)
    else:
        path = recipe.path.parent / given.source
    if given.sha256:
        _require_digest(recipe, table, given, path)
    return path


def _with_placeholders_filled(recipe: Recipe, target: Target, scratch: str) -> Target:
    def filled(template: str) -> str:
        return recipe.filled(template, target.platform, python=sys.executable, scratch=scratch)

    return target._replace(
        source=filled(target.source),
        build=tuple(map(filled, target.build)),
        build_env={name: filled(value) for name, value in target.build_env.items()},
        files={name: filled(source) for name, source in target.files.items()},
        sbom=str(recipe.path.parent / filled(target.sbom)) if target.sbom else None,
    )


def run_command(recipe: Recipe, target: Target, key: str, words: Sequence[str]) -> None:
    """Run the command that a key of the platform's table gives, in the recipe's folder."""
    command = list(words)
    is_pip = command[:4] == [sys.executable, "-m", "pip", "install"]  # As `init` writes it.
    inherited = pip.environment(sys.executable, "install") if is_pip else os.environ
    variables = {**inherited, **target.build_env}
    try:
        # Its output goes to stderr, since stdout may be promised to JSON.
        code = subprocess.call(
            **process.popen_arguments(command, variables),
            cwd=recipe.path.parent,
            stdin=subprocess.DEVNULL,
            stdout=2,
        )
        failure = f"exit code {code}" if code else None
        hint = "The command's output is above. Fix what it reports, or correct the recipe."
    except OSError as error:
        failure = f"{command[0]}: {error.strerror}"
        hint = f"Install {command[0]} where it can be run, or correct the recipe."
    if failure:
        raise StrongroomError(
            "build_failed",
            f"{recipe.path}: platforms.{target.platform}.{key} failed.",
            expected=f"exit code 0 from {command}",
            found=failure,
            hint=hint,
        )


def _download(url: str, scratch: str, reporter: Reporter) -> Path:
    """Download a file under its own name, which tells whether it is an archive."""
    source = source_at(url)
    name = posixpath.basename(unquote(urlsplit(url).path))
    path = Path(scratch, "download" if names.objection(name) else name)
    with path.open("w+b") as file:
        source.copy_to(Spool(file, None), reporter)
    return path


def _require_digest(recipe: Recipe, table: str, given: Input, path: Path) -> None:
    if path.is_file():
        sha256 = digests.sha256_of_file(os.path.realpath(path))
        if sha256 == given.sha256:
            return
        found = f"SHA-256 {sha256}"
    else:
        found = "no such file"
    raise StrongroomError(
        "digest_mismatch",
        f"{urls.shown(given.source)} is not the file that {recipe.path.name} pins.",
        expected=f"SHA-256 {given.sha256}",
        found=found,
        hint=f"If you meant another version, change {table}.sha256.",
    )
