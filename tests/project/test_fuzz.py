"""Mutated input to each parser that we wrote is read or refused, and nothing else.

Seeded and short. For a long run, under caps on memory and time:
FUZZ_SECONDS=600 FUZZ_SEED=1 scripts/check tests/project/test_fuzz.py
"""

import base64
import bz2
import io
import json
import os
import struct
import sys
import tarfile
import textwrap
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import distlib
import pytest
from release.test_sbom_go import elf, mach_o, universal

import strongroom
from daybook.broker import server
from daybook.errors import DaybookError
from daybook.markdown import note_files
from daybook.protocol import wire
from strongroom.installer.chain.layout import Layout
from strongroom.installer.resolve import asset_names
from strongroom.lifecycle.backups import age, armor, manifest
from strongroom.lifecycle.tools.pins import foreign_files, rewriting
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.locks import checksums, index, lock, minisign, sections, tags, tools_file, versions
from strongroom.release.recipes import binaries, changelog, recipe
from strongroom.release.site import keys
from strongroom.sbom import cargo
from strongroom.sbom import check as sbom_check
from strongroom.system import limits
from strongroom.system.archives import registry
from strongroom.system.archives.entries import BadArchive
from strongroom.system.archives.patches import bsdiff
from strongroom.system.archives.patches import tree as patch_tree
from strongroom.system.archives.zip.index import BadZip
from strongroom.system.archives.zip.reader import ZipReader
from strongroom.system.filesystem import names, snapshot, trees
from support.agents.daybook import FIX, RECIPE, Memory, event
from support.fuzzing import check, mutants
from support.machine import ROOT
from support.tarballs import COMPRESSORS, hard_link, header, link, make_tar

FROZEN = ROOT / "tests/frozen/1"


def test_zip_headers():
    def read(data):
        reader = ZipReader(lambda at, n: data[at : at + n], len(data), most_members=100)
        assert all(sum(map(len, reader.read(each))) == each.size for each in reader.members)

    check([path.read_bytes() for path in FROZEN.rglob("*.zip")], read, BadZip)


