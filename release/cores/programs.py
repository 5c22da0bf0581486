"""Find a core's executable, commands, man pages and completions among its inputs."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from strongroom.locks import programs
from strongroom.locks.table import did_you_mean
from strongroom.release.recipes import binaries
from strongroom.release.recipes.binaries import Binary
from strongroom.release.recipes.inputs import Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target


class Program(NamedTuple):
    """Its paths are within the inputs, without the core's top folder."""

    path: str  # Of the real file.
    link: str | None  # The path that the recipe gave, if that is or passes through a link.
    args: tuple[str, ...]
    binary: Binary


class Programs(NamedTuple):
    executable: Program
    commands: Mapping[str, Program]
    man: tuple[str, ...]
    completions: Mapping[str, tuple[str, ...]]

    @property
    def all(self) -> list[Program]:
        return [self.executable, *self.commands.values()]


def named_executable(recipe: Recipe, target: Target) -> str | None:
    """Return the executable's path as far as the recipe tells, itself or through its commands."""
    if target.executable:
        return target.executable
    if recipe.name in target.commands:
        return target.commands[recipe.name].path
    return next((command.path for command in target.commands.values()), None)


def executable_path(recipe: Recipe, target: Target, contents: Inputs) -> str:
    if named := named_executable(recipe, target):
        return named
    usual = (recipe.name, f"{recipe.name}.exe", f"{recipe.name}.py", f"{recipe.name}.js")
    resolver = contents.resolver()
    # A link and its target are one program, which goes by the link's name.
    by_real_name = {}
    for name in [*contents.files, *contents.links]:
        real = resolver.find_file(name)
        if real and (len(contents.files) == 1 or name.rpartition("/")[2] in usual):
            by_real_name[real] = name
    candidates = list(by_real_name.values())
    if len(candidates) != 1:
        raise recipe.error(
            f"platforms.{target.platform}.executable",
            "is missing",
            expected=f"that key, or one file named {recipe.name}",
            found=", ".join(candidates) or "none",
            hint="Add it.",
        )
    return candidates[0]


def find_programs(recipe: Recipe, target: Target, contents: Inputs) -> Programs:
    finder = _Finder(recipe, target, contents)
    executable = finder.program("executable", executable_path(recipe, target, contents), ())
    commands = {
        name: finder.program(f"commands.{name}", command.path, command.args)
        for name, command in target.commands.items()
    }
    if target.platform.startswith("windows"):
        return Programs(executable, commands, (), {})  # It has neither `man` nor those shells.
    for shell, paths in target.completions.items():
        for path in paths:
            finder.real_name(f"completions.{shell}", path)
    return Programs(executable, commands, finder.man_pages(), target.completions)


class _Finder:
    def __init__(self, recipe: Recipe, target: Target, contents: Inputs) -> None:
        self._recipe = recipe
        self._target = target
        self._contents = contents
        self._resolver = contents.resolver()
        self._prefix = f"platforms.{target.platform}"

    def real_name(self, key: str, path: str) -> str:
        real = self._resolver.find_file(path)
        # One table of commands may serve every platform, though Windows' programs end in .exe.
        if real is None and self._target.platform.startswith("windows"):
            real = self._resolver.find_file(f"{path}.exe")
        if real is None:
            raise self._recipe.error(
                f"{self._prefix}.{key}",
                f"is not a file in {self._target.source}{did_you_mean(path, self._contents.files)}",
                expected=path,
                found=", ".join(sorted(self._contents.files)[:8]) or "no files",
                hint="Give its path within `from`.",
            )
        return real

    def program(self, key: str, path: str, args: tuple[str, ...]) -> Program:
        real = self.real_name(key, path)
        link = None if real in (path, f"{path}.exe") else path
        return Program(real, link, args, self._inspect(key, real))

    def man_pages(self) -> tuple[str, ...]:
        names = sorted({*self._contents.files, *self._contents.links})
        pages = [
            name for name in names if programs.man_section(name) and self._resolver.find_file(name)
        ]
        found = []
        for pattern in self._target.man:
            bare = str(PurePosixPath(pattern))
            matching = [
                page for page in pages if fnmatchcase(page, bare) or fnmatchcase(page, f"{bare}/*")
            ]
            if not matching:
                raise self._recipe.error(
                    f"{self._prefix}.man",
                    f"matches no man page in {self._target.source}",
                    expected=pattern,
                    found=", ".join(pages[:8]) or "no file named like demo.1",
                    hint="Give a pattern within `from`, such as share/man/*.",
                )
            found += matching
        return tuple(dict.fromkeys(found))

    def _inspect(self, key: str, real: str) -> Binary:
        path = self._contents.files[real]
        interpreter = self._target.interpreter
        try:
            if key == "executable":
                binary = binaries.inspect_executable(path, interpreter)
            else:
                binary = binaries.inspect_command(path, interpreter)
        except binaries.BadFirstLine as problem:
            hint = "Fix its first line, and save it as UTF-8 without a BOM, with LF line ends."
            raise self._recipe.error(f"{self._prefix}.{key}", str(problem), hint=hint) from None
        except binaries.NotRunnable as problem:
            hint = (
                'Name the program itself. For Python or Node, add interpreter = "python" or "node".'
            )
            raise self._recipe.error(f"{self._prefix}.{key}", str(problem), hint=hint) from None
        if self._target.platform not in binary.platforms:
            raise self._recipe.error(
                self._prefix,
                f"has an executable for another platform, {real}",
                expected=f"a program for {self._target.platform}",
                found=binary.description,
                hint=f"File it under [platforms.{binary.platforms[0]}].",
            )
        return binary
