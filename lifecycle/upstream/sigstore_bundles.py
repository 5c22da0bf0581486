"""Check that a repository's own workflow signed a file, by an attestation or a cosign bundle."""

import json
import logging
import os
import sys
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from strongroom.installer.sources.known.web import WebSource
from strongroom.release import extras
from strongroom.system import limits
from strongroom.system.errors import StrongroomError

if TYPE_CHECKING:
    from sigstore.models import Bundle
    from sigstore.verify import Verifier
    from sigstore.verify.policy import VerificationPolicy

EXTRA = "Strongroom's sigstore extra"
_ACTIONS = "https://token.actions.githubusercontent.com"
_CHECKED_LOG_ENTRIES = ("dsse", "hashedrekord")  # The library knows no others.
_IN_TOTO = "application/vnd.in-toto+json"
_ROOT_VARIABLE = "STRONGROOM_SIGSTORE_ROOT"


class Unusable(Exception):
    """A bundle can show nothing about a repository. The text says why, as a clause."""


def can_check() -> bool:
    return all(map(find_spec, ("sigstore", "cramjam")))


def missing_extra(name: str) -> StrongroomError:
    return StrongroomError(
        "toolkit_required",
        f"The pinned {name} was checked with Sigstore, and checking a new release needs {EXTRA}.",
        hint=f"{how_to_get_extra()} To go without that check, add --replace-publisher.",
    )


def how_to_get_extra() -> str:
    if sys.version_info < (3, 11):
        return "Install Strongroom with Python 3.11 or newer, which that extra needs."
    return f"To add it, run `{extras.command_to_add('sigstore')}`."


def of_attestation(record: Any) -> bytes:
    """Return the bundle of a record from GitHub's API. It is empty if there is none to read."""
    import cramjam

    if not isinstance(record, dict):
        return b""
    if record.get("bundle"):
        return json.dumps(record["bundle"]).encode()
    if not isinstance(record.get("bundle_url"), str):
        return b""
    # That address is signed, and needs no token. What it serves is a block of Snappy.
    data, _location = WebSource(record["bundle_url"]).read("signature_invalid", limits.INDEX_BYTES)
    try:
        is_small = cramjam.snappy.decompress_raw_len(data) <= limits.INDEX_BYTES
        return bytes(cramjam.snappy.decompress_raw(data)) if is_small else b""
    except cramjam.DecompressionError:
        return b""


def verify(data: bytes, name: str, sha256: str, repositories: list[str]) -> None:
    """Verify a bundle, or raise Unusable. `repositories` are spellings of one address."""
    from sigstore import errors
    from sigstore.models import Bundle
    from sigstore.verify import policy

    try:
        bundle = Bundle.from_json(data)
        certificate = bundle.signing_certificate
    except (errors.Error, ValueError, LookupError, TypeError, AttributeError):
        raise Unusable(
            "it is not in Sigstore's format, with a certificate and a public log entry"
        ) from None
    (entry,) = json.loads(bundle.to_json())["verificationMaterial"]["tlogEntries"]
    if (kind := entry["kindVersion"]["kind"]) not in _CHECKED_LOG_ENTRIES:
        raise Unusable(f"its log entry is of the kind {kind}, which cannot be checked")
    issuer = policy.AnyOf([policy.OIDCIssuerV2(_ACTIONS), policy.OIDCIssuer(_ACTIONS)])
    try:
        issuer.verify(certificate)
    except errors.VerificationError:
        raise Unusable("no workflow on GitHub signed it") from None
    try:
        _require_signed(bundle, sha256, issuer)
    except (errors.Error, ValueError, LookupError, TypeError) as problem:
        raise StrongroomError(
            "signature_invalid",
            f"The Sigstore bundle of {name} does not hold.",
            expected=f"a logged signature on SHA-256 {sha256}",
            found=str(problem)[:300],
            hint="The file or its bundle was changed after it was signed. Tell its publisher.",
        ) from None
    identities: list[VerificationPolicy] = []
    for address in repositories:
        identities.append(policy.OIDCSourceRepositoryURI(address))
        # Certificates from before 2023 name it only in this way.
        identities.append(policy.GitHubWorkflowRepository(urlsplit(address).path.strip("/")))
    try:
        policy.AnyOf(identities).verify(certificate)
    except errors.VerificationError:
        raise StrongroomError(
            "publisher_changed",
            f"{name} was signed by a workflow of another repository.",
            expected=repositories[0],
            found=_signer_of(bundle),
            hint="If you trust it even so, add --replace-publisher, which records no provenance.",
        ) from None


def _require_signed(bundle: "Bundle", sha256: str, issuer: "VerificationPolicy") -> None:
    from sigstore.hashes import Hashed
    from sigstore_models.common.v1 import HashAlgorithm

    verifier = _verifier(os.environ.get(_ROOT_VARIABLE))
    if "dsseEnvelope" not in json.loads(bundle.to_json()):
        hashed = Hashed(algorithm=HashAlgorithm.SHA2_256, digest=bytes.fromhex(sha256))
        verifier.verify_artifact(hashed, bundle, issuer)
        return
    kind, payload = verifier.verify_dsse(bundle, issuer)
    subjects = json.loads(payload)["subject"] if kind == _IN_TOTO else []
    if sha256 not in [subject["digest"].get("sha256") for subject in subjects]:
        raise ValueError("a statement about other files")


def _signer_of(bundle: "Bundle") -> str:
    from cryptography import x509

    names = bundle.signing_certificate.extensions.get_extension_for_class(
        x509.SubjectAlternativeName
    )
    return ", ".join(names.value.get_values_for_type(x509.UniformResourceIdentifier))


@cache
def _verifier(root: str | None) -> "Verifier":
    from sigstore import errors
    from sigstore.models import TrustedRoot
    from sigstore.verify import Verifier

    logging.getLogger("sigstore").addHandler(logging.NullHandler())  # Or it prints on stderr.
    if root:
        try:
            return Verifier(trusted_root=TrustedRoot.from_file(root))
        except (OSError, ValueError, errors.Error):
            message = f"{root} cannot be read as a trusted root of Sigstore."
            raise StrongroomError(
                "usage", message, hint=f"Correct or unset {_ROOT_VARIABLE}."
            ) from None
    try:
        return Verifier.production()
    except errors.Error:
        # A company's network may not reach Sigstore. The library brings a copy of its keys.
        return Verifier.production(offline=True)
