"""Download the picked assets of a release, and make each platform's lock."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.resolve.addresses import AnyIndex
from strongroom.installer.resolve.forge import ForgeIndex
from strongroom.installer.resolve.picking import listed
from strongroom.installer.resolve.release_index import ReleaseFile
from strongroom.installer.resolve.short_names import ShortNameIndex
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.selection import Candidate
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import NotFound
from strongroom.lifecycle.upstream import archive_commands, inspecting, site_locks
from strongroom.lifecycle.upstream.archive_commands import Sought
from strongroom.lifecycle.upstream.inspecting import Opened
from strongroom.lifecycle.upstream.provenance import Download, ProvenanceChecker
from strongroom.locks import lock as locks
from strongroom.locks import platforms, upstream
from strongroom.locks.lock import Archive, Lock, Sha256
from strongroom.locks.upstream import PinRequest, PlatformPin
from strongroom.release.init import manuals
from strongroom.release.recipes import binaries
from strongroom.release.recipes.binaries import Binary
from strongroom.system import libraries, parallel
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

# These say that one file does not serve one platform. Any other error stops the whole pin.
_UNFIT = ("selection_required", "unsupported_platform", "unsafe_layout", "invalid_lock")
_BATCH_FILE = Binary("a batch file", ("windows-x86_64", "windows-aarch64"), is_script=True)


class PinnedRelease(NamedTuple):
    pins: dict[str, PlatformPin]
    left_out: dict[str, StrongroomError]  # Why an asset did not turn out to serve its platform.
    files: dict[str, Path]  # What was downloaded, by its SHA-256.
    key: str | None  # The one to remember.
    warnings: list[str]


class Assets(NamedTuple):
    """The files of one release that are to be pinned."""

    version: str
    own_names: tuple[str, ...]
    by_platform: Mapping[str, ReleaseFile]
    are_listed: bool  # Otherwise their addresses were made from a pattern, and may lead nowhere.


def pin(
    index: AnyIndex,
    release: Candidate,
    request: PinRequest,
    names: Mapping[str, str],
    scratch: Path,
    reporter: Reporter,
) -> PinnedRelease:
    """Make a lock for each platform in `names`, from the file of that name."""
    if isinstance(index, SiteIndex):
        site_pins, key = site_locks.pin(index, release.version, names, request)
        return PinnedRelease(site_pins, {}, {}, key, [])
    libraries.require("elftools")
    by_platform = {each: index.locate(release, request, each, name) for each, name in names.items()}
    own_names = index.program_names(release, request)
    assets = Assets(release.version, own_names, by_platform, index.lists_files)
    downloads = _download_all(assets, scratch, reporter)
    github = index if isinstance(index, ForgeIndex) and index.repository.github else None
    checker = ProvenanceChecker(request, github, are_listed=assets.are_listed)
    checks = {
        url: checker.checks_of(each)
        for url, each in downloads.items()
        if isinstance(each, Download)
    }
    if isinstance(index, ShortNameIndex):
        _require_checked(checks)
    pins: dict[str, PlatformPin] = {}
    left_out = {}
    passed_over: dict[str, None] = {}
    # Windows comes last, since the others show which of its batch files are commands.
    for platform in sorted(by_platform, key=lambda each: each.startswith("windows")):
        asset = by_platform[platform]
        download = downloads[asset.url]
        if isinstance(download, StrongroomError):
            left_out[platform] = download
            continue
        try:
            known = {
                name
                for pin in (*pins.values(), *request.before.values())
                for name in pin.lock.commands
            }
            lock, others = _lock_of(download, platform, assets, request, scratch, known)
        except StrongroomError as error:
            if error.code not in _UNFIT:
                raise
            left_out[platform] = error
        else:
            pins[lock.platform] = PlatformPin(lock, checks[asset.url])
            passed_over |= dict.fromkeys(others)
    warnings = checker.warnings
    if passed_over and not request.before:
        warnings.append(
            f"{request.name}: Its archive also holds {listed(list(passed_over))}. For other "
            "commands, name each one with --command."
        )
    is_signed = any(upstream.MINISIGN in pin.vouched_by for pin in pins.values())
    files = {each.sha256: each.path for each in downloads.values() if isinstance(each, Download)}
    return PinnedRelease(
        pins, left_out, files, request.upstream.key if is_signed else None, warnings
    )


def _require_checked(checks: Mapping[str, tuple[str, ...]]) -> None:
    for url in (url for url, passed in checks.items() if not passed):
        raise StrongroomError(
            "digest_mismatch",
            f"Its publisher gives no checksum for {url}",
            hint="Take another version. To pin it unchecked, give its address with {version}.",
        )


def _download_all(
    assets: Assets, scratch: Path, reporter: Reporter
) -> dict[str, Download | StrongroomError]:
    distinct = list({asset.url: asset for asset in assets.by_platform.values()}.values())

    def download(asset: ReleaseFile, reporter: Reporter) -> Download | StrongroomError:
        source = source_at(asset.url)
        if source.is_local:
            message = f"The release gives no address for {asset.name}."
            raise StrongroomError("insecure_url", message, hint="Tell the forge's owner.")
        source.require_fit_for_core()
        path = scratch / f"asset-{distinct.index(asset)}"
        try:
            with path.open("w+b") as file:
                spool = inspecting.obtain(source, file, reporter)
        except NotFound as missing:
            if assets.are_listed:
                raise
            return missing
        return Download(asset, path, spool.size, spool.sha256)

    total = sum(asset.size or 0 for asset in distinct) or None
    results = parallel.each(download, distinct, reporter, total)
    return {asset.url: result for asset, result in zip(distinct, results, strict=True)}


def _lock_of(
    download: Download,
    platform: str,
    assets: Assets,
    request: PinRequest,
    scratch: Path,
    elsewhere: Collection[str],
) -> tuple[Lock, list[str]]:
    """Return the lock, and the names of the programs that it passes over."""
    name = download.asset.name
    system = platforms.system_of(platform)
    sought = Sought(
        name, assets.version, system, assets.own_names, request.upstream.commands, elsewhere
    )
    single_name = _name_if_single(request, sought) + (".exe" if system == "windows" else "")
    with download.path.open("rb") as file, trees.scratch_folder(str(scratch)) as folder:
        opened = inspecting.open_file(file, name, single_name)
        chosen = archive_commands.choose(opened, sought)
        copies = inspecting.extract(opened, chosen.commands.values(), Path(folder))
        headers = {
            command: _BATCH_FILE
            if program.path.lower().endswith((".cmd", ".bat"))
            else _header_of(copies[program.sha256], f"{program.path} in {name}")
            for command, program in chosen.commands.items()
        }
    platform = _platform_of(headers, platform, name, assets)
    lock = Lock(
        name=request.name,
        version=assets.version,
        platform=platform,
        archive=Archive(
            download.asset.url, download.size, Sha256(download.sha256), kind=opened.kind.name
        ),
        executable=next(iter(chosen.commands.values())),
        # A script among native programs, such as npm beside node, must not keep them out.
        requires=inspecting.requirements_of(
            [each for each in headers.values() if not each.is_script] or headers.values()
        ),
        commands=chosen.commands,
    )
    lock = inspecting.finished(lock if system == "windows" else _with_help(lock, opened), opened)
    # It is read back, so that a name which no lock may hold is refused here.
    return locks.parse(locks.dump(lock), f"The lock for {name}"), chosen.passed_over


def _name_if_single(request: PinRequest, sought: Sought) -> str:
    """Return the command that a bare file becomes. It keeps the name that it was first given."""
    if request.upstream.commands:
        return next(iter(request.upstream.commands))
    if request.is_named:
        return request.name
    for pin in request.before.values():
        if len(pin.lock.commands) == 1:
            return next(iter(pin.lock.commands))
    return archive_commands.command_name(sought.asset, sought)


def _header_of(copy: Path, shown: str) -> Binary:
    try:
        return binaries.inspect_executable(copy, None)
    except binaries.NotRunnable as problem:
        hint = "Name another file with --asset PLATFORM=PATTERN, or with --command NAME=PATH."
        raise StrongroomError("unsupported_platform", f"{shown} {problem}.", hint=hint) from None


def _platform_of(headers: Mapping[str, Binary], picked: str, asset: str, assets: Assets) -> str:
    """Return the platform that the programs' headers allow. It may turn out to be musl's."""
    musl = f"{picked}-musl"
    for platform in (picked,) if musl in assets.by_platform else (picked, musl):
        if all(platform in header.platforms for header in headers.values()):
            return platform
    command, header = next(each for each in headers.items() if picked not in each[1].platforms)
    raise StrongroomError(
        "unsupported_platform",
        f"{command} in {asset} is {header.description}.",
        expected=f"a program for {picked}",
        hint=f"If another file is meant, name it with --asset {picked}=PATTERN.",
    )


def _with_help(lock: Lock, opened: Opened) -> Lock:
    """Add the man pages and completions that are named after a command, or lie in a man folder."""
    top = lock.executable.path.partition("/")[0] + "/"
    if not all(name.startswith(top) for name in opened.contents.sha256s):
        top = ""
    programs = {program.path for program in lock.all_programs}
    names = [
        name.removeprefix(top) for name in sorted(opened.contents.sha256s) if name not in programs
    ]
    patterns = manuals.man_pages(names, lock.commands)
    pages = [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
    completions = manuals.completions(names, lock.commands)
    return lock._replace(
        man=tuple(top + page for page in pages),
        completions={
            shell: tuple(top + each for each in found) for shell, found in completions.items()
        },
    )
