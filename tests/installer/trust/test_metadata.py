"""Signed metadata that is wrong in one way, as Strongroom's own tools would never write it."""

import json
from datetime import datetime, timezone

import pytest
from tuf.api.metadata import Metadata, MetaFile, Snapshot, TargetFile, Targets, Timestamp

import strongroom
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.trust import signed_site, tuf_client
from strongroom.locks import metadata
from strongroom.release.history import signing
from strongroom.release.site import keys
from strongroom.system import limits
from support.machine import refused
from support.publisher import sha256

INDEX = b'{"some": "index"}'


class Site:
    """A folder with one root and one generation of metadata, all signed by the key `first`."""

    def __init__(self, folder):
        self.folder, self.source = folder, source_at(str(folder))
        self.first, self.second = (
            keys.load(strongroom.keygen(out=folder / name)["secret_key"], lambda: None)
            for name in ("first", "second")
        )
        self.write_root(1, self.first, signers=[self.first])
        self.sign(self.first)

    def write_root(self, version, key, signers, release_key=None, change=lambda root: None):
        made = signing.new_root(version, key.public, (release_key or key).public, [])
        root = Metadata.from_bytes(made).signed
        change(root)
        (self.folder / metadata.root_name(version)).write_bytes(signing._signed(root, signers))

    def sign(self, key, name="index.json", hashes=("sha256",), expires=signing.NEVER):
        listed = {name: TargetFile.from_data(name, INDEX, list(hashes))}
        for file, content in {
            "1.targets.json": Targets(1, expires=signing.NEVER, targets=listed),
            "1.snapshot.json": Snapshot(1, expires=signing.NEVER),
            "timestamp.json": Timestamp(1, expires=expires, snapshot_meta=MetaFile(1)),
        }.items():
            (self.folder / file).write_bytes(signing._signed(content, [key]))
        (self.folder / metadata.index_name(sha256(INDEX))).write_bytes(INDEX)

    def start(self, key=None):
        return signed_site.start(self.source, (key or self.first).public)


@pytest.fixture
def site(user):
    return Site(user.folder)


@pytest.mark.parametrize("fault", ["another name", "another digest", "too large"])
def test_the_signed_list_must_pin_an_index_of_a_fit_size(site, monkeypatch, fault):
    assert site.start().index == INDEX
    if fault == "too large":
        monkeypatch.setattr(limits, "INDEX_BYTES", len(INDEX) - 1)
    else:
        site.sign(site.first, **{"name": "other"} if "name" in fault else {"hashes": ["sha512"]})
    with refused("signature_invalid", "it lists no index"):
        site.start()


def test_an_index_that_was_changed_after_signing(site):
    (site.folder / metadata.index_name(sha256(INDEX))).write_bytes(INDEX.upper())
    with refused("signature_invalid", "index.json", "hash"):
        site.start()


def test_a_signed_file_that_is_no_index(site):
    with refused("invalid_lock", "not an index of releases"):
        signed_site.index_of(site.source, site.start())


def test_expired_metadata_is_named_as_such(site):
    site.sign(site.first, expires=datetime(2001, 1, 1, tzinfo=timezone.utc))
    with refused("metadata_expired", "renew"):
        site.start()


def test_a_site_that_has_dropped_its_metadata_is_new_only_to_a_newcomer(site):
    known = site.start()
    (site.folder / "timestamp.json").unlink()
    assert site.start() is None
    with refused("signature_invalid", "has no signed metadata"):
        signed_site.refresh(site.source, known)


def test_a_web_page_in_place_of_the_next_root_counts_as_no_file(site):
    (site.folder / "2.root.json").write_text("\n<html>Welcome</html>")
    assert site.start().keys == (site.first.public,)


def test_a_root_with_a_forged_signature_is_not_the_keys(site):
    path = site.folder / "1.root.json"
    root = json.loads(path.read_bytes())
    root["signatures"][0]["sig"] = "00" * 64
    path.write_text(json.dumps(root))
    assert site.start() is None


def test_a_root_cannot_name_a_release_key_that_has_not_signed_it(site):
    site.sign(site.second)
    site.write_root(2, site.first, [site.first, site.second], release_key=site.second)
    assert site.start().key == site.second.public
    site.write_root(2, site.first, [site.first], release_key=site.second)
    with refused("signature_invalid", "names a key that has not signed it"):
        site.start()


def test_a_root_cannot_label_its_key_as_another(site):
    def relabel(root):
        (key,) = root.keys.values()
        key.unrecognized_fields[metadata.KEY_FIELD] = site.second.public.text

    site.write_root(2, site.first, [site.first], change=relabel)
    assert tuf_client.keys_of((site.folder / "2.root.json").read_bytes()) is None
    with refused("signature_invalid", "names a key that has not signed it"):
        site.start()


def test_a_key_counts_as_given_up_only_if_it_signed_its_successor(site):
    site.sign(site.second)
    site.write_root(2, site.second, [site.first, site.second])
    assert site.start(site.second).keys == (site.first.public, site.second.public)
    site.write_root(2, site.second, [site.second])
    assert site.start(site.second).keys == (site.second.public,)
