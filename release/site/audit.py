"""Audit a published release: each lock and core, its checksum files, its bundle and scripts."""

import os
from collections.abc import Sequence
from functools import partial
from typing import IO, NamedTuple

from strongroom.installer.chain import admission, contents, layout, unpacking
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.chain.fetch import VerifiedArchive, fetch_core, fetch_pinned
from strongroom.installer.sources import finding
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import NotFound, Offer, Source
from strongroom.installer.sources.spool import Spool
from strongroom.installer.trust.policy import Policy
from strongroom.locks import checksums
from strongroom.locks.lock import Archive, Sha256
from strongroom.locks.platforms import PLATFORMS
from strongroom.release.site.install_scripts import install_script, machines
from strongroom.release.site.install_scripts.machines import Pinned
from strongroom.system import limits
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, trees
from strongroom.system.report import Reporter


class Audited(NamedTuple):
    locks: list[AdmittedLock]
    warnings: list[str]


def audit(
    source: Source,
    archive: str | None,
    policy: Policy,
    reporter: Reporter,
    for_bundles: Policy | None = None,
    listed: Sequence[Offer] = (),
) -> Audited:
    """Take every platform's lock through each check that does not depend on this machine.

    `for_bundles` replaces the policy for them, since they keep the key of their day. `listed`
    are the locks from an index, for a site that serves none under a plain name.
    """
    # A file that the user names can be the core of only one lock, which is this machine's.
    offers = [] if archive else listed or list(finding.all_locks(source, PLATFORMS))
    audited = Audited([], [])
    for offer in offers or [finding.best_lock(source)]:
        admitted, its_warnings = check_lock(offer, archive, policy, reporter, for_bundles)
        audited.locks.append(admitted)
        audited.warnings.extend(its_warnings)
    warnings = []
    releases = sorted({_release_of(each) for each in audited.locks})
    if len(releases) > 1:
        warnings.append(f"The platforms' locks are of different releases: {', '.join(releases)}.")
    # A lock that the user names by itself says nothing about the rest of its folder.
    if source.is_folder() and install_script.is_possible([each.lock for each in audited.locks]):
        for name in install_script.SCRIPTS:
            places = [source.child(name)] if listed else audited.locks[0].offer.location.near(name)
            warnings += _check_script_if_there(name, places, audited.locks, policy, reporter)
    reporter.warn_all(warnings)
    audited.warnings.extend(warnings)
    return audited


def check_lock(
    offer: Offer,
    archive: str | None,
    policy: Policy,
    reporter: Reporter,
    for_bundles: Policy | None = None,
) -> tuple[AdmittedLock, list[str]]:
    """Check one lock, its core and its bundle. Return it with any warnings."""
    reporter.note(f"Checking {offer.location.shown}")
    admitted = admission.admit_for_audit(policy.trust(offer, reporter))
    warnings = _check_core(admitted, archive, reporter)
    _check_checksum_files(admitted, reporter)
    for location in offer.location.near(admitted.lock.bundle_name):
        _check_bundle_if_there(admitted, location, for_bundles or policy, reporter)
    return admitted, warnings


def _release_of(admitted: AdmittedLock) -> str:
    return f"{admitted.lock.name} {admitted.lock.version}"


def _check_core(admitted: AdmittedLock, archive: str | None, reporter: Reporter) -> list[str]:
    """Apply checks 4 to 8 without unpacking, and return any warnings."""
    with (
        trees.scratch_folder() as scratch,
        fetch_core(admitted, archive, scratch, reporter) as verified,
    ):
        found = unpacking.inspect(verified.entries(), layout.Layout.for_lock(verified.lock))
        reporter.passed("layout", layout.describe(len(found.sha256s)))
        contents.check_contents(verified.lock, found, partial(_read_sbom, verified), reporter)
    return verified.warnings


def _read_sbom(archive: VerifiedArchive, name: str) -> bytes | None:
    found = unpacking.read_files(
        archive.entries(), lambda entry: entry.name == name and entry.size <= limits.SBOM_BYTES
    )
    return found.get(name)


def _check_checksum_files(admitted: AdmittedLock, reporter: Reporter) -> None:
    lock = admitted.lock
    name = lock.core_name + checksums.SUFFIX
    for location in admitted.offer.location.near(name):
        sidecar = location.read_if_there("digest_mismatch")
        if sidecar is not None:
            checksums.check(sidecar, lock.core_name, lock.archive.sha256)
            reporter.passed("checksum", name)


