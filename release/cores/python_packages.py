"""What the packages in a Python core say of it: its scripts, and the Pythons that can run it."""

import configparser
import json
import re
from collections.abc import Iterable, Iterator
from email.parser import BytesHeaderParser
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from strongroom.locks import platforms
from strongroom.release.recipes import binaries
from strongroom.release.recipes.inputs import Inputs
from strongroom.release.recipes.recipe import Recipe

# The minor versions of Python 3 that are told apart. The last stands for all later ones too.
_MINORS = range(8, 31)
_OLDEST_THAT_RUNS_US = 10
_COMPILED_MODULE = re.compile(
    r"(?P<module>(.*/)?\w+)\.((?P<tag>(cpython-|cp)3(?P<minor>[0-9]+)[\w-]*|abi3)\.(so|pyd)|pyd)"
)
_ENTRY_POINT = re.compile(
    r"\s*(?P<module>\w+(\.\w+)*)\s*:\s*(?P<function>\w+(\.\w+)*)\s*(\[.*\])?\s*"
)
_SCRIPT = """\
#!/usr/bin/env python3
import sys

from {module} import {name}

if __name__ == "__main__":
    sys.exit({function}())
"""
_SYSTEMS = {
    "linux": {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    "macos": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    "windows": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
}
_PROCESSORS = {"macos-aarch64": "arm64", "windows-x86_64": "AMD64", "windows-aarch64": "ARM64"}


class _Distribution(NamedTuple):
    name: str
    version: str
    requires_python: str
    requirements: list[Requirement]
    wheel_tags: list[str]


def add_missing_scripts(contents: Inputs, paths: Iterable[str]) -> None:
    """Write each console script that the recipe names as `bin/NAME` and the input lacks.

    A wheel only declares its scripts, and on Windows pip makes programs for one Python of them.
    """
    missing = [path for path in dict.fromkeys(paths) if contents.resolver().find_file(path) is None]
    declared = dict(_console_scripts(contents))
    for path in missing:
        if entry_point := _ENTRY_POINT.fullmatch(declared.get(path, "")):
            function = entry_point["function"]
            name = function.partition(".")[0]
            script = _SCRIPT.format(
                module=entry_point["module"], name=name, function=function
            ).encode()
            contents.add_content(path, [script], len(script))


def _console_scripts(contents: Inputs) -> Iterator[tuple[str, str]]:
    for name, path in contents.files.items():
        if not re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", name):
            continue
        parser = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False)
        parser.optionxform = str  # type: ignore[assignment, method-assign]  # Names keep their case.
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            continue  # The script is then reported as missing.
        for section in ("console_scripts", "gui_scripts"):
            if parser.has_section(section):
                for script, entry_point in parser.items(section):
                    yield f"bin/{script}", entry_point


def examine(recipe: Recipe, platform: str, contents: Inputs) -> str | None:
    """Refuse a core that lacks a dependency. Return the range of Pythons that can run all of it."""
    distributions = list(_distributions(contents))
    limits = dict(_limits_of_modules(recipe, platform, contents))
    present = {distribution.name: distribution.version for distribution in distributions}
    allowed = set(map(canonicalize_name, recipe.allow_unmet))
    unmet = {}
    for distribution in distributions:
        limits[distribution.name] = _minors_of(distribution)
        for requirement in distribution.requirements:
            name = canonicalize_name(requirement.name)
            if name in allowed or (name in present and _is_met(requirement, present[name])):
                continue
            needing = _minors_needing(requirement, platform)
            has = f"has {name} {present[name]}" if name in present else "has none"
            if needing == set(_MINORS):
                unmet[name] = (
                    f"{distribution.name} needs {name}{requirement.specifier}, and it {has}"
                )
            elif needing:
                # The Python that it was installed for does not need that.
                limits[f"the lack of {requirement.name}{requirement.specifier}"] = (
                    set(_MINORS) - needing
                )
    if unmet:
        raise recipe.error(
            f"platforms.{platform}",
            "lacks packages that its own packages need there",
            found="; ".join(unmet.values()),
            hint='Use project = "." with `targets`, which installs for each platform. A lockfile '
            "must be up to date, and for all platforms, as `uv lock` or `uv pip compile "
            "--universal` writes it. If this is on purpose, put this at the top of the recipe: "
            f"allow_unmet = {json.dumps(sorted(unmet))}",
        )
    return _range_within(recipe, platform, limits)


def _is_met(requirement: Requirement, version: str) -> bool:
    try:
        return requirement.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return True  # It cannot be compared.


