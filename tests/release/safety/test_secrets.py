"""No credential and no litter gets into a core, and no signing key into a site."""

import base64
import io
import json
import random
import tarfile
import zipfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import strongroom
from support.lines import skip_rehearsals
from support.machine import refused, run, tree
from support.publisher import HOW_TO_RUN, make_zip, script

PEM = (
    Ed25519PrivateKey.generate()
    .private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    .decode()
)
RANDOM = base64.b32encode(random.Random(0).randbytes(40)).decode()
CREDENTIALS = {
    ".env": "PASSWORD=hunter2",
    "config/.env.production": "PASSWORD=hunter2",
    "prod.env": "PASSWORD=hunter2",
    "aws.ini": f"aws_access_key_id = AKIA{RANDOM[:16]}",
    ".npmrc": "//registry.example.test/:_authToken=hunter2",
    ".aws/credentials": "[default]",
    "deploy/server.txt": PEM,
    "deploy/windows.txt": PEM.replace("\n", "\r\n"),
    "account.json": json.dumps({"private_key": PEM}),
    "settings.py": f"TOKEN = 'ghp_{RANDOM[:36]}'",
}


def members(release):
    with zipfile.ZipFile(release.core) as core:
        return {name.partition("/")[2] for name in core.namelist()}


def test_credentials_fail_the_pack_which_lists_them(publisher, user):
    recipe = publisher.recipe(files=CREDENTIALS)
    with refused("invalid_recipe", *CREDENTIALS, "exclude", "allow_secrets") as caught:
        strongroom.pack(recipe, out=user.folder / "dist")
    assert "hunter2" not in caught.value.message and not (user.folder / "dist").exists()
    advice = caught.value.hint.split("`")[1]
    recipe.write_text(f"{advice}\n{recipe.read_text()}")
    (core,) = strongroom.pack(recipe, out=user.folder / "dist")["cores"]
    assert not [name for name in zipfile.ZipFile(core["archive"]).namelist() if "env" in name]


def test_what_only_resembles_a_credential_is_packed(publisher):
    files = {
        ".env.example": "PASSWORD=",
        "example.env": "AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7" + "EXAMPLE",
        "empty/.npmrc": "",
        "parser.py": 'START = "-----BEGIN PRIVATE KEY-----"',
        "README": "Set the token ghp_" + "x" * 36,
        "id_rsa.pub": "ssh-rsa AAAA",
    }
    assert members(publisher.release(files=files)) >= files.keys()


def test_the_test_keys_of_a_dependency_are_packed_but_not_the_apps_own(publisher):
    metadata = "Metadata-Version: 2.1\nName: {}\nVersion: 1\n"
    files = {
        "node_modules/tls/test/key.pem": PEM,
        "lib/python3.13/test/certdata/key.pem": PEM,
        "theirs/key.pem": PEM,
        "theirs-1.dist-info/METADATA": metadata.format("theirs"),
        "theirs-1.dist-info/RECORD": "theirs/key.pem,,\n",
    }
    assert members(publisher.release(files=files)) >= files.keys()
    with refused("invalid_recipe", "theirs/key.pem"):
        publisher.release(files=files | {"theirs-1.dist-info/direct_url.json": '{"url": "file:"}'})
    own = {"node_modules/demo/cli": script(), "node_modules/demo/.env": "A=b"}
    with refused("invalid_recipe", "node_modules/demo/.env"):
        publisher.release(files=own, target={"executable": "node_modules/demo/cli", **HOW_TO_RUN})


def test_exclude_and_allow_secrets(publisher):
    files = {"a.log": "", "x/b.log": "", "docs/a": "", "x/docs/a": "", "tests/key.pem": PEM}
    release = publisher.release(
        files=files, exclude=["*.log", "/docs"], allow_secrets=["tests/key.pem"]
    )
    assert members(release) & files.keys() == {"x/docs/a", "tests/key.pem"}
    with refused("invalid_recipe", "exclude"):
        publisher.release(exclude=["a\\"])


