"""Pick each platform's asset by the files' names alone. A doubt is named, and never guessed at."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from strongroom.installer.resolve import asset_names
from strongroom.installer.resolve.asset_names import OTHER, UNIVERSAL, AssetName
from strongroom.installer.resolve.release_index import Picks
from strongroom.locks.platforms import ANY, PLATFORMS, USUAL
from strongroom.system.archives import registry

# An archive comes before a bare file, since it is smaller and brings the man pages along.
_KINDS = ("tar.gz", "tar.xz", "tar.zst", "tar.bz2", "zip", "tar", "gz", "xz", "zst", "bz2", "file")
_LIBRARIES = {"windows": ("msvc", None, "gnu"), "linux": (None, "gnu", "musl"), "macos": (None,)}
_INSTALLERS = {"pkg": "macos", "dmg": "macos", "msi": "windows"}
_SHOWN_NAMES = 6


def pick(
    names: Sequence[str], version: str, own_names: tuple[str, ...], patterns: Mapping[str, str]
) -> Picks:
    """Pick each platform's file. `own_names` are the program's possible names, likeliest first."""
    picks = Picks({}, {})
    for platform, pattern in patterns.items():
        found = _matching(names, pattern.replace("{version}", version))
        if len(found) == 1:
            picks.assets[platform] = found[0]
        elif found:
            picks.doubts[platform] = f"it may be {listed(found, ' or ')}"
        else:
            picks.doubts[platform] = f"no asset is named like {pattern}"

    usable = [each for name in names if (each := asset_names.parse(name, version, own_names))]
    # One pattern shows which of several programs is meant, and so settles the other platforms.
    chosen = {each.program for each in usable if each.name in picks.assets.values()}
    program = chosen.pop() if len(chosen) == 1 else _main_program(usable, own_names)
    usable = _with_linux_inferred(usable, program)
    for platform in PLATFORMS:
        if platform == ANY or platform in patterns:
            continue
        fitting = [each for each in usable if _rank(each, platform)]
        best = _best([each for each in fitting if each.program == program], platform)
        if len(best) == 1:
            picks.assets[platform] = best[0]
        elif fitting:
            candidates = best or [each.name for each in fitting]
            picks.doubts[platform] = f"it may be {listed(candidates, ' or ')}"

    _name_installers(picks, names, version, own_names)
    for platform in ("linux-x86_64", "linux-aarch64"):
        # A lone musl build is most often static. Its header will show whether it is.
        musl = f"{platform}-musl"
        if musl not in patterns and picks.assets.get(musl) == picks.assets.get(platform):
            picks.assets.pop(musl, None)
        if musl not in patterns:
            picks.doubts.pop(musl, None)
    return picks


def _name_installers(
    picks: Picks, names: Sequence[str], version: str, own_names: tuple[str, ...]
) -> None:
    """Say so where a platform has only an installer, which cannot be pinned."""
    for name in names:
        stem, _, ending = name.rpartition(".")
        parsed = asset_names.parse(stem, version, own_names) if ending in _INSTALLERS else None
        for platform in USUAL:
            if (
                parsed
                and platform not in picks.assets
                and _rank(parsed._replace(system=_INSTALLERS[ending]), platform)
            ):
                picks.doubts.setdefault(platform, f"there is only {name}, which is an installer")


def listed(names: Sequence[str], joint: str = ", ") -> str:
    more = f"{joint}{len(names) - _SHOWN_NAMES} more" if names[_SHOWN_NAMES:] else ""
    return joint.join(names[:_SHOWN_NAMES]) + more


def _matching(names: Sequence[str], pattern: str) -> list[str]:
    """List the names that fit a pattern, without checksum files and signatures."""
    if pattern in names:
        return [pattern]
    found = [name for name in names if fnmatchcase(name.lower(), pattern.lower())]
    return [name for name in found if asset_names.parse(name, "")] or found


def _main_program(assets: list[AssetName], own_names: tuple[str, ...]) -> str | None:
    """Choose once for all platforms, so that none gets a neighbour in place of a missing build."""
    marked = [each for each in assets if each.system or each.architecture]
    programs = {each.program: each.words for each in marked}
    bare = {each.program for each in assets if each.kind == registry.BARE_FILE.name}
    for name in map(asset_names.plain, own_names):
        if name in programs or name in bare:
            return name
    # The others are its variants, such as `demo-fips` or `demo-server` beside `demo`.
    for program, words in programs.items():
        if all(other[: len(words)] == words for other in programs.values()):
            return program
    return None


def _with_linux_inferred(assets: list[AssetName], program: str | None) -> list[AssetName]:
    """Take the files that name no system as Linux's, if no file names Linux.

    An archive may hold sources, or a program for another system, so it needs more signs.
    """
    systems = {each.system for each in assets if each.program == program}
    if "linux" in systems:
        return assets
    inferred = []
    for each in assets:
        is_bare = each.kind == registry.BARE_FILE.name
        is_the_rest = each.architecture is not None and ("macos" in systems or bool(each.library))
        if each.system is None and each.program == program and (is_bare or is_the_rest):
            inferred.append(each._replace(system="linux"))
        else:
            inferred.append(each)
    return inferred


def _best(assets: list[AssetName], platform: str) -> list[str]:
    ranks = {each.name: _rank(each, platform) for each in assets}
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]


def _rank(asset: AssetName, platform: str) -> tuple[int, ...]:
    """Return a sort key, the best first. It is empty for an asset that is for another platform."""
    system, architecture, *musl = platform.split("-")
    libraries = ("musl",) if musl else _LIBRARIES[system]
    if asset.system != system or asset.architecture == OTHER or asset.library not in libraries:
        return ()
    # A name with no processor is the oldest kind of build, which on macOS may serve both.
    architectures: list[str | None] = [architecture]
    if system == "macos" or architecture == "x86_64":
        architectures += [UNIVERSAL, None]
    if asset.architecture not in architectures:
        return ()
    is_zip_for_windows = system == "windows" and asset.kind == "zip"
    return (
        architectures.index(asset.architecture),
        libraries.index(asset.library),
        asset.extras,
        -1 if is_zip_for_windows else _KINDS.index(asset.kind),
    )
