"""`init`: write a first recipe from what a folder holds. Nothing that is found there is run."""

import os
from pathlib import Path
from typing import TypedDict

from strongroom.installer.sources.forges.repositories import Repository
from strongroom.locks import urls
from strongroom.release.init import checkout, recipe_text, workflow
from strongroom.release.init.kinds import registry
from strongroom.release.init.project import Project
from strongroom.release.recipes import recipe as recipes
from strongroom.release.recipes.recipe import FILE_NAME
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files

_ANY_VERSION = "0"  # The workflow takes it from the tag.
_NO_ADDRESS = (
    "Git names no origin here. Set `url` and `updates` in the recipe to get install scripts."
)


class Started(TypedDict):
    changed: bool
    dry_run: bool
    recipe: str
    name: str
    version: str
    platforms: list[str]
    commands: list[str]
    out: str  # A folder to release into, relative to the recipe, that the build will not pack.
    notes: list[str]
    text: str
    wrote_recipe: bool  # False where --github found one.
    workflow: str | None


def init(given: Path, *, github: bool, repository: Repository | None, dry_run: bool) -> Started:
    """Write a recipe for a folder, a manifest, an archive, a wheel or a single program."""
    if not given.exists():
        raise StrongroomError("usage", f"{given} does not exist.", hint="Check the path.")
    folder = given if given.is_dir() else given.parent
    path = folder / FILE_NAME
    top = checkout.top_of(folder)
    if github:
        _require_free(top / workflow.PATH)
        repository = repository or checkout.origin_of(folder)
    if github and path.is_file():
        started, toolchains = _describe_existing(path, repository)
    else:
        _require_free(path, repository)
        project = registry.recognise(given)
        started = _describe_new(project, path, repository, for_matrix=github)
        is_python = any(each.python_version for each in project.targets.values())
        toolchains = {project.compiler or "", "python" if is_python else ""}
    texts = {path: started["text"]} if started["wrote_recipe"] else {}
    if github:
        recipe = path.relative_to(top)
        if "python" in toolchains and (folder / "poetry.lock").is_file():
            toolchains.add("poetry")
        texts[top / workflow.PATH] = workflow.write(started["platforms"], recipe, toolchains)
        started["workflow"] = str(top / workflow.PATH)
    if not dry_run:
        for file, text in texts.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomic(str(file), text.encode(), 0o644, replace=False)
    started["dry_run"] = dry_run
    return started


def _require_free(path: Path, repository: Repository | None = None) -> None:
    if os.path.lexists(path):
        hint = _how_to_name(repository) if repository else "Edit it, or move it away."
        raise StrongroomError("path_taken", f"{path} exists already.", hint=hint)


def _how_to_name(repository: Repository) -> str:
    lines = "".join(f"\n  {line}" for line in recipe_text.address_lines(repository))
    return f"To publish there, put these at the top of the recipe:{lines}"


def _describe_new(
    project: Project, path: Path, repository: Repository | None, *, for_matrix: bool
) -> Started:
    if for_matrix:
        project = workflow.on_each_runner(project)
    if for_matrix and repository is None:
        project = project._replace(notes=[*project.notes, _NO_ADDRESS])
    out = f"../{project.app_name}-release" if project.would_pack_dist else "dist"
    return Started(
        changed=True,
        dry_run=False,
        recipe=str(path),
        name=project.app_name,
        version=project.version.text,
        platforms=list(project.targets),
        commands=project.command_names,
        out=out,
        notes=recipe_text.notes_of(project),
        text=recipe_text.write(project, path.parent, None if for_matrix else out, repository),
        wrote_recipe=True,
        workflow=None,
    )


def _describe_existing(path: Path, repository: Repository | None) -> tuple[Started, set[str]]:
    """Describe a recipe that exists, and name the tools that its builds start.

    Its version may come from a tag that does not exist yet.
    """
    recipe = recipes.load(str(path), version=_ANY_VERSION)
    notes = []
    if repository and not urls.is_url(recipe.url):
        notes.append(_how_to_name(repository))
    elif not urls.is_url(recipe.url):
        notes.append(_NO_ADDRESS)
    commands = [name for target in recipe.targets.values() for name in target.commands]
    started = Started(
        changed=True,
        dry_run=False,
        recipe=str(path),
        name=recipe.name,
        version=_ANY_VERSION,
        platforms=list(recipe.targets),
        commands=list(dict.fromkeys(commands)) or [recipe.name],
        out="dist",
        notes=notes,
        text="",
        wrote_recipe=False,
        workflow=None,
    )
    toolchains = {target.build[0] for target in recipe.targets.values() if target.build} - {
        "python"
    }
    for target in recipe.targets.values():
        if target.python_version or (target.project and target.interpreter == "python"):
            toolchains.add("python")
    return started, toolchains
