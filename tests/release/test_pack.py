"""`pack` and `lock`."""

import io
import os
import random
import struct
import subprocess
import tarfile
import zipfile

import pytest
import tomli

import strongroom
from strongroom.release.site import keys
from strongroom.system import limits
from support.lines import skip_rehearsals
from support.machine import BIN, posix, refused, run, tree
from support.publisher import HERE, make_zip, script
from support.servers.simulator import serving

FILES = {
    "big": random.Random(0).randbytes(5000) * 700,
    "doc/é.txt": "text",
    "bin/helper": "#!/bin/sh\n",
}


def packed(recipe):
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    return core


def lock_of(core):
    with open(core["lock"], "rb") as file:
        return tomli.load(file)


def members(core):
    with zipfile.ZipFile(core["archive"]) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


@posix("it has no umask, and no affinity in Python")
def test_the_same_input_gives_the_same_bytes(publisher, user):
    first = publisher.recipe(files=FILES)
    second = publisher.recipe(files=dict(reversed(FILES.items())))
    for path in (second.parent / "src").rglob("*"):
        path.chmod(0o777)
        os.utime(path, (1e9, 1e9))
    packed(first)
    one_core = {min(os.sched_getaffinity(0))}
    user.json(
        "pack",
        second,
        "--out",
        second.parent / "dist",
        umask=0o077,
        preexec_fn=lambda: os.sched_setaffinity(0, one_core),
    )
    contents = [
        {name: entry[1] for name, entry in tree(recipe.parent / "dist").items()}
        for recipe in (first, second)
    ]
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("archive", "command"),
    [
        ("a.zip", "zip -qry a.zip src"),
        ("a.tar.gz", "tar -czf a.tar.gz src"),
        ("a.tar.xz", "tar -cJf a.tar.xz -C src ."),
    ],
)
def test_an_archive_gives_the_same_core_as_its_folder(publisher, tool, archive, command):
    tool(command.split()[0])
    recipes = [
        publisher.recipe(files=FILES),
        publisher.recipe(files=FILES, target={"from": archive}),
    ]
    for recipe in recipes:
        (recipe.parent / "src/bin/link").symlink_to("../doc/é.txt")
        (recipe.parent / "src/empty").mkdir()
    subprocess.run(command, shell=True, cwd=recipes[1].parent, check=True)
    from_folder, from_archive = map(packed, recipes)
    assert from_folder["sha256"] == from_archive["sha256"]
    assert members(from_folder)["bin/link"] == b"text"
    assert "empty/" in members(from_folder)


@posix("the test's app is a shell script")
def test_one_file_needs_no_executable_key(publisher):
    core = packed(publisher.recipe(platforms={HERE: {"from": "src/bin/demo"}}))
    assert lock_of(core)["executable"]["path"] == f"demo-1.0.0-{HERE}/demo"


def test_other_tools_accept_the_core_and_its_checksum(publisher, tool):
    release = publisher.release(files=FILES)
    assert run(tool("unzip"), "-tq", release.core).returncode == 0
    assert (
        run(tool("sha256sum"), "--check", f"{release.core}.sha256", cwd=release.folder).returncode
        == 0
    )
    with zipfile.ZipFile(release.core) as archive:
        modes = {
            info.filename.partition("/")[2]: info.external_attr >> 16 & 0o777
            for info in archive.infolist()
        }
    assert (modes["bin/helper"], modes["big"]) == (0o755, 0o644)


def test_a_core_that_another_tool_recompressed_still_installs(publisher, user):
    release = publisher.release("2.0.0", files=FILES)
    with zipfile.ZipFile(release.core) as archive:
        again = make_zip([(info, archive.read(info)) for info in archive.infolist()])
    strongroom.install(publisher.pin(again, f"{release.core.stem}/bin/demo"))
    assert user.version() == "2.0.0"


@posix("the test's app is a shell script")
def test_the_build_runs_first_and_keeps_off_stdout(publisher, user):
    build = [
        "sh",
        "-c",
        'echo noise; cp -r src/bin "$0"; echo "$1" >"$0/made"',
        "{scratch}",
        "{version} $(id)",
    ]
    recipe = publisher.recipe(target={"build": build, "from": "{scratch}"})
    (core,) = user.json("pack", recipe, "--out", "dist")["cores"]
    assert members(core)["made"] == b"1.0.0 $(id)\n"


