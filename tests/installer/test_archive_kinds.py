"""Every kind of archive is pinned as published, and meets the same checks as a ZIP."""

import gzip
import os
import random
import subprocess
import tarfile
import zlib
from pathlib import Path

import pytest

import strongroom
from strongroom.system import libraries, limits
from support.machine import BIN, EXE, WINDOWS, posix, refused, run, tree
from support.publisher import HOW_TO_RUN, make_zip, script, sha256
from support.tarballs import COMPRESSORS, hard_link, header, link, make_tar, pin_as

DEMO = ("demo", script("2.0.0"))
GOOD = make_tar(DEMO, ("other", "x" * 2000))
GZIPPED = COMPRESSORS["gz"](GOOD)


def lock_file(path, **options):
    out = path.parent / "lock.toml"
    options = {"executable": "demo", **HOW_TO_RUN, **options}
    return strongroom.lock(path, name="demo", version="2.0.0", out=out, **options)


@pytest.mark.parametrize(
    "kind", ["tar", "tar.gz", "tar.xz", "tar.bz2", "tar.zst", "gz", "xz", "bz2", "zst", "file"]
)
def test_each_kind_is_told_by_its_bytes_and_installs(kind, publisher, user):
    data = GOOD if kind.startswith("tar") else DEMO[1].encode()
    compress = COMPRESSORS.get(kind.rpartition(".")[2], bytes)
    path = publisher.folder / "download"
    path.write_bytes(compress(data))
    pinned = lock_file(path)
    assert (pinned["kind"], pinned["size"]) == (kind, path.stat().st_size)
    assert strongroom.verify(pinned["lock"])["verified"][0]["version"] == "2.0.0"
    strongroom.install(pinned["lock"])
    assert user.version() == "2.0.0"


def test_a_real_bare_program_is_pinned_from_a_url_under_the_apps_name(publisher, serve, user):
    (publisher.folder / "rg-some-platform").write_bytes((BIN / f"rg{EXE}").read_bytes())
    url = f"{serve(publisher.folder).url}/rg-some-platform"
    user.json("lock", url, "--name", "demo", "--version", "1", "--out", "demo.toml")
    user.json("install", "demo.toml")
    assert user.demo("b+", input="abc\nxyz\n").stdout == "abc\n"


MAKERS = {
    "tar, gnu": "tar --format=gnu -czf ../core .",
    "tar, pax with xz": "tar --format=pax -cJf ../core *",
    "tar, sparse": "tar --sparse -czf ../core .",
    "tar, sparse in pax": "tar --format=pax --sparse -cf ../core .",
    "tar, in two gzip streams": "tar -c . | split -b 999999 --filter=gzip >../core",
    "bsdtar": "LC_ALL=C.UTF-8 bsdtar --zstd -cf ../core .",
    "busybox": "busybox tar -cjf ../core .",
    "git": "git init -q; git add .; git -c user.name=t -c user.email=t@t.test commit -qm t;"
    "git archive --format=tgz -o ../core HEAD; rm -rf .git",
}


@posix("it runs a POSIX shell")
@pytest.mark.parametrize("maker", MAKERS)
def test_honest_tarballs_of_other_tools_install_whole(maker, publisher, tool):
    tool(maker.split(",")[0])
    source = publisher.new_folder() / "source"
    deep = source / ("dökümän 日本" + "x" * 120)
    deep.mkdir(parents=True)
    (deep / "naïve (1).txt").write_bytes(random.Random(0).randbytes(999) * 1500)
    with (source / "holes").open("wb") as holes:
        holes.seek(1_200_000)
        holes.write(b"end")
    (source / "demo").write_text(DEMO[1])
    (source / "twin").hardlink_to(source / "demo")
    (source / "alias").symlink_to("demo")
    subprocess.run(MAKERS[maker], shell=True, cwd=source, check=True)
    root = Path(strongroom.install(lock_file(source.parent / "core")["lock"])["executable"]).parent
    found = {name: entry[1] for name, entry in tree(root).items()}
    assert found == {name: entry[1] for name, entry in tree(source).items()}
    assert (root / "twin").stat().st_nlink == 1