def _check_bundle_if_there(
    admitted: AdmittedLock, location: Source, policy: Policy, reporter: Reporter
) -> None:
    name = admitted.lock.bundle_name
    sidecar = location.with_suffix(checksums.SUFFIX).read_if_there("digest_mismatch")
    # A forge has one list of digests, with one signature, in place of those beside each file.
    sums_location = location.relative(f"./{checksums.LIST}")
    sums = None if sidecar else sums_location.read_if_there("digest_mismatch")
    stated = checksums.in_list(sums, name) if sums else []
    with trees.scratch_folder() as scratch, open(os.path.join(scratch, "bundle"), "w+b") as file:
        spool = Spool(file, None)
        try:
            location.copy_to(spool, reporter)
        except NotFound:
            if sidecar is None and not stated:
                return
            raise _lacking(name) from None
        file.seek(0)
        if sidecar is not None:
            checksums.check(sidecar, name, spool.sha256)
            policy.check_file(location, digests.pieces_of(file), name)
        elif sums and stated:
            checksums.require_agreement(stated, {"sha256": spool.sha256}, name, checksums.LIST)
            policy.check_file(sums_location, [sums], checksums.LIST)
        else:
            raise _lacking(name + checksums.SUFFIX)
        _check_bundle_contents(admitted, file)
    reporter.passed("bundle", name)


def _lacking(name: str) -> StrongroomError:
    return StrongroomError("evidence_mismatch", f"The release lacks {name}.", hint="Upload it.")


def _check_bundle_contents(admitted: AdmittedLock, file: IO[bytes]) -> None:
    lock = admitted.lock
    found = unpacking.inspect(zip_entries.read_entries(file), layout.Layout()).sha256s
    expected = {
        lock.core_name: lock.archive.sha256,
        f"locks/{lock.platform}.toml": digests.sha256_of([admitted.offer.data]),
    }
    for item in lock.evidence:
        if item.kind == "sbom":
            expected[f"sbom/{lock.name}.cdx.json"] = item.sha256
    for name, sha256 in expected.items():
        inside = found.get(f"{lock.bundle_name.removesuffix('.zip')}/{name}")
        if inside != sha256:
            raise StrongroomError(
                "digest_mismatch",
                f"{name} in {lock.bundle_name} is not the release's.",
                expected=f"SHA-256 {sha256}",
                found=f"SHA-256 {inside}" if inside else "no such file",
                hint="Make the release again, and upload all of it.",
            )


def _check_script_if_there(
    name: str, places: list[Source], locks: list[AdmittedLock], policy: Policy, reporter: Reporter
) -> list[str]:
    """Fetch what the script would fetch, and return any warnings."""
    for location in places:
        script = location.read_if_there("digest_mismatch")
        release = install_script.release_of(script) if script else None
        if script is None or release is None:
            continue
        its_locks = [each for each in locks if _release_of(each) == release]
        if not its_locks:
            return [f"{location.shown} installs {release}, which is not this release."]
        policy.check_file(location, [script], name)
        for pinned in machines.pinned_in(script.decode("ascii", "replace")):
            _check_pinned(pinned, location, its_locks, reporter)
        reporter.passed("script", name)
        break
    return []


def _check_pinned(
    pinned: Pinned, script: Source, locks: list[AdmittedLock], reporter: Reporter
) -> None:
    if script.is_local:
        sources = [script.relative(f"./{pinned.name}")]
        if not os.path.isfile(sources[0].address):
            raise _lacking(pinned.name)
    else:
        sources = [source_at(address) for address in pinned.addresses]
    kind = "tar.gz" if pinned.name.endswith(".tar.gz") else "zip"
    pin = Archive(pinned.name, pinned.size, Sha256(pinned.sha256), kind=kind)
    with trees.scratch_folder() as scratch, fetch_pinned(pin, sources, scratch, reporter) as found:
        if pinned.name != install_script.installer_name(locks[0].lock):
            return
        inside = unpacking.inspect(zip_entries.read_entries(found.file), layout.Layout()).sha256s
    for each in locks:
        name = f"locks/{each.lock.platform}.toml"
        if name in inside and inside[name] != digests.sha256_of([each.offer.data]):
            raise StrongroomError(
                "digest_mismatch",
                f"{name} in {pinned.name} is not the release's.",
                hint="Make the release again, and upload all of it.",
            )