@pytest.mark.parametrize(
    ("build", "advice"),
    [(["false"], "output is above"), (["no-such-program"], "Install no-such-program")],
)
def test_a_failed_build_leaves_no_folder(publisher, build, advice):
    recipe = publisher.recipe(target={"build": build})
    with refused("build_failed", build[0], advice):
        strongroom.pack(recipe, out=recipe.parent / "a/b")
    assert not (recipe.parent / "a").exists()


def test_dry_runs_neither_build_nor_write(publisher, user):
    recipe = publisher.recipe(target={"build": ["touch", "ran"]})
    before = tree(publisher.folder)
    assert (
        strongroom.pack(recipe, out=recipe.parent / "dist", dry_run=True)["cores"][0]["platform"]
        == HERE
    )
    assert strongroom.install(recipe, dry_run=True)["action"] == "install"
    assert (tree(publisher.folder), tree(user.folder)) == (before, {})


def test_the_output_folder_stays_out_of_the_core_and_keeps_other_files(publisher):
    recipe = publisher.recipe(target={"from": ".", "executable": "src/bin/demo"})
    first = packed(recipe)
    (recipe.parent / "dist/mine.txt").write_text("mine")
    assert packed(recipe) == first
    assert (recipe.parent / "dist/mine.txt").read_text() == "mine"


@posix("it packs programs of Linux")
def test_the_glibc_floor_is_the_highest_that_objdump_sees(publisher, tool):
    core = packed(publisher.recipe(files={"bin/demo": (BIN / "uv").read_bytes()}))
    words = run(tool("objdump"), "-p", BIN / "uv").stdout.split()
    floor = max(
        (word[6:] for word in words if word.startswith("GLIBC_2")),
        key=lambda text: [*map(int, text.split("."))],
    )
    assert lock_of(core)["requires"] == {"glibc": floor}


def compiled(publisher, compiler, *flags):
    path = publisher.new_folder() / "program"
    subprocess.run([compiler, *flags, "-xc", "-", "-o", path], input=b"int main(){}", check=True)
    return path.read_bytes()


def test_a_libc_must_match_its_platform_unless_the_program_is_static(publisher, tool):
    glibc, musl = compiled(publisher, tool("cc")), compiled(publisher, tool("musl-gcc"))
    for program, platform in (
        (glibc, f"{HERE}-musl"),
        (musl, HERE),
        (glibc, "any"),
        (glibc, "macos-x86_64"),
    ):
        with refused("invalid_recipe", "another platform", platform):
            packed(publisher.recipe(files={"bin/demo": program}, platform=platform))
    assert (
        "ld-musl"
        in lock_of(packed(publisher.recipe(files={"bin/demo": musl}, platform=f"{HERE}-musl")))[
            "requires"
        ]["interpreter"]
    )
    static = compiled(publisher, tool("musl-gcc"), "-static")
    for platform in (HERE, f"{HERE}-musl"):
        assert "requires" not in lock_of(
            packed(publisher.recipe(files={"bin/demo": static}, platform=platform))
        )


@posix("it packs programs of Linux")
def test_a_binary_under_the_wrong_architecture_fails_the_pack(publisher):
    other = "linux-aarch64" if "x86_64" in HERE else "linux-x86_64"
    with refused("invalid_recipe", other, HERE):
        packed(publisher.recipe(files={"bin/demo": (BIN / "rg").read_bytes()}, platform=other))


@pytest.mark.parametrize(
    ("header", "platform"),
    [
        (b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sH", 0x40, b"PE", 0xAA64), "windows-aarch64"),
        (struct.pack("<II", 0xFEEDFACF, 0x0100000C), "macos-aarch64"),
        (struct.pack(">III16xI16x", 0xCAFEBABE, 2, 0x01000007, 0x0100000C), "macos-aarch64"),
        (b"#!/usr/bin/env -S bash -e\n", "macos-x86_64"),
    ],
)
def test_foreign_executables_are_filed_by_their_headers(publisher, header, platform):
    assert (
        packed(publisher.recipe(files={"bin/demo": header}, platform=platform))["platform"]
        == platform
    )
    with refused("invalid_recipe", "another platform"):
        packed(publisher.recipe(files={"bin/demo": header}, platform="windows-x86_64"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"text", "neither"),
        (b"#!/bin/sh\r\n", "CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte-order"),
        (b"\x7fELF\x02\x01", "damaged"),
        (b"MZ", "cut short"),
    ],
)
def test_an_executable_that_cannot_run_fails_the_pack(publisher, content, cause):
    with refused("invalid_recipe", cause):
        packed(publisher.recipe(files={"bin/demo": content}))


