"""Assets by their names, tags, checksum files, and the commands in an archive."""

import io
import random
import struct
import tempfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strongroom.installer.resolve import picking
from strongroom.lifecycle.upstream import archive_commands, inspecting
from strongroom.locks import checksums, sections, tags
from strongroom.release.recipes import binaries
from support.machine import refused
from support.publisher import make_zip
from support.servers.upstream import header_only

CLUTTER_NAMES = """
demo_1.2.0_linux_amd64.deb demo-1.2.0.x86_64.rpm demo_1.2.0_linux_amd64.pkg.tar.zst
demo-1.2.0.tar.gz demo-1.2.0-src.tar.gz demo_1.2.0_linux_386.tar.gz demo_1.2.0_linux_armv7.tar.gz
demo_1.2.0_freebsd_amd64.tar.gz demo-aarch64-linux-android.tar.gz
demo_1.2.0_linux_amd64.tar.gz.sig demo_1.2.0_linux_amd64.sbom.json
demo_1.2.0_linux_amd64_debug.tar.gz demo-1.2.0-win32.zip demo_1.2.0_windows_amd64.msi
demo-1.2.0-setup.exe demo_1.2.0_darwin_arm64.dmg SHA256SUMS LICENSE
demo-1.2.0-py3-none-manylinux_2_17_x86_64.whl demo-arm-unknown-linux-gnueabihf.tar.gz install.sh
demo_1.2.0_linux_amd64v3.tar.gz demo-x86_64.AppImage demo-powerpc64le-unknown-linux-gnu.tar.gz
"""
CLUTTER = CLUTTER_NAMES.split()


def picked(names, own="demo", **patterns):
    patterns = {key.replace("_", "-", 1): value for key, value in patterns.items()}
    return picking.pick(names, "1.2.0", (own,), patterns)


@pytest.mark.parametrize(
    ("name", "platforms"),
    [
        ("demo_1.2.0_Linux_x86_64.tar.gz", "linux-x86_64"),
        ("demo-v1.2.0-aarch64-unknown-linux-musl.tar.xz", "linux-aarch64"),
        ("demo.linux.amd64", "linux-x86_64"),
        ("demo-linux64.gz", "linux-x86_64"),
        ("demo_1.2.0_macOS-64bit.tgz", "macos-x86_64"),
        ("demo_1.2.0_mac_os_x86_64.zip", "macos-x86_64"),
        ("demo-universal-apple-darwin.tar.gz", "macos-x86_64 macos-aarch64"),
        ("demo-x86_64-pc-windows-msvc.exe.zip", "windows-x86_64"),
        ("demo-win32-arm64.zip", "windows-aarch64"),
        ("demo.exe", "windows-x86_64"),
        ("demo-arm64", "linux-aarch64"),
    ],
)
def test_one_asset_among_the_clutter_of_a_real_release(name, platforms):
    clutter = [each for each in CLUTTER if name != "demo-arm64" or "linux" not in each]
    assert picked([*clutter, name]).assets == dict.fromkeys(platforms.split(), name)


def test_clutter_alone_gives_nothing():
    assert picked(CLUTTER).assets == {}


def test_twins_are_told_apart_in_any_order():
    expected = {
        "linux-x86_64": "demo-x86_64-unknown-linux-gnu.tar.gz",
        "linux-x86_64-musl": "demo-x86_64-unknown-linux-musl.tar.gz",
        "macos-x86_64": "demo-universal-apple-darwin.tar.gz",
        "macos-aarch64": "demo-aarch64-apple-darwin.tar.gz",
        "windows-x86_64": "demo-x86_64-pc-windows-msvc.zip",
    }
    worse = [
        "demo-x86_64-pc-windows-gnu.zip",
        "demo-x86_64-unknown-linux-gnu.zip",
        "demo-fips-x86_64-unknown-linux-gnu.tar.gz",
    ]
    names = [*expected.values(), *worse, *CLUTTER]
    for seed in range(5):
        assert picked(random.Random(seed).sample(names, len(names))).assets == expected


def test_a_neighbour_never_stands_in_for_a_missing_build():
    picks = picked(["demo-linux-amd64", "demo-server-linux-amd64", "demo-server-linux-arm64"])
    assert picks.assets == {"linux-x86_64": "demo-linux-amd64"}
    assert "demo-server-linux-arm64" in picks.doubts["linux-aarch64"]


def test_two_programs_are_a_doubt_which_one_pattern_settles():
    names = [
        f"{name}-{system}-amd64{end}"
        for name in ("get", "put")
        for system in ("linux", "darwin")
        for end in ("", ".sha256")
    ]
    assert (picked(names).assets, set(picked(names).doubts)) == (
        {},
        {"linux-x86_64", "macos-x86_64"},
    )
    assert picked(names, linux_x86_64="put-linux*").assets == {
        "linux-x86_64": "put-linux-amd64",
        "macos-x86_64": "put-darwin-amd64",
    }


def test_two_builds_that_differ_only_in_a_number_are_a_doubt():
    assert picked(["demo-ubuntu-22.04-x64.tgz", "demo-ubuntu-24.04-x64.tgz"]).assets == {}


def test_a_programs_own_name_is_no_platform():
    assert picked(["mac-arm-tool-linux-amd64"], own="mac-arm-tool").assets.keys() == {
        "linux-x86_64"
    }


