"""Go modules in the SBOM, from programs that are built here byte by byte."""

import io
import json
import struct
import tracemalloc

import pytest
from release.test_sbom import Evidence

from strongroom.sbom import check, document, go, go_build_info
from support.fuzzing import mutants
from support.machine import ROOT, missing, posix

MAGIC = b"\xff Go buildinf:"
ADDRESS = 0x400000
TABLE = """\
path\texample.test/demo/cmd
mod\texample.test/demo\t(devel)\t
dep\texample.test/Big/toml\tv1.2.0\th1:AAAA
dep\texample.test/old\tv2.0.0+incompatible
=>\texample.test/fork\tv2.0.1+incompatible\th1:BBBB

dep\texample.test/local\tv0.0.0
=>\t./local\t(devel)\t

build\tGOOS=linux
"""
MAIN, TOML, FORK, LOCAL, STDLIB = (
    "pkg:golang/example.test/demo",
    "pkg:golang/example.test/Big/toml@v1.2.0",
    "pkg:golang/example.test/fork@v2.0.1%2Bincompatible",
    "pkg:golang/example.test/local",
    "pkg:golang/stdlib@1.22.3",
)


@pytest.fixture(autouse=True)
def no_go_settings(monkeypatch):
    for name in ("GOROOT", "GOPATH", "GOMODCACHE"):
        monkeypatch.delenv(name, raising=False)


def counted(text):
    length, varint = len(text), b""
    while length >= 0x80:
        varint += bytes([length & 0x7F | 0x80])
        length >>= 7
    return varint + bytes([length]) + text


def marked(table):
    return bytes(16) + table.encode() + bytes(16)


def build_info(table=TABLE):
    header = (MAGIC + b"\x08\x02").ljust(32, b"\0")
    return header + counted(b"go1.22.3 X:boringcrypto") + counted(marked(table))


def build_info_before_1_18():
    toolchain, table = b"go1.22.3", marked(TABLE)
    pointers = struct.pack("<QQ", ADDRESS + 32, ADDRESS + 48)
    strings = struct.pack("<4Q", ADDRESS + 64, 8, ADDRESS + 72, len(table))
    return MAGIC + b"\x08\x00" + pointers + strings + toolchain + table


def elf(data, constants=b"", size=None):
    header = b"\x7fELF\x02\x01\x01".ljust(16, b"\0")
    header += struct.pack("<HHIQQQIHHHHHH", 2, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0)
    size = size or len(data)
    header += struct.pack("<II6Q", 1, 4, 176, 0x1000, 0, len(constants), len(constants), 16)
    header += struct.pack("<II6Q", 1, 6, 176 + len(constants), ADDRESS, 0, size, size, 16)
    return header + constants + data


def pe(data):
    header = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sHH12xH2x", 64, b"PE", 0x8664, 1, 32)
    header += struct.pack("<H22xQ", 0x20B, ADDRESS - 0x1000)
    return header + struct.pack("<12xIII12xI", 0x1000, len(data), 160, 0xC0000040) + data


def mach_o(data):
    header = struct.pack("<4s12xI12x", b"\xcf\xfa\xed\xfe", 1)
    return header + struct.pack("<II16xQ8xQQII8x", 0x19, 72, ADDRESS, 104, len(data), 3, 3) + data


def universal(data):
    return struct.pack(">4sI8xI8x", b"\xca\xfe\xba\xbe", 1, 28) + mach_o(data)


FORMATS = (elf, pe, mach_o, universal)


def read(program):
    return go_build_info.read(io.BytesIO(program))


def packed(publisher, program, beside=None, **keys):
    recipe = publisher.recipe(files={"bin/demo": program}, platform="linux-x86_64", **keys)
    return Evidence(recipe, beside)


@pytest.mark.parametrize("container", FORMATS)
@pytest.mark.parametrize("data", [build_info, build_info_before_1_18])
def test_every_format_tells_its_modules(tmp_path, container, data):
    (tmp_path / "demo").write_bytes(container(data()))
    found = go.find({"demo": tmp_path / "demo"}, "demo", tmp_path)
    assert {part.purl for part in found.parts} == {MAIN, TOML, FORK, LOCAL, STDLIB}


def test_the_sbom_has_the_graph_and_the_replacements(publisher):
    evidence = packed(publisher, elf(build_info()))
    assert (evidence.direct, evidence.graph[MAIN]) == ([MAIN], [TOML, FORK, LOCAL, STDLIB])
    assert evidence.sbom["compositions"][1]["dependencies"] == [TOML, FORK, LOCAL]
    replaced = "pkg:golang/example.test/old@v2.0.0%2Bincompatible"
    assert evidence.components[FORK]["properties"][0]["value"] == replaced
    assert "example.test/demo" not in evidence.notices + str(evidence.packed["warnings"])


def test_every_program_in_the_core_counts(publisher):
    helper = "mod\texample.test/helper\tv1.0.0\t\ndep\texample.test/Big/toml\tv1.2.0\t\n"
    files = {"lib/one": elf(build_info()), "lib/two": elf(build_info(helper))}
    evidence = Evidence(publisher.recipe(files=files))
    assert evidence.direct == [MAIN, "pkg:golang/example.test/helper@v1.0.0"]
    assert "example.test/helper v1.0.0" in evidence.notices