def test_a_missing_executable_or_input_fails_the_pack(publisher):
    with refused("invalid_recipe", "did you mean bin/demo?"):
        packed(publisher.recipe(target={"executable": "bin/dmeo"}))
    with refused("invalid_recipe", "no such file"):
        packed(publisher.recipe(target={"from": "nowhere"}))


def test_a_link_out_of_the_input_is_not_packed(publisher):
    recipe = publisher.recipe()
    (recipe.parent / "src/secret").symlink_to(recipe)
    with refused("invalid_recipe", "'secret'", "no file within"):
        packed(recipe)


@pytest.mark.parametrize(
    ("name", "kind", "size", "cause"),
    [
        ("../escape", tarfile.REGTYPE, 0, "'..'"),
        ("x", tarfile.CHRTYPE, 0, "neither"),
        ("x", tarfile.REGTYPE, limits.UNPACKED_BYTES + 1, "16 GiB"),
        ("x", tarfile.REGTYPE, 9999, "damaged"),
    ],
)
def test_a_hostile_tarball_fails_the_pack(publisher, name, kind, size, cause):
    recipe, info = publisher.recipe(target={"from": "a.tar"}), tarfile.TarInfo(name)
    info.type, info.size = kind, size
    (recipe.parent / "a.tar").write_bytes(info.tobuf())
    with refused("invalid_recipe", cause):
        packed(recipe)


@posix("the test's app is a shell script")
def test_powershells_backslashes_are_refused_by_lock_and_fixed_by_pack(publisher):
    recipe = publisher.recipe(target={"from": "a.zip"})
    (recipe.parent / "a.zip").write_bytes(make_zip([("bin\\", ""), ("bin\\demo", script())]))
    with refused("unsafe_layout", "backslash", "strongroom pack"):
        strongroom.lock(
            recipe.parent / "a.zip",
            name="demo",
            version="1",
            executable="bin/demo",
            out=recipe.parent / "l.toml",
        )
    assert members(packed(recipe))["bin/demo"] == script().encode()


@posix("it packs programs of Linux")
def test_lock_pins_a_url_and_reads_the_platform(serve, user):
    server, archive = serve(), io.BytesIO(make_zip([("top/rg", (BIN / "rg").read_bytes())]))
    server.on("/rg.zip", serving(archive.getvalue()))
    options = ["--name", "demo", "--version", "1", "--out", "rg.toml", "--executable"]
    assert (
        "did you mean top/rg?"
        in user.json("lock", f"{server.url}/rg.zip", *options, "rg", code=2)["error"]["message"]
    )
    assert user.json("lock", f"{server.url}/rg.zip", *options, "top/rg")["platform"] == HERE
    user.json("install", "rg.toml")
    assert user.demo("--version").stdout.startswith("ripgrep")


@posix("the test's app is a shell script")
def test_lock_finds_a_far_away_zip_with_an_odd_name(publisher, user):
    archive = publisher.new_folder() / "my 100% core#1.zip"
    archive.write_bytes(make_zip([("demo", script())]))
    options = {
        "name": "demo",
        "version": "1",
        "executable": "demo",
        "out": user.folder / "a/b/lock.toml",
    }
    with refused("usage", "--platform"):
        strongroom.lock(archive, platform="windows-x86_64", **options)
    with refused("path_taken"):
        strongroom.lock(archive, **options | {"out": archive})
    strongroom.install(strongroom.lock(archive, **options)["lock"])
    assert user.version() == "1.0.0"


@pytest.mark.parametrize(("name", "offset"), [("a.tgz", 9000), ("a.tar", 1030)])
@posix("it runs GNU tar")
def test_a_tarball_with_one_flipped_bit_fails_the_pack(publisher, name, offset):
    recipe = publisher.recipe(
        files={"noise": random.Random(0).randbytes(20_000)}, target={"from": name}
    )
    subprocess.run(
        ["tar", "-caf", name, "-C", "src", "bin/demo", "noise"], cwd=recipe.parent, check=True
    )
    data = bytearray((recipe.parent / name).read_bytes())
    data[offset] ^= 1
    (recipe.parent / name).write_bytes(data)
    with refused("invalid_recipe", "damaged"):
        packed(recipe)