@given(st.lists(st.text("dlmnox86_4-.zipwaré{*[", max_size=30), max_size=6), st.text(max_size=20))
def test_any_names_and_tags_are_read(names, tag):
    version = tags.split(tag).version
    assert sections.VERSION.fits(version)
    assert set(picking.pick(names, version, (tag,), {}).assets.values()) <= set(names)


@pytest.mark.parametrize(
    ("tag", "series", "version"),
    [
        ("v1.2.3", "", "1.2.3"),
        ("cli/v1.2.3", "cli", "1.2.3"),
        ("s5cmd-2.0-rc.1", "s5cmd", "2.0-rc.1"),
        ("@scope/demo@2.5.10", "scope/demo", "2.5.10"),
        ("go1.22.3", "go", "1.22.3"),
        ("curl-8_5_0", "curl", "8.5.0"),
        ("2026-01-05", "", "2026-01-05"),
        ("nightly", "", "nightly"),
    ],
)
def test_tags(tag, series, version):
    assert tags.split(tag) == (series, version)


HEX, OTHER = "ab" * 32, "cd" * 32


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "line",
    [
        f"{HEX}  a b.zip",
        f"{HEX.upper()} *./dist/a b.zip",
        f"SHA256 (a b.zip) = {HEX}",
        f"SHA2-256(a b.zip)= {HEX}",
        f"a b.zip: sha256:{HEX}",
        f"SHA256    {HEX}    D:\\build\\a b.zip",
    ],
)
def test_checksum_lists_as_people_write_them(line, encoding):
    others = [
        f"{OTHER}  a b.zip.sbom",
        f"{OTHER}  extra b.zip",
        f"BLAKE3 (a b.zip) = {OTHER}",
        f"# {OTHER} a b.zip",
    ]
    assert checksums.in_list("\r\n\r\n".join([*others, line]).encode(encoding), "a b.zip") == [HEX]


@pytest.mark.parametrize(
    "text", [HEX, f"{HEX}  -\n", f"SHA256 hash of a.zip:\r\n{HEX}\r\nCertUtil: done"]
)
def test_a_sidecar_need_not_name_its_file(text):
    assert checksums.in_sidecar(text.encode(), "a.zip") == [HEX]


ELF, SCRIPT = header_only("linux-x86_64"), b"#!/bin/sh\n"


def commands_in(members, **patterns):
    with tempfile.TemporaryFile() as file:
        file.write(make_zip(list(members.items())))
        file.flush()
        opened = inspecting.open_file(file, "demo.zip", "demo")
    sought = archive_commands.Sought("demo-linux.zip", "1.2.0", "linux", ("demo",), patterns)
    return {
        name: each.path for name, each in archive_commands.choose(opened, sought).commands.items()
    }


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"top/dm": ELF, "top/install.sh": SCRIPT, "top/libz.so.1": ELF}, {"dm": "top/dm"}),
        ({"demox": ELF, "demo": ELF, "crashdump": ELF}, {"demo": "demo", "demox": "demox"}),
        ({"t/bin/a": ELF, "t/bin/b": ELF, "t/libexec/x/c": ELF}, {"a": "t/bin/a", "b": "t/bin/b"}),
        ({"demo_linux_amd64": ELF}, {"demo": "demo_linux_amd64"}),
        ({"demo": SCRIPT, "lib/engine": ELF}, {"demo": "demo"}),
    ],
)
def test_the_commands_of_an_archive(members, expected):
    assert commands_in(members) == expected


@pytest.mark.parametrize(
    "members", [{"a": ELF, "b": ELF}, {"x64/demo": ELF, "arm/demo": ELF}, {"demo.jar": b"PK"}]
)
def test_commands_in_doubt(members):
    with refused("selection_required", "--command"):
        commands_in(members)


def test_a_named_command_is_found_below_another_top_folder_and_not_among_the_completions():
    members = {"demo-2-arm/b": ELF, "demo-2-arm/a": ELF, "demo-2-arm/complete/b": b"complete -F"}
    assert commands_in(members, x="demo-1-x64/b") == {"x": "demo-2-arm/b"}
    assert commands_in(members, b="b") == {"b": "demo-2-arm/b"}


def test_an_older_name_of_the_same_build_gives_way():
    names = ["demo-linux64", "demo-linux-amd64", "demo-win64.exe", "demo-windows-amd64.exe"]
    assert list(picked(names).assets.values()) == names[1::2]


def test_a_script_above_a_native_program_is_the_command():
    starter = zipfile.ZipInfo("top/sass")
    starter.external_attr = 0o100755 << 16
    assert commands_in({starter: SCRIPT, "top/src/dart": ELF}) == {"sass": "top/sass"}
    assert commands_in({starter: SCRIPT, "top/dart": ELF}) == {"dart": "top/dart"}


def test_a_program_whose_sections_are_spoilt_still_counts():
    spoilt = bytearray(ELF + b"\xff" * 128)
    struct.pack_into("<Q", spoilt, 0x28, len(ELF))
    struct.pack_into("<H", spoilt, 0x3C, 2)
    assert binaries.inspect(io.BytesIO(spoilt)).platforms[0] == "linux-x86_64"
