"""Run a platform's `sign` command on each native program, before anything is hashed."""

import filecmp
import re
import shutil
import sys
from pathlib import Path

from strongroom.release.cores import building
from strongroom.release.recipes import binaries
from strongroom.release.recipes.inputs import Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.system.report import Reporter

_LIBRARY = re.compile(r"(?i).*\.(so(\.[0-9]+)*|dylib|dll|pyd|node|o)")


def sign_programs(
    recipe: Recipe, target: Target, contents: Inputs, scratch: Path, reporter: Reporter
) -> None:
    """Put a signed copy in each program's place. The publisher's own file is never changed."""
    signed: dict[Path, Path] = {}
    for name, path in sorted(contents.files.items()):
        if path not in signed and not _LIBRARY.fullmatch(name) and _is_for(target, path):
            reporter.note(f"Signing {name} for {target.platform}")
            folder = scratch / f"signing-{len(signed)}"
            signed[path] = _signed_copy(recipe, target, path, folder / name.rpartition("/")[2])
    for name, path in contents.files.items():
        contents.files[name] = signed.get(path, path)


def _is_for(target: Target, path: Path) -> bool:
    with path.open("rb") as file:
        is_native = binaries.is_native(file.read(256))
    return is_native and target.platform in binaries.platforms_of(path)


def _signed_copy(recipe: Recipe, target: Target, original: Path, copy: Path) -> Path:
    output = copy.parent / "signed" / copy.name
    output.parent.mkdir(parents=True)
    shutil.copyfile(original, copy)
    copy.chmod(0o700)
    places = {"file": str(copy), "signed": str(output), "python": sys.executable}
    command = [recipe.filled(word, target.platform, **places) for word in target.sign]
    building.run_command(recipe, target, "sign", command)
    result = output if any("{signed}" in word for word in target.sign) else copy
    if not result.is_file() or filecmp.cmp(result, original, shallow=False):
        raise recipe.error(
            f"platforms.{target.platform}.sign",
            f"has left {copy.name} as it was",
            hint="The command must change {file}, or write {signed}.",
        )
    return result