def test_tarballs_and_compressed_files(tmp_path):
    def read(data):
        (tmp_path / "archive").write_bytes(with_tar_checksums(data))
        with (tmp_path / "archive").open("rb") as file:
            layout = Layout(allows_links=True)
            for entry in layout.checked(registry.of_file(file, "a.tar").read_entries(file, "a")):
                assert names.objection(entry.name) is None
                assert sum(map(len, entry.content)) == entry.size
            layout.checked_links()

    members = [("top/" + "n" * 120, "text"), hard_link("b", "top/" + "n" * 120), link("l", "top")]
    sparse = {"GNU.sparse.map": "0,2,9,2", "GNU.sparse.size": "11", "GNU.sparse.numblocks": "2"}
    tarballs = [
        make_tar(*members, format=tarfile.PAX_FORMAT),
        make_tar(*members, format=tarfile.GNU_FORMAT),
        make_tar(header("sparse", pax_headers=sparse), ("x", "x")),
    ]
    short = [each[: len(each.rstrip(b"\0")) // 512 * 512 + 1536] for each in tarballs]
    check(short * 3 + [compress(short[0]) for compress in COMPRESSORS.values()], read, BadArchive)


def with_tar_checksums(data):
    """Fix each header's checksum, or no changed header would get past it."""
    fixed = bytearray(data)
    for at in range(0, len(data) - 511, 512):
        if data[at + 257 : at + 262] == b"ustar":
            fixed[at + 148 : at + 156] = b" " * 8
            fixed[at + 148 : at + 156] = b"%06o\0 " % sum(fixed[at : at + 512])
    return fixed


def test_locks(tmp_path):
    def read(data):
        parsed = lock.parse(data, "a lock")
        assert lock.parse(lock.dump(parsed), "its copy") == parsed

    strongroom.pack(RECIPE, out=tmp_path)
    paths = [*FROZEN.rglob("locks/*.toml"), tmp_path / "locks/any.toml"]
    check([path.read_bytes() for path in paths], read, strongroom.StrongroomError)


def test_recipes(tmp_path):
    def read(data):
        (tmp_path / "strongroom.toml").write_bytes(data)
        assert recipe.load(str(tmp_path)).targets

    samples = [path.read_bytes() for path in ROOT.glob("examples/*/strongroom.toml")]
    check(samples, read, strongroom.StrongroomError)


def test_backup_manifests(tmp_path):
    def read(data):
        about, _, entries = data.partition(b"\n\n")
        manifest.read_manifest(about)
        with trees.scratch_folder(str(tmp_path)) as folder:
            builder = snapshot.Builder(folder)
            for saved in manifest.read_entries([entries]):
                builder.add(saved.entry)
            builder.finish()
        assert os.listdir(tmp_path) == ["jo's home"]

    data = (FROZEN / "backup.zip").read_bytes()
    reader = ZipReader(lambda at, n: data[at : at + n], len(data), most_members=100)
    found = {each.name: b"".join(reader.read(each)) for each in reader.members}
    lines = found[manifest.ENTRIES].splitlines(keepends=True)
    portable = [line for line in lines if b'"link"' not in line and b"a:b" not in line]
    samples = [found[manifest.MANIFEST] + b"\n" + b"".join(each) for each in (portable, lines)]
    refusals = (manifest.BadBackup, snapshot.BadEntry, snapshot.UnsupportedEntry, OSError)
    check(samples, read, strongroom.StrongroomError, *refusals)


def test_signatures_keys_and_checksums(tmp_path):
    pair, signed = strongroom.keygen(out=tmp_path / "key"), tmp_path / "file"
    key = keys.load(pair["secret_key"], str)
    signed.write_bytes(b"signed")
    key.sign_file(signed)

    def read(data):
        (tmp_path / "given").write_bytes(data)
        for step in (
            lambda: minisign.load_public_key(str(tmp_path / "given")),
            lambda: keys.load(str(tmp_path / "given"), str),
            lambda: checksums.check(data, "a.zip", "0" * 64),
        ):
            with suppress(strongroom.StrongroomError):
                step()
        with pytest.raises(strongroom.StrongroomError):
            minisign.verify(key.public, [b"another text"], data, "a lock")

    samples = [(tmp_path / name).read_bytes() for name in ("file.minisig", "key.pub", "key.key")]
    check([*samples, checksums.dump("0" * 64, "a.zip")], read)


def test_tools_files():
    def read(data):
        old = ToolsFile(data, tools_file.parse(data, "a file"))
        for name, tool in old.tools.items():
            renamed = tool._replace(upstream=tool.upstream._replace(tag="next"), mark=tool.own_mark)
            assert rewriting.edited(old, "a file", {name: renamed}).tools[name] == renamed
            assert name not in rewriting.edited(old, "a file", {name: None}).tools

    sample = ROOT / "tests/frozen/tools-1/strongroom-tools.toml"
    check([sample.read_bytes()], read, strongroom.StrongroomError)


@pytest.fixture
def memory(tmp_path):
    yield (memory := Memory(tmp_path / "memory"))
    assert memory.problems() == ""
    memory.service.close()


def test_the_brokers_frames(memory):
    broker = server._Server(memory.places, b"k" * 32)
    broker._service = memory.service

    def read(data):
        pieces = [len(data).to_bytes(4, "big"), data]
        frame = wire.receive(SimpleNamespace(recv=lambda _most: pieces.pop(0)), 1 << 20)
        heading, _, payload = frame.partition(b"\n")
        with suppress(ValueError):  # the broker hangs up
            assert b'"internal"' not in broker._reply(os.fsdecode(heading).split("\0"), payload)

    requests = {
        "memory_note": {"notes": [FIX | {"paths": ["a"], "about": ["b"]}]},
        "memory_search": {"query": "zlib 東京", "limit": 3, "kinds": ["fact"]},
        "memory_read": {"ids": ["n_1"], "depth": 2},
        "memory_checkpoint": {"waive": [{"id": "o_1", "reason": "x"}], "tree": "a"},
    }
    heading = f"1\0build\x000\0%s\0{memory.folder}\0DAYBOOK_MODE=remind\n"
    check(
        [
            (heading % name + json.dumps({"author": "agent", "arguments": given})).encode()
            for name, given in requests.items()
        ],
        read,
    )


def test_hook_input(memory):
    def read(data):
        try:
            memory.service.answer("hook", data, str(memory.folder), {})
        except DaybookError as error:
            assert error.code != "internal", error

    patch = {"command": "*** Update File: a.py\n"}
    events = [
        event("SessionStart", memory.folder),
        event("UserPromptSubmit", memory.folder, prompt="fix zlib"),
        event("PostToolUse", memory.folder, tool_name="apply_patch", tool_input=patch),
        event("PostToolUse", memory.folder, tool_name="Write", tool_input={"file_path": "a"}),
        event("PostToolUseFailure", "", tool_name="Bash", tool_input=patch, error="Exit code 2\nE"),
        event("Stop", memory.folder, agent_id="a"),
    ]
    check([each.encode() for each in events], read)


def test_markdown_and_exports(memory):
    def read(data):
        names = [".daybook/notes/a.md", "docs/a.md", "a.json"]
        for name in names:
            memory.put(name, data)
        memory.ask("sync")
        memory.take_in(*names[1:])
        assert memory.context("SessionStart")

    samples = [
        note_files.dump(FIX | {"paths": ["a.c"], "about": ["b"], "body": "Why."}).encode(),
        b"---\nstatus: 'accepted'\ntags: [a, b]\nd: |\n  x\n---\n# 1. Title\n## Decision\nCents.\n",
        b"Rules\n===\n## Don't\n- [ ] Do one thing\n  - b\n```\n# no\n```\n| a |\n<!-- c -->\n",
        b"# Daybook: p\n\n## A title\n\nfact, `a/b`, candidate\n\nThe body.\n",
        b'{"entries": %s}' % (ROOT / "tests/frozen/daybook-4/entries.json").read_bytes(),
    ]
    check(samples, read)


def test_patches():
    """Each compressed part is mutated before it is compressed, or little would get past bzip2."""
    frozen = ROOT / "tests/frozen/patch-1"
    base = patch_tree.Base(str(frozen / "old"), {"a/kept": False, "a/edited": False})
    whole = (frozen / "sample.patch").read_bytes()
    start = len(patch_tree.MARK) + 8
    end = start + int.from_bytes(whole[start - 8 : start], "little")

    def read(data):
        for entry in Layout(allows_links=True).checked(
            patch_tree.read_entries(io.BytesIO(data), base, "")
        ):
            assert sum(map(len, entry.content)) == entry.size

    def read_manifest(text):
        listing = bz2.compress(text)
        read(patch_tree.MARK + len(listing).to_bytes(8, "little") + listing + whole[end:])

    def read_steps(steps):
        parts = [bz2.compress(each) for each in (steps, bytes(64), b"x" * 64)]
        patch = b"BSDIFF40" + struct.pack("<3Q", *map(len, parts[:2]), 40) + b"".join(parts)
        made = bsdiff.apply(io.BytesIO(bytes(50)), io.BytesIO(patch), 0, len(patch), 40)
        assert sum(map(len, made)) == 40

    for reader, sample in ((read, whole), (read_manifest, bz2.decompress(whole[start:end]))):
        for data in mutants([sample]):
            with pytest.raises(BadArchive):  # No tree has an empty digest.
                reader(data)
    check([struct.pack("<6Q", 10, 10, 5, 15, 5, 0)], read_steps, BadArchive)


def test_indexes():
    def read(data):
        if parsed := index.parse(data, "an index"):
            assert index.parse(index.dump(parsed), "its copy") == parsed
            parsed.newest()

    sample = ROOT / "tests/frozen/history-1/site/index.json"
    check([sample.read_bytes()], read, strongroom.StrongroomError)


def test_versions_tags_and_asset_names():
    def read(data):
        text = data.decode(errors="replace")
        if versions.is_orderable(text):
            is_lower = versions.sort_text(text) < versions.sort_text("1.2.0rc1")
            assert versions.is_lower(text, "1.2.0rc1") == is_lower
        assert sections.VERSION.fits(tags.split(text).version)
        asset_names.parse(text, "1.2.0")

    names = b"1.2.0-rc.1+a5 2!1.2.post3.dev4 cli/v1.2.0 demo-1.2.0-x86_64-unknown-linux-musl.tar.gz"
    check(names.split(), read)


def test_other_tools_lists(tmp_path):
    def read(data):
        for name in ("mise.toml", "mise.lock", ".tool-versions", "aqua.yaml"):
            (tmp_path / name).write_bytes(data)
            with suppress(strongroom.StrongroomError):
                for entry in foreign_files.read(str(tmp_path / name)).entries:
                    assert isinstance(entry.name, str) and isinstance(entry.version, str)
            (tmp_path / name).unlink()

    samples = [
        b'[tools]\nnode = "22"\ngo = ["1.22", "1.21"]\n"aqua:cli/cli" = { version = "2.0" }\n',
        b'[[tools.node]]\nversion = "22.1.0"\nbackend = "core:node"\n',
        b"nodejs 22.1.0 20.0.0 # a comment\npython system\n",
        b"packages:\n- name: cli/cli@v2.0.0\n- name: a/b\n  version: v1\n- import: x.yaml\n",
    ]
    check(samples, read)


def test_changelogs():
    def read(data):
        text = data.decode(errors="replace")
        assert len(changelog.section(text, "1.1.0")) <= len(text) + 100

    sample = b"# Changes\n## [1.1.0] - 2026-01-02\n### New\n- a\n```\n## no\n```\n1.0.0\n---\nb\n"
    check([sample], read)


def test_sboms_and_lists_of_crates():
    def read(data):
        for step in (
            lambda: sbom_check.require_describes(sbom_check.parse_checked(data), "0" * 64, "any"),
            lambda: cargo.from_auditable(zlib.compress(data)),
            lambda: cargo.from_lock(data, "a"),
        ):
            with suppress(sbom_check.BadSbom):
                step()

    part = {"name": "a", "bom-ref": "a", "hashes": [{"alg": "SHA-256", "content": "0" * 64}]}
    sbom = {"bomFormat": "CycloneDX", "specVersion": "1.6", "metadata": {"component": part}}
    sbom |= {"components": [{"name": "b"}], "dependencies": [{"ref": "a", "dependsOn": ["a"]}]}
    crate = {"name": "a", "version": "1.0.0", "source": "local", "root": True, "dependencies": [0]}
    cargo_lock = b'[[package]]\nname = "a"\nversion = "1.0.0"\ndependencies = ["a"]\n'
    check([json.dumps(sbom).encode(), json.dumps({"packages": [crate]}).encode(), cargo_lock], read)
    read(b"a = " + b"[" * 3000)


def test_encrypted_backups(tmp_path, monkeypatch):
    def read(data):
        (tmp_path / "backup").write_bytes(data)
        with (
            (tmp_path / "backup").open("rb") as file,
            armor.removed(file) if armor.is_armored(data[:1024]) else nullcontext(file) as binary,
        ):
            read_at, size = age.decrypting_reader(binary, "secret")
            assert read_at(0, size) == b"content"

    monkeypatch.setattr(age, "WORK_FACTOR", 1)
    monkeypatch.setattr(limits, "SCRYPT_WORK_FACTOR", 8)
    encryptor = age.Encryptor((sealed := bytearray()).extend, "secret")
    encryptor.write(b"content")
    encryptor.finish()
    lines = textwrap.wrap(base64.b64encode(sealed).decode(), 64)
    text = ["-----BEGIN AGE ENCRYPTED FILE-----", *lines, "-----END AGE ENCRYPTED FILE-----\n"]
    check([bytes(sealed), "\n".join(text).encode()], read, manifest.BadBackup, age.WrongPassphrase)


def test_the_headers_of_programs():
    real = [Path(distlib.__file__).with_name("t64.exe"), Path(sys.executable)]
    starts = [path.read_bytes()[:8192] for path in real]
    samples = [b"#!/bin/sh\n", *starts, elf(b"x"), mach_o(b"x"), universal(b"x")]
    check(samples, lambda data: binaries.inspect(io.BytesIO(data)), binaries.NotRunnable)
