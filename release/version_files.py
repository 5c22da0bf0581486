"""Write what belongs to one version beside its cores: bundles, tarballs, scripts and packages."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from strongroom.locks import checksums
from strongroom.locks import index as indexes
from strongroom.locks.index import IndexEntry, Package
from strongroom.locks.lock import Lock
from strongroom.release import output
from strongroom.release.output import StagedOutput
from strongroom.release.packages import kinds
from strongroom.release.packages.job import Core
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.release.site import bundle, embedded, tarballs
from strongroom.release.site.install_scripts import install_script
from strongroom.release.site.keys import SecretKey
from strongroom.system.filesystem import digests
from strongroom.system.report import Reporter

DOWNLOADED_PACKAGES = ("deb", "rpm")  # People fetch these from the release itself.


class Request(NamedTuple):
    staged: StagedOutput
    locks: list[Lock]  # Their cores are staged.
    earlier: list[Lock]  # This version's other platforms, whose files are in the output folder.
    bundled: Mapping[str, list[BundledPython]]
    site: SiteSettings
    key: SecretKey | None
    bundles_python: bool

    def folder_of(self, lock: Lock) -> Path:
        return self.staged.out if lock in self.earlier else self.staged.folder

    def sign(self, path: Path) -> None:
        if self.key:
            self.key.sign_file(path)


class Written(NamedTuple):
    scripts: list[str]  # Their kinds.
    installer: indexes.Installer | None
    pythons: list[indexes.Python]
    packages: list[Package]
    warnings: list[str]

    def added_to(self, entry: IndexEntry) -> IndexEntry:
        return entry._replace(
            installer=self.installer, pythons=tuple(self.pythons), packages=tuple(self.packages)
        )


def write(request: Request, reporter: Reporter) -> Written:
    folder = request.staged.folder
    installer = embedded.build(request.key.public if request.key else None)
    for lock in request.locks:
        request.sign(output.lock_path(folder, lock.platform))
        pythons = request.bundled[lock.platform]
        pythons = [each for each in pythons if request.bundles_python or each.description.is_whole]
        # A signed lock covers its core, but not the installer beside it.
        request.sign(bundle.write_bundle(folder, lock, installer, pythons))
    for lock in request.earlier:
        output.write_lock_and_checksum(lock, folder)
        request.sign(output.lock_path(folder, lock.platform))
    locks = sorted([*request.locks, *request.earlier], key=lambda lock: lock.platform)
    has_scripts = install_script.is_possible(locks)
    obstacle = _obstacle_to_plain_copies(request) if has_scripts or request.site.packages else None
    plain: dict[str, Path] = {}
    if has_scripts and obstacle is None:
        plain, obstacle = _write_tarballs(request)
    scripts = []
    if has_scripts:
        scripts = install_script.write(folder, locks, request.bundled, plain, installer)
    for name in scripts:
        request.sign(folder / install_script.versioned_name(locks[0], name))
    cores = [
        Core(
            lock,
            request.folder_of(lock) / lock.core_name,
            plain.get(lock.platform),
            request.bundled[lock.platform],
        )
        for lock in locks
    ]
    packages: list[Package] = []
    if obstacle:
        warnings = [
            f"There is no {kind} package, since {obstacle}." for kind in request.site.packages
        ]
    else:
        packages, warnings = kinds.build_all(folder, cores, request.site, reporter)
    _write_sums(request, cores, packages)
    pinned_installer = (
        _pin_installer(folder / install_script.installer_name(locks[0])) if scripts else None
    )
    return Written(scripts, pinned_installer, _pin_pythons(cores), packages, warnings)


def _obstacle_to_plain_copies(request: Request) -> str | None:
    reasons = (
        tarballs.obstacle(lock, request.staged.folder / lock.core_name) for lock in request.locks
    )
    return next(filter(None, reasons), None)


def _write_tarballs(request: Request) -> tuple[dict[str, Path], str | None]:
    """Return each platform's tarball. If one does not work, return none, and the reason."""
    suited = list(filter(tarballs.suits, request.locks))
    written = {lock.platform: tarballs.write(request.staged.folder, lock) for lock in suited}
    for lock in suited:
        if failure := tarballs.failure_of_profile(written[lock.platform], lock):
            for path in written.values():
                path.unlink()
            return {}, f"it fails its profile as a plain copy. {failure.rstrip('.')}"
    earlier = {
        lock.platform: request.staged.out / tarballs.file_name(lock) for lock in request.earlier
    }
    return written | {platform: path for platform, path in earlier.items() if path.is_file()}, None


def _write_sums(request: Request, cores: list[Core], packages: list[Package]) -> None:
    """List everything that a person might download, under the name that it is served by."""
    sha256s = {
        Path(each.path).name: each.sha256 for each in packages if each.kind in DOWNLOADED_PACKAGES
    }
    for core in cores:
        sha256s[core.path.name] = core.lock.archive.sha256
        others = [
            core.path.with_name(core.lock.bundle_name),
            core.tarball,
            *(each.path for each in core.pythons),
        ]
        sha256s |= {
            path.name: digests.sha256_of_file(str(path))
            for path in others
            if path and path.is_file()
        }
    path = request.staged.folder / install_script.versioned_name(cores[0].lock, checksums.LIST)
    path.write_bytes(b"".join(checksums.dump(sha256s[name], name) for name in sorted(sha256s)))
    request.sign(path)


def _pin_installer(path: Path) -> indexes.Installer:
    sha256 = digests.sha256_of_file(str(path))
    return indexes.Installer(embedded.VERSION, embedded.OLDEST_PYTHON, path.stat().st_size, sha256)


def _pin_pythons(cores: list[Core]) -> list[indexes.Python]:
    return [
        indexes.Python(
            platform=core.lock.platform,
            name=python.path.name,
            version=python.description.version,
            runs_on=tuple(python.description.platforms),
            size=python.path.stat().st_size,
            sha256=digests.sha256_of_file(str(python.path)),
        )
        for core in cores
        for python in core.pythons
    ]
