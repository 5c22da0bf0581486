"""Write a site's TUF metadata with python-tuf. A minisign key is a TUF key: both are Ed25519."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TypeVar

from securesystemslib.signer import CryptoSigner, SSlibKey
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp
from tuf.api.serialization.json import JSONSerializer

from strongroom.locks import index as indexes
from strongroom.locks import metadata
from strongroom.locks.minisign import PublicKey
from strongroom.release.history.reading import History
from strongroom.release.site.keys import SecretKey
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests

T = TypeVar("T", Root, Snapshot, Targets, Timestamp)
NEVER = datetime(9999, 1, 1, tzinfo=timezone.utc)


def for_key(
    history: History, key: SecretKey | None, *, unsigned: bool, break_updates: bool
) -> History:
    """Return the history with the roots that this key can sign under.

    Users have pinned the present key, so each flag is needed to drop it or to replace it.
    """
    pairs = history.keys
    current = pairs[-1][1] if pairs else None
    if current == (key.public if key else None):
        return history
    found = f"key {key.public.id}" if key else "no key"
    if len(pairs) > 1:
        root_key, release_key = pairs[-1]
        if_lost = (
            "start again in an empty folder, for a new address"
            if root_key == release_key
            else "name a new one with `strongroom rotate DIR --sign RECOVERY_KEY --to NEW_KEY`"
        )
        raise StrongroomError(
            "usage",
            "This site's keys have changed, and only its present release key can sign for it.",
            expected=f"--sign with key {release_key.id}",
            found=found,
            hint=f"Use that key. If it is lost, {if_lost}.",
        )
    if current and key is None and not unsigned:
        raise forgotten_key(current)
    if current and key and not break_updates:
        raise StrongroomError(
            "destination_refused",
            "Another key has signed the earlier releases, so their users would refuse this one.",
            expected=f"--sign with key {current.id}",
            found=found,
            hint="Use that key. To move users to a new one, use `strongroom rotate`. If that was "
            "done in another folder, add --previous with the site's address. If the old "
            "key is lost, add --break-updates, and each user must pin the new one by hand.",
        )
    return history._replace(roots=(new_root(1, key.public, key.public, [key]),) if key else ())


def forgotten_key(current: PublicKey | None) -> StrongroomError:
    return StrongroomError(
        "destination_refused",
        "The earlier releases are signed, so their users would refuse one that is not.",
        expected=f"--sign with key {current.id}" if current else None,
        hint="Add --sign with their key. To drop the signatures on purpose, add --unsigned.",
    )


def new_root(
    version: int, root_key: PublicKey, release_key: PublicKey, signers: Sequence[SecretKey]
) -> bytes:
    """Return a signed root. The same keys give the same bytes, also in an empty folder."""
    root = Root(version, expires=NEVER, consistent_snapshot=True)
    root.add_key(_tuf_key(root_key), "root")
    for role in ("targets", "snapshot", "timestamp"):
        root.add_key(_tuf_key(release_key), role)
    return _signed(root, signers)


def write(folder: Path, history: History, keys: Sequence[SecretKey]) -> datetime | None:
    """Write a new generation of metadata, and every root. Return when it expires, if it does."""
    assert history.index
    # The clock lets a release that knows no history come after those that were before it.
    number = max(history.number + 1, time.time_ns() // 1_000_000)
    expires = None
    if history.index.expires_after:
        now = datetime.fromtimestamp(time.time(), timezone.utc).replace(microsecond=0)
        expires = now + timedelta(seconds=history.index.expires_after)
    index = indexes.dump(history.index)
    listed = {indexes.FILE_NAME: TargetFile.from_data(indexes.FILE_NAME, index, ["sha256"])}
    targets = _signed(Targets(number, expires=NEVER, targets=listed), keys)
    about_targets = {"targets.json": MetaFile.from_data(number, targets, ["sha256"])}
    snapshot = _signed(Snapshot(number, expires=NEVER, meta=about_targets), keys)
    about_snapshot = MetaFile.from_data(number, snapshot, ["sha256"])
    files = {
        metadata.index_name(digests.sha256_of([index])): index,
        f"{number}.targets.json": targets,
        f"{number}.snapshot.json": snapshot,
        metadata.TIMESTAMP: _signed(
            Timestamp(number, expires=expires or NEVER, snapshot_meta=about_snapshot), keys
        ),
    }
    files |= {metadata.root_name(version): root for version, root in enumerate(history.roots, 1)}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return expires


def _tuf_key(public: PublicKey) -> SSlibKey:
    value = {"public": public.key.hex()}
    identifier = digests.sha256_of([public.key])
    return SSlibKey(identifier, "ed25519", "ed25519", value, {metadata.KEY_FIELD: public.text})


def _signed(content: T, signers: Sequence[SecretKey]) -> bytes:
    envelope = Metadata(content)
    for key in {each.public: each for each in signers}.values():
        envelope.sign(CryptoSigner(key.signer, _tuf_key(key.public)), append=True)
    return envelope.to_bytes(JSONSerializer(compact=True))
