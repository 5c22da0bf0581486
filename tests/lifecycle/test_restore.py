"""`restore`: a good backup comes back exactly, and a bad one touches nothing."""

import base64
import json
import os
import random
import shutil
import stat
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest

import strongroom
from strongroom.lifecycle.backups import age
from strongroom.system import limits
from strongroom.system.filesystem import names
from support.backups import LEDGER, backed_up_store, fill_with_oddities
from support.machine import WINDOWS, posix, refused, tree
from support.publisher import make_zip, sha256


@pytest.fixture(autouse=True)
def quick_passphrases(monkeypatch):
    monkeypatch.setattr(age, "WORK_FACTOR", 4)


@pytest.fixture
def saved(publisher, user):
    return backed_up_store(publisher, user)


@pytest.mark.parametrize("passphrase", [None, "pässphrase"])
@posix("it has no such names, FIFOs or modes")
def test_everything_comes_back_exactly_in_another_home(saved, publisher, user, passphrase):
    fill_with_oddities(user.data)
    file, other = user.folder / "all", user.folder / "other"
    strongroom.backup("demo", destination=file, passphrase=passphrase)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert (b"entries.jsonl" in file.read_bytes()) == (passphrase is None)
    data = Path(strongroom.install(publisher.release(), home=other, bin_dir=other)["data_dir"])
    (data / "stale.db-wal").touch()
    kept = strongroom.restore("demo", backup=file, passphrase=passphrase, home=other)["recovery"]
    assert tree(data, times=True) == tree(user.data, times=True)
    assert tree(data.parent / "custody") == tree(user.custody)
    assert (data / "twin").samefile(data / "Case")
    assert os.listdir(f"{kept}/data") == ["stale.db-wal"]


def test_what_is_only_in_the_write_ahead_log_is_saved(publisher, user):
    strongroom.install(publisher.release(**LEDGER))
    user.demo("crash")
    strongroom.backup("demo", destination=user.folder / "b")
    user.demo("crash")
    assert (user.data / "ledger.db-wal").stat().st_size
    strongroom.restore("demo", backup=user.folder / "b")
    assert user.demo("balances").stdout == "ok -1 1\n"


def forged(file, entries=lambda found: found, members=(), **manifest):
    """The backup with a change, and with its manifest's digest made to fit."""
    with zipfile.ZipFile(file) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    listed = entries([json.loads(line) for line in found["entries.jsonl"].splitlines()])
    found["entries.jsonl"] = "".join(f"{json.dumps(entry)}\n" for entry in listed).encode()
    found["manifest.json"] = json.dumps(
        json.loads(found["manifest.json"])
        | {"entries_sha256": sha256(found["entries.jsonl"])}
        | manifest
    )
    return make_zip(
        [
            (name, content)
            for name, content in (found | dict(members)).items()
            if content is not None
        ]
    )


def adding(*added):
    base = {"mode": 0o600, "mtime_ns": 0, "size": 1, "member": "x", "sha256": sha256(b"x")}
    return lambda file: forged(
        file, lambda found: found + [base | entry for entry in added], {"x": "x"}
    )


def armored(content):
    """The text form, as `age --armor` writes it."""
    line = b"-----%s AGE ENCRYPTED FILE-----\n"
    return line % b"BEGIN" + base64.encodebytes(content) + line % b"END"