@pytest.mark.parametrize("kind", ["folder", "zip", "tar.gz"])
def test_version_control_and_litter_are_left_out(publisher, kind):
    litter = [".hg/hgrc", ".svn/wc.db", ".jj/repo", "sub/.git/config", "Thumbs.db", "bin/._demo"]
    recipe = publisher.recipe(files=dict.fromkeys(litter, "litter"))
    if kind != "folder":
        names = [*(f"top/{name}" for name in litter), "._top", "__MACOSX/top/._bin"]
        entries = [("top/bin/demo", script().encode()), *((name, b"litter") for name in names)]
        archive = make_zip(entries) if kind == "zip" else tarball(entries)
        (recipe.parent / f"src.{kind}").write_bytes(archive)
        recipe.write_text(recipe.read_text().replace('"src"', f'"src.{kind}"'))
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    with zipfile.ZipFile(core["archive"]) as packed:
        assert b"litter" not in map(packed.read, packed.namelist())


@pytest.mark.parametrize("top", ["", "top/"])
def test_an_anchored_exclude_drops_nothing_deeper_from_an_archive(publisher, top):
    recipe = publisher.recipe(exclude=["/data"])
    entries = {"bin/demo": script().encode(), "data/a": b"dropped", "lib/data/a": b"kept"}
    archive = tarball([(top + name, content) for name, content in entries.items()])
    (recipe.parent / "src.tar.gz").write_bytes(archive)
    recipe.write_text(recipe.read_text().replace('"src"', '"src.tar.gz"'))
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    with zipfile.ZipFile(core["archive"]) as packed:
        assert {b"kept", b"dropped"} & set(map(packed.read, packed.namelist())) == {b"kept"}


def test_keygens_advice_works_where_the_users_folder_is_a_checkout(user):
    home = Path.home()
    run("git", "init", "-q", home)
    with refused("destination_refused", "Add the line demo.key", ".gitignore"):
        strongroom.keygen(out=home / ".keys/demo")
    (home / ".gitignore").write_text("demo.key\n")
    assert strongroom.keygen(out=home / ".keys/demo")["changed"]


def tarball(entries):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        for name, content in entries:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            writer.addfile(info, io.BytesIO(content))
    return archive.getvalue()


def test_a_secret_key_in_the_output_is_refused(publisher, user, monkeypatch):
    skip_rehearsals(monkeypatch)
    dist = user.folder / "dist"
    key = strongroom.keygen(out=dist / "keys/signing")["secret_key"]
    before = tree(dist)
    with refused("destination_refused", "signing.key", "Move"):
        strongroom.build_release(publisher.recipe(), out=dist, sign=key)
    assert tree(dist) == before
    (dist / "keys").rename(user.folder / "keys")
    strongroom.build_release(publisher.recipe(), out=dist, sign=user.folder / "keys/signing.key")
    with refused("destination_refused", "a release"):
        strongroom.keygen(out=dist / "next")
    (user.folder / "keys/signing.key").rename(dist / "notes.txt")
    with refused("destination_refused", "notes.txt"):
        strongroom.verify(dist)


def test_keygen_keeps_a_key_out_of_what_git_or_npm_would_take(user, tool):
    project = user.folder / "project"
    run(tool("git"), "init", "-q", project)
    with refused("destination_refused", "Git", "--out"):
        strongroom.keygen(out=project / "keys/signing")
    assert not (project / "keys").exists()
    (project / ".gitignore").write_text("*.key\n")
    assert strongroom.keygen(out=project / "keys/signing")["key"]
    (project / "package.json").write_text("{}")
    with refused("destination_refused", "npm"):
        strongroom.keygen(out=project / "other")


@pytest.mark.parametrize(
    "listing", ["demo-1.dist-info/RECORD", "notes/RECORD", "theirs-1.dist-info/SOURCES.txt"]
)
def test_only_a_dependencys_record_exempts_a_file(publisher, listing):
    with refused("invalid_recipe", "own/key.pem"):
        publisher.release(files={"own/key.pem": PEM, listing: "own/key.pem,,\n"})