def test_texts_come_from_the_sources_of_that_version(publisher, user, monkeypatch):
    cached = user.folder / "go/pkg/mod/example.test/!big/toml@v1.2.0"
    cached.mkdir(parents=True)
    (cached / "COPYING").write_text("Cached terms")
    (user.folder / "LICENSE").write_text("Go's terms")
    monkeypatch.setenv("GOROOT", str(user.folder))
    beside = {
        "vendor/modules.txt": "# example.test/Big/toml v1.1.0\n"
        "# example.test/old v2.0.0+incompatible => example.test/fork v2.0.1+incompatible\n",
        "vendor/example.test/Big/toml/LICENSE": "Stale terms",
        "vendor/example.test/old/LICENSE": "Vendored terms",
        "local/go.mod": "module example.test/local\n",
        "local/LICENSE": "Local terms",
        "LICENSE": "Ours",
    }
    evidence = packed(publisher, elf(build_info()), beside)
    assert all(f"{each} terms" in evidence.notices for each in ("Cached", "Vendored", "Local"))
    assert "Go's terms" in evidence.notices and "Stale" not in evidence.notices
    assert evidence.packed["warnings"] == []


def test_the_warning_stays_short(publisher):
    version = "v0.0.0-20260301120000-abcdef123456"
    table = "".join(f"dep\texample.test/module{number}\t{version}\t\n" for number in range(200))
    warning = packed(publisher, elf(build_info(table))).packed["warnings"][0]
    assert len(warning) < 400 and "195 more" in warning


def test_the_publishers_entry_wins_however_its_purl_is_spelt(publisher):
    toml = {"type": "library", "name": "toml", "bom-ref": "t", "purl": TOML.lower() + "?type=x"}
    theirs = {"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [toml]}
    theirs["metadata"] = {"component": {"type": "application", "name": "demo", "purl": MAIN}}
    beside = {"mine.json": json.dumps(theirs)}
    evidence = packed(publisher, elf(build_info()), beside, sbom="mine.json")
    assert set(evidence.components) == {"t", FORK, LOCAL, STDLIB}
    assert evidence.direct == [FORK, LOCAL, STDLIB]


def test_an_embedded_program_and_a_stray_magic_are_passed_over():
    embedded = build_info("dep\texample.test/other\tv1.0.0\t\n").ljust(256, b"\0")
    (info,) = read(elf(b"\0" + MAGIC + b"\0" + build_info(), constants=embedded))
    assert info.main.path == "example.test/demo"


DAMAGED = {
    "cut": build_info()[:-30],
    "endless length": build_info()[:32] + b"\xff" * 64,
    "path that leaves the cache": build_info("dep\ta/../../b\tv1.0.0\t\n"),
    "replacement of nothing": build_info("=>\ta\tv1.0.0\t\n"),
    "no version": build_info("dep\ta\n"),
    "no last line end": build_info("dep\ta\tv1.0"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_damage_is_named_in_a_warning(publisher, fault):
    evidence = Evidence(publisher.recipe(files={"lib/tool": elf(DAMAGED[fault])}))
    assert evidence.components == {} and "damaged: lib/tool." in evidence.packed["warnings"][0]


@posix("it needs a sparse file")
def test_memory_is_flat(tmp_path):
    size = 500 << 20
    with (tmp_path / "big").open("w+b") as file:
        file.write(elf(b"", size=size + len(build_info())))
        file.seek(size, 1)
        file.write(build_info())
        tracemalloc.start()
        try:
            assert go_build_info.read(file)
            file.seek(176)
            file.write(build_info()[:32] + b"\xff\xff\xff\x7f")  # This is a length of 256 MiB.
            with pytest.raises(go_build_info.Damaged):
                go_build_info.read(file)
            assert tracemalloc.get_traced_memory()[1] < 8 << 20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("container", FORMATS)
def test_a_mutated_program_is_read_or_passed_over(tmp_path, container):
    subject = document.Subject("demo", "1.0.0", "any", "0" * 64, None)
    were_read = set()
    for data in mutants([container(build_info()), container(build_info_before_1_18())]):
        (tmp_path / "demo").write_bytes(data)
        found = go.find({"demo": tmp_path / "demo"}, "demo", tmp_path)
        were_read.add(bool(found.parts))
        if found.parts:
            check.parse_checked(document.write(subject, found, None))
    assert were_read == {True, False}


@pytest.mark.slow
@posix("it packs programs of Linux")
def test_real_gh_tells_its_modules(publisher):
    program = ROOT / "build/tools/gh/bin/gh"
    if not program.is_file():
        missing("gh")
    evidence = Evidence(publisher.recipe(files={"bin/demo": program.read_bytes()}))
    names = {each["name"] for each in evidence.components.values()}
    assert {"stdlib", "github.com/cli/cli/v2", "github.com/spf13/cobra"} <= names
    assert len(names) > 50 and all(len(each) < 400 for each in evidence.packed["warnings"])