def with_flipped_bit(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


THREATS = {
    "climbs out": ("tar", make_tar(DEMO, ("../escape", "x")), "'..'"),
    "absolute": ("tar", make_tar(DEMO, ("/escape", "x")), "absolute"),
    "twice": ("tar", make_tar(DEMO, DEMO), "twice"),
    "device": ("tar", make_tar(DEMO, header("null", tarfile.CHRTYPE)), "'null' is neither"),
    "fifo": ("tar", make_tar(DEMO, header("f", tarfile.FIFOTYPE)), "'f' is neither"),
    "link out": ("tar", make_tar(DEMO, link("l", "../escape")), "the link 'l'"),
    "absolute link": ("tar", make_tar(DEMO, link("l", "/demo")), "the link 'l'"),
    "dangling link": ("tar", make_tar(DEMO, link("l", "gone")), "the link 'l'"),
    "loop": ("tar", make_tar(DEMO, link("a", "b"), link("b", "a")), "loop"),
    "out through a link": ("tar", make_tar(DEMO, link("d/up", ".."), link("l", "d/up/..")), "'l'"),
    "file below a link": ("tar", make_tar(DEMO, link("l", "."), ("l/escape", "x")), "both"),
    "long link": ("tar", make_tar(DEMO, link("l", "./" * 600 + "demo")), "1024"),
    "hard link out": ("tar", make_tar(DEMO, hard_link("h", "../escape")), "no earlier file"),
    "hard link to a link": ("tar", make_tar(DEMO, link("l", "demo"), hard_link("h", "l")), "'h'"),
    "damaged header": ("tar", with_flipped_bit(GOOD, GOOD.index(b"other")), "damaged"),
    "damaged last header": ("tar", GOOD[: GOOD.index(b"other")] + b"x" * 512, "headers is damaged"),
    "huge header": ("tar", make_tar(DEMO, header("x", pax_headers={"a": "b" * 300_000})), "KiB"),
    "cut in a file": ("tar", GOOD[: GOOD.index(b"xxx") + 9], "cut short"),
    "cut between files": ("tar", GOOD[: GOOD.index(b"other")], "cut short"),
    "two tarballs": ("tar", GOOD + GOOD, "follows its end"),
    "endless zeros": ("tar.gz", gzip.compress(GOOD + bytes(5 * limits.MIB)), "4 MiB of zeros"),
    "wrong checksum": ("tar.gz", with_flipped_bit(GZIPPED, len(GZIPPED) - 6), "damaged"),
    "tar.gz called zip": ("zip", GZIPPED, "its kind is tar.gz, but the lock says zip"),
    "tar.gz called gz": ("gz", GZIPPED, "its kind is tar.gz, but the lock says gz"),
    "zip called tar.xz": ("tar.xz", make_zip([DEMO]), "its kind is zip"),
    "a program called gz": ("gz", DEMO[1].encode(), "does not start as gzip"),
    "a program called tar": ("tar", DEMO[1].encode() * 9, "no tarball"),
}
for ending, compress in COMPRESSORS.items():
    THREATS[f"cut {ending}"] = (f"tar.{ending}", compress(GOOD)[:-2], "cut short")
    THREATS[f"padded {ending}"] = (f"tar.{ending}", compress(GOOD) + b"junk", "stray bytes")
    THREATS[f"zeros after {ending}"] = (f"tar.{ending}", compress(GOOD) + bytes(8), "zeros")


@pytest.mark.parametrize("threat", THREATS)
def test_check6_refuses(threat, publisher, user, tmp_path):
    kind, data, cause = THREATS[threat]
    with refused("unsafe_layout", cause):
        strongroom.install(pin_as(publisher, kind, data, links="keep"))
    assert os.listdir(user.app) == ["turn.lock"]
    assert not list(tmp_path.rglob("escape"))


def test_a_link_needs_a_lock_that_says_so(publisher):
    with refused("unsafe_layout", "'l' is a link", 'links = "keep"'):
        strongroom.install(pin_as(publisher, "tar", make_tar(DEMO, link("l", "demo"))))


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("gz", gzip.compress(bytes(3 * limits.MIB))),
        ("tar", make_tar(DEMO, ("big", "x" * 900_000), *(hard_link(n, "big") for n in "abc"))),
    ],
    ids=["a stream without a size", "hard links"],
)
def test_what_unpacks_past_the_limit_is_stopped(kind, data, publisher, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * limits.MIB)
    with refused("unsafe_layout", "limit of 2 MiB"):
        strongroom.install(pin_as(publisher, kind, data))