def test_an_output_folder_that_would_mislead(publisher):
    recipe, out = publisher.recipe("2.0.0", platform="any"), publisher.release().folder
    assert (
        f"{HERE}.toml is not from this recipe" in strongroom.pack(recipe, out=out)["warnings"][-1]
    )
    with refused("usage", "being packed"):
        strongroom.pack(recipe, out=recipe.parent / "src")


@pytest.mark.parametrize(
    ("version", "is_named"), [("nightly", True), ("1.4.0-SNAPSHOT-ab12cd3", False)]
)
def test_a_version_that_cannot_be_ordered_gets_a_warning(version, is_named, publisher):
    warnings = strongroom.pack(publisher.recipe(version), out=publisher.new_folder())["warnings"]
    assert any(f"{version} cannot be ordered" in text for text in warnings) == is_named


@pytest.mark.parametrize("make", [strongroom.pack, strongroom.build_release])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_second_app_may_not_take_the_firsts_folder(make, dry_run, publisher):
    first = publisher.release()
    before = tree(first.folder)
    with refused("path_taken", "holds a release of demo"):
        make(publisher.recipe(name="other"), out=first.folder, dry_run=dry_run)
    assert tree(first.folder) == before


@pytest.mark.parametrize(
    "line",
    [
        "release --out dist --sign a.key --sign b.key",
        "install site --key a.pub --key b.pub",
        "update demo --with model=small --with model=large",
    ],
)
def test_two_values_for_one_option_are_refused(line, user):
    error = user.json(*line.split(), code=2)["error"]
    assert line.split()[-2] in error["message"] and "two" in error["message"]


def test_an_empty_description_is_none(publisher):
    assert strongroom.install(publisher.release(description=""))["changed"]


@pytest.mark.parametrize("trace", ["an index", "a signed lock"])
def test_pack_replaces_nothing_in_a_folder_that_holds_a_release(publisher, monkeypatch, trace):
    skip_rehearsals(monkeypatch)
    out = publisher.folder / "site"
    if trace == "an index":
        strongroom.build_release(publisher.recipe(), out=out)
    else:
        key = strongroom.keygen(out=publisher.folder / "key")["secret_key"]
        keys.load(key, lambda: None).sign_file(publisher.release(out=out).lock)
    before = tree(out)
    with refused("destination_refused", "holds a release"):
        strongroom.pack(publisher.recipe(files={"new": "x"}), out=out)
    assert tree(out) == before


def test_a_platform_that_the_recipe_lacks_is_named(publisher, user):
    error = user.json("pack", publisher.recipe(), "--out", "dist", "--platform", "any", code=2)
    assert "platforms.any" in error["error"]["message"]
    with refused("unsupported_platform", "no platform that this machine can run"):
        strongroom.install(publisher.recipe(platform="macos-x86_64"))


@pytest.mark.parametrize("names", [["one", "two"], ["a/demo", "b/demo"]])
def test_the_executable_is_not_guessed_among_several(publisher, names):
    files = {f"../input/{name}": script() for name in names}
    with refused("invalid_recipe", "executable", "is missing"):
        packed(publisher.recipe(files=files, platforms={HERE: {"from": "input"}}))


def test_binary_must_be_a_file_and_stands_in_for_a_program_that_was_never_built(publisher, user):
    recipe, binary = publisher.recipe(files={"doc": "x"}), user.folder / "built"
    (recipe.parent / "src/bin/demo").rename(binary)
    with refused("usage", "is not a file", "--binary"):
        strongroom.install(recipe, binary=user.folder)
    strongroom.install(recipe, binary=binary)
    assert user.version() == "1.0.0"


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("CORE_BYTES", 500, "its core passes the limit"),
        ("SBOM_BYTES", 100, "past the limit"),
        ("MEMBER_DEPTH", 2, "deeper than the limit"),  # With the top folder, it has three.
    ],
)
def test_what_no_install_would_take_is_not_packed(publisher, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with refused("invalid_recipe", cause):
        packed(publisher.recipe())
