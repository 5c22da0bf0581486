"""An update by a patch gives the very tree of the core, or else takes the core."""

import bz2
import io
import json
import random
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.locks import index
from strongroom.release.history import patches
from strongroom.system import limits
from strongroom.system.archives.entries import BadArchive
from strongroom.system.archives.patches import bsdiff
from support.machine import posix, refused, tree
from support.servers.sites import Site

pytestmark = posix("the library that makes patches is not installed under Wine")
BULK = random.Random(0).randbytes(300_000)


def files_of(version):
    return {
        "lib/same": BULK[:100_000],
        f"lib/libz.so.{version}": BULK[100_000:200_000] + version.encode() + BULK[200_000:],
        f"only-in-{version.replace('1', 'a').replace('2', 'b')}": version,
        f"moved-{'abcd'[int(version[0])]}": BULK[::7],
        "lib/m.py": "",
        "lib/__pycache__/m.pyc": version,
    }


def release(site, *versions, **keys):
    for version in versions:
        result = site.release(version, files=files_of(version), **{"patches": 2, **keys})
    return result


@pytest.fixture
def site(publisher, serve, monkeypatch):
    """The user has 1.0.0 of a signed site that has gone on to 2.0.0."""
    site = Site(publisher, serve, monkeypatch, "key")
    release(site, "1.0.0")
    strongroom.install(site.url, key=site.public("key"))
    release(site, "2.0.0")
    site.server.requests.clear()
    return site


def fetched(site):
    return [
        kind
        for kind in (".patch", ".zip")
        if any(each.path.endswith(kind) for each in site.server.requests)
    ]


def files_in(result):
    return tree(Path(result["executable"]).parents[2])


def test_a_patched_version_is_what_its_core_unpacks_to(site, user):
    updated = strongroom.update("demo")
    assert (fetched(site), user.version()) == ([".patch"], "2.0.0")
    assert {"tree", "layout", "executable", "evidence", "profile"} <= set(updated["checks"])
    assert files_in(updated) == files_in(strongroom.install(site.url, home=user.folder / "other"))
    (patch,) = site.folder.glob("*.patch")
    assert patch.stat().st_size < 5000 and strongroom.verify(site.url)["warnings"] == []


def test_only_the_last_versions_get_one_and_a_release_again_changes_nothing(site):
    release(site, "3.0.0", patches=1)
    before = tree(site.folder)
    next(site.folder.glob("demo-3.0.0*.patch")).unlink()
    release(site, "3.0.0", patches=1)
    assert tree(site.folder) == before
    strongroom.update("demo")
    assert fetched(site) == [".zip"]


def test_betas_do_not_take_the_places_of_stable_versions(site):
    release(site, "3.0.0-rc1", "3.0.0-rc2", "3.0.0", patches=1)
    bases = [path.stem.rpartition("from-")[2] for path in site.folder.glob("demo-3.0.0-l*.patch")]
    assert sorted(bases) == ["2.0.0", "3.0.0-rc2"]


def test_a_file_that_takes_too_long_to_compare_goes_in_whole(site, user, monkeypatch):
    monkeypatch.setattr(limits, "DIFF_SECONDS", 0.0001)
    release(site, "3.0.0")
    assert next(site.folder.glob("demo-3.0.0*from-1*")).stat().st_size > 200_000
    strongroom.update("demo")
    assert (fetched(site), user.version()) == ([".patch"], "3.0.0")


def test_a_version_that_is_released_again_with_other_files_gets_new_patches(site, user):
    site.release("2.0.0", files={"new": BULK}, patches=0, replace=True)
    strongroom.update("demo")
    assert fetched(site) == [".zip"]


def the_patch(site):
    return next(site.folder.glob("*.patch"))


def in_the_runtime(user, name):
    return next(user.app.glob(f"runtimes/*/files/*/{name}"))