FAULTS = {
    "truncated": (lambda file: file.read_bytes()[:-50], "end is missing"),
    "empty": (lambda file: b"", "not a ZIP"),
    "flipped": (
        lambda file: file.read_bytes().replace(b"saved", b"SAVED"),
        "'data/note' is damaged",
    ),
    "altered and zipped again": (
        lambda file: forged(file, members={"data/note": "SAVED"}),
        "altered",
    ),
    "file removed": (lambda file: forged(file, members={"data/note": None}), "missing"),
    "file added": (lambda file: forged(file, members={"data/new": "x"}), "does not list"),
    "list altered": (lambda file: forged(file, entries_sha256="0"), "entries.jsonl"),
    "no custody": (
        lambda file: forged(
            file,
            lambda found: [each for each in found if "custody" not in each["path"]],
            {"custody/key": None},
        ),
        "no custody",
    ),
    "another app": (lambda file: forged(file, app="other"), "another app"),
    "another zip": (lambda file: make_zip([("a", "b")]), "no manifest.json"),
    "bad manifest": (lambda file: forged(file, store_format="1"), "wrong type"),
    "climbs out": (adding({"kind": "file", "path": "data/../../escape"}), "outside"),
    "absolute": (adding({"kind": "file", "path": "/escape"}), "outside"),
    "the marker": (adding({"kind": "file", "path": "format.json"}), "outside"),
    "through a link": (
        adding(
            {"kind": "link", "path": "data/l", "target": "../.."},
            {"kind": "file", "path": "data/l/escape"},
        ),
        "behind a link",
    ),
    "onto a link": (
        adding(
            {"kind": "link", "path": "data/l", "target": "../../escape"},
            {"kind": "file", "path": "data/l"},
        ),
        "twice",
    ),
    "hard link out": (
        adding({"kind": "hardlink", "path": "data/h", "target": "../state.json"}),
        "outside",
    ),
    "hard link to nothing": (
        adding({"kind": "hardlink", "path": "data/h", "target": "data/none"}),
        "no earlier file",
    ),
    "data path that is a link": (
        adding(
            {"kind": "folder", "path": "paths"},
            {"kind": "link", "path": "paths/x", "target": "/"},
            {"kind": "file", "path": "data/x"},
        ),
        "neither a file nor a folder",
    ),
    "device": (adding({"kind": "device", "path": "data/d"}), "not valid"),
    "no such mode": (adding({"kind": "file", "path": "data/x", "mode": 0o10000}), "not valid"),
    "no such time": (adding({"kind": "file", "path": "data/x", "mtime_ns": 2**90}), "not valid"),
    "wrong size": (adding({"kind": "file", "path": "data/x", "size": 2}), "'data/x' is missing"),
    "wrong type": (adding({"kind": "file", "path": "data/x", "mode": "rw"}), "no valid 'mode'"),
    "no name": (adding({"kind": "file", "path": ""}), "impossible"),
    "no object": (lambda file: forged(file, members={"manifest.json": "[]"}), "json is damaged"),
    "no list": (lambda file: forged(file, members={"entries.jsonl": None}), "jsonl is missing"),
    "line without an end": (
        lambda file: forged(file, members={"entries.jsonl": "{}"}, entries_sha256=sha256(b"{}")),
        "without an end",
    ),
    "huge manifest": (
        lambda file: forged(file, padding=" " * limits.DOCUMENT_BYTES),
        "no manifest.json",
    ),
    "one name twice": (lambda file: make_zip([("a", "b"), ("a", "c")]), "one name twice"),
    "text cut short": (lambda file: armored(b"a").partition(b"-----END")[0], "text is cut short"),
    "text damaged": (lambda file: armored(b"a").replace(b"==", b""), "text is damaged"),
    "nul": (adding({"kind": "file", "path": "data/\0"}), "impossible"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_backup_is_exit_3_and_touches_nothing(saved, user, fault):
    if WINDOWS and fault.endswith(" a link"):
        pytest.skip("not on Windows: few accounts may make links")
    make, cause = FAULTS[fault]
    saved.write_bytes(make(saved))
    before = tree(user.folder)
    with refused("backup_invalid", cause, "store is as it was") as caught:
        strongroom.restore("demo", backup=saved)
    assert (caught.value.exit_code, tree(user.folder)) == (3, before)


@pytest.mark.parametrize(
    ("change", "code"), [({"store_format": 2}, "store_format"), ({"format": 3}, "newer_format")]
)
def test_a_backup_from_the_future_is_exit_6(saved, user, change, code):
    saved.write_bytes(forged(saved, **change))
    with refused(code):
        strongroom.restore("demo", backup=saved)
    assert (user.data / "note").read_text() == "later"


def test_only_this_apps_recovery_copies_count_as_folders(saved, user):
    # The copy that a backup to a repository works on may be half written.
    working_copy = shutil.copytree(user.app / "store", user.app / "recovery/last-backup")
    for folder in (user.app / "store", working_copy):
        with refused("usage", "neither"):
            strongroom.restore("demo", backup=folder)


def test_a_mutated_backup_is_refused_or_restored_exactly(saved, user):
    strongroom.restore("demo", backup=saved)
    valid, expected, chance, refusals = (
        saved.read_bytes(),
        tree(user.app / "store"),
        random.Random(3),
        0,
    )
    for _ in range(120):
        data = bytearray(valid)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        saved.write_bytes(data)
        try:
            strongroom.restore("demo", backup=saved)
        except strongroom.StrongroomError as error:
            refusals += error.exit_code == 3
        assert tree(user.app / "store") == expected
    assert refusals > 80


@posix("Windows needs a file to be marked as sparse")
@pytest.mark.parametrize("route", ["backup", "recovery copy"])
def test_a_hard_link_between_the_parts_and_the_holes_in_a_file_are_kept(route, publisher, user):
    strongroom.install(publisher.release())
    (user.data / "shared").write_text("both")
    (user.custody / "shared").hardlink_to(user.data / "shared")
    with (user.data / "image").open("wb") as image:
        image.seek(10_000_001)
        image.write(b"in the middle")
        image.truncate(30_000_000)
    before = tree(user.data), tree(user.custody)
    if route == "backup":
        source = strongroom.backup("demo", destination=user.folder / "b")["destination"]
    else:
        newer = publisher.release("2.0.0", data={"format": 2, "reads": [1, 2]})
        source = strongroom.install(newer)["recovery"]
    strongroom.restore("demo", backup=source)
    assert (tree(user.data), tree(user.custody)) == before
    assert (user.data / "shared").samefile(user.custody / "shared")
    assert (user.data / "image").stat().st_blocks * 512 < 1_000_000


def test_an_unreadable_format_names_the_version_to_install(saved):
    saved.write_bytes(forged(saved, store_format=2, version="7.0.0"))
    with refused("store_format", "Install 7.0.0, which made it"):
        strongroom.restore("demo", backup=saved)


def test_another_apps_snapshot_is_refused_even_among_this_apps_copies(saved, publisher, user):
    strongroom.install(publisher.release("2.0.0"))
    (about,) = user.app.glob("recovery/*/about.json")
    about.write_text(about.read_text().replace('"demo"', '"other"'))
    with refused("backup_invalid", "another app"):
        strongroom.restore("demo", backup=about.parent)


def test_an_encrypted_backup_needs_its_passphrase_and_may_be_text(saved, user):
    file = user.folder / "b.age"
    strongroom.backup("demo", destination=file, passphrase="secret")
    file.write_bytes(armored(file.read_bytes()))
    (user.data / "note").unlink()
    with refused("usage", "is encrypted"):
        strongroom.restore("demo", backup=file)
    strongroom.restore("demo", backup=file, passphrase="secret")
    assert (user.data / "note").read_text() == "later"


def test_a_backup_that_cannot_fit_is_refused_before_it_fills_the_disk(saved, user, monkeypatch):
    usage = shutil.disk_usage(user.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage._replace(free=1))
    with pytest.raises(strongroom.StrongroomError, match="more than is free"):
        strongroom.restore("demo", backup=saved)
    assert (user.data / "note").read_text() == "later"


def test_a_name_that_this_system_cannot_hold_is_named(saved, user, monkeypatch):
    monkeypatch.setattr(names, "objection_here", {"note": "is reserved"}.get)
    with refused("unsupported_platform", "'data/note' is reserved"):
        strongroom.restore("demo", backup=saved)
    assert (user.data / "note").read_text() == "later"


@posix("few accounts may make links")
@pytest.mark.parametrize("name", ["custody/link", "data/out/link", "data/note"])
def test_a_links_saved_content_replaces_only_a_link_in_the_data(saved, user, name):
    (outside := user.folder / "outside").mkdir()
    (outside / "link").symlink_to("nowhere")
    forge = adding(
        {"kind": "link", "path": "custody/link", "target": "nowhere"},
        {"kind": "link", "path": "data/out", "target": str(outside)},
        {"kind": "folder", "path": "linked"},
        {"kind": "file", "path": f"linked/{quote(name, safe='')}"},
    )
    saved.write_bytes(forge(saved))
    strongroom.restore("demo", backup=saved)
    assert (outside / "link").is_symlink() and (user.custody / "link").is_symlink()
    assert (user.data / "note").read_text() == "saved"