def _range_within(recipe: Recipe, platform: str, limits: dict[str, set[int]]) -> str | None:
    stated = recipe.requires.python if recipe.requires.python not in ("*", "") else None
    allowed = set(_MINORS).intersection(*limits.values())
    if stated and not allowed & _minors_in(stated):
        limits = {"requires.python": _minors_in(stated), **limits}
        allowed = set()
    if not allowed:
        narrow = [
            f"{name}: {_as_range(minors)}"
            for name, minors in sorted(limits.items(), key=lambda limit: len(limit[1]))
        ]
        raise recipe.error(
            f"platforms.{platform}",
            "has packages that no one Python can run",
            found="; ".join(narrow[:4]),
            hint="Build all of them with one Python, which requires.python admits.",
        )
    if allowed >= {minor for minor in _MINORS if minor >= _OLDEST_THAT_RUNS_US}:
        return recipe.requires.python
    return f"{stated},{_as_range(allowed)}" if stated else _as_range(allowed)


def _as_range(minors: set[int]) -> str:
    if not minors:
        return "none"
    lowest, highest = min(minors), max(minors)
    if lowest == highest:
        return f"==3.{lowest}.*"
    clauses = [f">=3.{lowest}"]
    if highest != _MINORS[-1]:
        clauses.append(f"<3.{highest + 1}")
    clauses += [f"!=3.{minor}.*" for minor in range(lowest, highest) if minor not in minors]
    return ",".join(clauses)


def _limits_of_modules(
    recipe: Recipe, platform: str, contents: Inputs
) -> Iterator[tuple[str, set[int]]]:
    """Yield each compiled module, with the versions that its builds are for."""
    builds: dict[str, list[re.Match[str]]] = {}
    for name in contents.files:
        if found := _COMPILED_MODULE.fullmatch(name):
            builds.setdefault(found["module"], []).append(found)
    for module, its_builds in builds.items():
        fitting = [build for build in its_builds if _is_for(platform, build, contents)]
        if not fitting:
            raise recipe.error(
                f"platforms.{platform}",
                "has a compiled module for another platform",
                expected=f"a build of {module} for {platform}",
                found=", ".join(build[0] for build in its_builds),
                hint="Give each platform its own table, and build it there or from its wheels.",
            )
        minors: set[int] = set()
        for build in fitting:
            minors.update([int(build["minor"])] if build["minor"] else _MINORS)
        yield module, minors


def _is_for(platform: str, build: re.Match[str], contents: Inputs) -> bool:
    tag = build["tag"] or ""
    if "-linux-" in tag and tag.endswith("musl") != platform.endswith("musl"):
        return False
    return platform in binaries.platforms_of(contents.files[build[0]])


def _distributions(contents: Inputs) -> Iterator[_Distribution]:
    for name, path in contents.files.items():
        if not re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
            continue
        metadata = BytesHeaderParser().parsebytes(path.read_bytes())
        requirements = []
        for text in metadata.get_all("Requires-Dist", []):
            try:
                requirements.append(Requirement(str(text)))
            except InvalidRequirement:
                continue  # Old packages have forms that no tool reads any more.
        wheel = contents.files.get(name.removesuffix("METADATA") + "WHEEL")
        tags = (
            BytesHeaderParser().parsebytes(wheel.read_bytes()).get_all("Tag", []) if wheel else []
        )
        yield _Distribution(
            canonicalize_name(str(metadata.get("Name", name))),
            str(metadata.get("Version", "")),
            str(metadata.get("Requires-Python", "")),
            requirements,
            list(map(str, tags)),
        )


def _minors_of(distribution: _Distribution) -> set[int]:
    minors = _minors_in(distribution.requires_python)
    # A module for the stable ABI says in its wheel's tag from which version on it works.
    minimums = [re.match(r"cp3([0-9]+)-abi3-", tag) for tag in distribution.wheel_tags]
    lowest = min((int(found[1]) for found in minimums if found), default=0)
    return {minor for minor in minors if minor >= lowest}


def _minors_in(allowed: str) -> set[int]:
    try:
        specifiers = SpecifierSet(allowed)
    except InvalidSpecifier:
        return set(_MINORS)
    return {
        minor
        for minor in _MINORS
        if any(specifiers.contains(f"3.{minor}.{patch}") for patch in range(30))
    }


def _minors_needing(requirement: Requirement, platform: str) -> set[int]:
    """Return the versions on which a requirement applies, on any of the platform's systems."""
    if requirement.marker is None:
        return set(_MINORS)
    if "extra" in str(requirement.marker):
        return set()
    system = platforms.system_of(platform)
    systems = [_SYSTEMS[system]] if system in _SYSTEMS else list(_SYSTEMS.values())
    if platform != platforms.ANY:
        processor = _PROCESSORS.get(platform, platform.split("-")[1])
        systems = [each | {"platform_machine": processor} for each in systems]
    needing = set()
    for minor in _MINORS:
        version = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.29"}
        if any(requirement.marker.evaluate(each | version) for each in systems):
            needing.add(minor)
    return needing