def test_a_folder_named_over_and_over_counts_towards_the_limit(publisher, monkeypatch):
    monkeypatch.setattr(limits, "MEMBERS", 5)
    data = make_tar(DEMO, *[header("d", tarfile.DIRTYPE)] * 9)
    with refused("unsafe_layout", "limit of 5"):
        strongroom.install(pin_as(publisher, "tar", data))


@posix("it has no resource limits")
def test_a_file_larger_than_the_memory_is_unpacked(publisher, user):
    import resource

    size = 256 * limits.MIB
    start = make_tar(DEMO).rstrip(b"\0")
    start += bytes(-len(start) % 512) + header("big", size=size).tobuf()
    data = gzip.compress(start) + gzip.compress(bytes(limits.MIB)) * 257
    lock = pin_as(publisher, "tar.gz", data)
    cap = (150 * limits.MIB,) * 2
    done = user.json(
        "verify", lock, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, cap)
    )
    assert done["verified"][0]["version"] == "2.0.0"


@pytest.mark.parametrize("inflater", ["isal", "zlib"])
def test_a_mutated_tarball_is_refused_or_unpacked_as_tarfile_reads_it(
    inflater, publisher, tmp_path, monkeypatch
):
    if inflater == "zlib":
        monkeypatch.setattr("strongroom.system.archives.zip.format.fastest_zlib", lambda: zlib)
    plain = make_tar(DEMO, ("sub/" + "n" * 120, "text"), hard_link("twin", "demo"))
    chance = random.Random(inflater)
    outcomes = set()
    for number in range(20 if WINDOWS else 60):
        at = chance.randrange(len(plain.rstrip(b"\0")) + 600)
        data = gzip.compress(with_flipped_bit(plain, at), mtime=0)
        if number % 3 == 0:
            data = with_flipped_bit(data, chance.randrange(len(data)))
        lock = pin_as(publisher, "tar.gz", data)
        home = tmp_path / f"home{number}"
        try:
            root = Path(strongroom.install(lock, home=home, bin_dir=home)["executable"]).parent
        except strongroom.StrongroomError as error:
            assert error.exit_code == 3
            assert set(tree(home)) == {"apps", "apps/demo", "apps/demo/turn.lock"}
            outcomes.add("refused")
            continue
        with tarfile.open(lock.parent / "core.zip") as theirs:
            expected = {each.name: theirs.extractfile(each).read() for each in theirs}
        assert {name: entry[1] for name, entry in tree(root).items() if entry[1]} == expected
        outcomes.add("installed")
    assert outcomes == {"refused", "installed"}


def test_zstd_is_asked_for_before_anything_is_fetched(publisher, user, monkeypatch):
    lock = pin_as(publisher, "tar.zst", COMPRESSORS["zst"](GOOD))
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    with pytest.raises(libraries.LibraryMissing, match="zstd"):
        strongroom.install(lock)
    assert not user.home.exists()


@posix("it runs a POSIX shell")
def test_a_recipe_takes_a_padded_tarball_or_a_download(publisher, serve, user):
    tarball = gzip.compress(make_tar(("top/bin/demo", script()))) + bytes(999)
    inputs = {"a.tar.gz": tarball, "demo.zst": COMPRESSORS["zst"](script().encode())}
    url = serve(publisher.folder).url
    for name, data in inputs.items():
        (publisher.folder / name).write_bytes(data)
        target = {"from": f"{url}/{name}", "sha256": sha256(data).upper()}
        strongroom.install(publisher.recipe(target=target))
        assert run(user.command, "version").stdout == "demo 1.0.0\n"
    with refused("digest_mismatch", sha256(data)):
        strongroom.install(publisher.recipe(target=target | {"sha256": "0" * 64}))
    with refused("invalid_recipe", "sha256 is missing"):
        strongroom.install(publisher.recipe(target={"from": target["from"]}))