FAULTS = {
    "missing": lambda site, user: the_patch(site).unlink(),
    "other bytes": lambda site, user: the_patch(site).write_bytes(
        the_patch(site).read_bytes()[::-1]
    ),
    "a copied file changed": lambda site, user: in_the_runtime(user, "lib/same").write_text("evil"),
    "a patched file changed": lambda site, user: in_the_runtime(user, "lib/libz*").write_bytes(
        BULK
    ),
    "receipt": lambda site, user: next(user.app.glob("runtimes/*/receipt.json")).write_text(
        '{"format": 1, "launch": {}, "folders": [], "files": {"a": 1}}'
    ),
    "a file gone": lambda site, user: in_the_runtime(user, "lib/same").unlink(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_after_any_failure_the_whole_core_is_taken(fault, site, user):
    FAULTS[fault](site, user)
    updated = strongroom.update("demo")
    assert (fetched(site)[-1], user.version()) == (".zip", "2.0.0")
    assert files_in(updated) == files_in(strongroom.install(site.url, home=user.folder / "other"))
    assert not list(user.app.glob(".strongroom-tmp-*"))
    is_the_sites_fault = fault in ("missing", "other bytes")
    assert ("whole core" in str(strongroom.verify(site.url)["warnings"])) == is_the_sites_fault


def test_the_user_hears_why_a_patch_failed(site, user):
    the_patch(site).unlink()
    said = user.run("update", "demo").stderr
    assert "the patch from 1.0.0 failed" in said and "404" in said
    assert fetched(site) == [".patch", ".zip"]


def test_a_lock_that_did_not_come_through_the_index_takes_no_patch(site):
    (lock,) = site.folder.glob("locks/*.toml")
    strongroom.install(f"{site.url}/locks/{lock.name}")
    assert fetched(site) == [".zip"]


def test_the_embedded_installer_applies_one(site, user, either_toolkit):
    assert user.json("update", "demo")["version"] == "2.0.0" and fetched(site) == [".patch"]


def test_links_and_parts_that_were_packed_elsewhere(publisher, serve, monkeypatch, user):
    site = Site(publisher, serve, monkeypatch)
    for version in ("1.0.0", "2.0.0"):
        recipe = publisher.recipe(version, files=files_of(version), patches=1, links="keep")
        (recipe.parent / "src/lib/libz.so").symlink_to(f"libz.so.{version}")
        strongroom.pack(recipe, out=recipe.parent / "part")
        strongroom.build_release(parts=[recipe.parent / "part"], out=site.folder)
        site.server.requests.clear()
        installed = strongroom.install(site.url)
    assert fetched(site) == [".patch"]
    assert files_in(installed) == files_in(strongroom.install(site.url, home=user.folder / "other"))


def test_release_says_why_there_is_no_patch(site, monkeypatch):
    next(site.folder.glob("demo-1.0.0-*[0-9].zip")).unlink()
    monkeypatch.setattr(limits, "PATCHED_FILE_BYTES", 100_000)
    said = " ".join(release(site, "3.0.0")["warnings"])
    assert "from 1.0.0: " in said and "libz.so.3.0.0 has changed, and is larger" in said
    monkeypatch.setattr(patches, "find_spec", lambda _name: None)
    with refused("requirement_unmet", "patches extra"):
        release(site, "3.0.1")
    with refused("invalid_recipe", "patches"):
        release(site, "3.0.1", patches=True)


@given(st.binary(max_size=300), st.lists(st.tuples(st.integers(0, 300), st.binary(max_size=9))))
def test_whatever_the_library_makes_is_applied(old, edits):
    import bsdiff4

    new = b"".join(old[at : at + 60] + extra for at, extra in edits)
    new = bytes((byte + 200) % 256 if at % 23 == 0 else byte for at, byte in enumerate(new))
    patch = bsdiff4.diff(old, new)
    pieces = bsdiff.apply(io.BytesIO(old), io.BytesIO(patch), 0, len(patch), len(new))
    assert b"".join(pieces) == new


@pytest.mark.parametrize("stated", [{"sha256": "../../outside"}, {"size": 2**40}])
def test_an_index_cannot_name_a_path_or_any_size(stated, site):
    listed = json.loads((site.folder / "index.json").read_bytes())
    listed["releases"][-1]["patches"][0] |= stated
    with refused("invalid_lock", *stated):
        index.parse(json.dumps(listed).encode(), "an index")


def test_no_patch_is_made_that_saves_little_or_that_no_installer_would_read(site, monkeypatch):
    unlike = site.release("3.0.0", files={"new": random.Random(1).randbytes(300_000)}, patches=1)
    assert "nearly as large as the core" in str(unlike["warnings"])
    next(site.folder.glob("demo-1.0.0-*.toml")).unlink()
    monkeypatch.setattr(limits, "PATCH_MANIFEST_BYTES", 10)
    said = str(release(site, "3.1.0", patches=3)["warnings"])
    assert ".toml is not there" in said and "too many of its files have changed" in said
    assert not list(site.folder.glob("demo-3*.patch"))


def test_steps_that_get_nowhere_end():
    steps, nothing = bz2.compress(bytes(24) * 100), bz2.compress(b"")
    patch = b"BSDIFF40" + struct.pack("<3Q", len(steps), len(nothing), 5) + steps + nothing * 2
    with pytest.raises(BadArchive, match="too many steps"):
        list(bsdiff.apply(io.BytesIO(), io.BytesIO(patch), 0, len(patch), 5))
