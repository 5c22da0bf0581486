"""Hold a build with Cargo to its Cargo.lock, which `cargo install` would pass over."""

import re
from pathlib import Path

from strongroom.release.projects import tools
from strongroom.release.projects.tools import ToolFailed
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target


def require_locked(recipe: Recipe, target: Target) -> None:
    lockfile = recipe.path.parent / (recipe.cargo_lock or "Cargo.lock")
    words = re.findall(r"[\w-]+", " ".join(target.build))  # It may be a script of several steps.
    if "cargo" not in words or not lockfile.is_file():
        return
    if "install" in words and "--path" in words and not {"--locked", "--frozen"} & set(words):
        problem = f"would pass over {lockfile.name}"
        raise recipe.error(f"platforms.{target.platform}.build", problem, hint='Add "--locked".')
    if Path(lockfile.parent, "Cargo.toml").is_file():
        try:  # Even with --locked, `cargo install` takes what an outdated one lacks.
            command = ["cargo", "tree", "--quiet", "--locked", "--depth", "0"]
            tools.run(command, lockfile.parent, target.build_env)
        except ToolFailed as failure:
            hint = "Run `cargo update --workspace`, and test the result."
            raise failure.as_error(f"{lockfile} is outdated, or cannot be read.", hint) from None
