"""Signatures on other people's releases: minisign, cosign bundles and GitHub's attestations."""

import json

import pytest

import strongroom
from strongroom.lifecycle.upstream import sigstore_bundles
from support.machine import missing, refused, run
from support.publisher import HERE, sha256
from support.servers.sigstore_log import Sigstore
from support.servers.upstream import asset_for_here, usual_assets

SOURCE, REPOSITORY = "github:acme/demo", "https://github.com/acme/demo"


@pytest.fixture
def release(hub):
    def make(version):
        return hub.release(
            "demo", f"v{version}", usual_assets("demo", version, [HERE])
        ), asset_for_here("demo", version)

    return make


@pytest.fixture
def minisign(tool, tmp_path):
    """Sign with the real program, and return the public key's file."""

    def sign(assets, name, key="key"):
        secret, public = tmp_path / f"{key}.key", tmp_path / f"{key}.pub"
        if not secret.exists():
            run(tool("minisign"), "-G", "-W", "-s", secret, "-p", public)
        (tmp_path / name).write_bytes(assets[name])
        run(tool("minisign"), "-S", "-s", secret, "-m", tmp_path / name)
        assets[f"{name}.minisig"] = (tmp_path / f"{name}.minisig").read_bytes()
        return public

    return sign


@pytest.fixture
def sigstore(tmp_path, monkeypatch):
    if not sigstore_bundles.can_check():
        missing("the sigstore extra")
    sigstore = Sigstore()
    (tmp_path / "root.json").write_bytes(sigstore.trusted_root())
    monkeypatch.setenv("STRONGROOM_SIGSTORE_ROOT", str(tmp_path / "root.json"))
    return sigstore


def vouchers(project):
    return project.pinned("demo")["platforms"][HERE]["vouched_by"][2:]


def test_a_key_is_remembered_and_its_signature_may_be_on_the_checksums(release, minisign, project):
    assets, name = release("1.0.0")
    key = minisign({"other": b""}, "other")
    assert "not signed" in project.refused("signature_invalid", "add", SOURCE, "--key", key)
    minisign(assets, name)
    project.tools("add", SOURCE, "--key", key)
    assets, name = release("1.1.0")
    assert "minisign" in project.refused("publisher_changed", "upgrade")
    other = minisign(assets, name, "other")
    project.refused("signature_invalid", "upgrade")
    project.refused("publisher_changed", "add", "demo@latest", "--key", other)
    del assets[f"{name}.minisig"]
    minisign(assets, "checksums.txt")
    project.tools("upgrade")
    assert vouchers(project) == ["minisign"]
    release("1.2.0")
    project.tools("upgrade", "demo", "--replace-publisher")
    assert vouchers(project) == [] and "key" not in project.pinned("demo")


def test_a_signed_list_vouches_only_for_what_it_names(release, minisign, project):
    assets, _name = release("1.0.0")
    assets["checksums.txt"] = f"{'0' * 64}  other.zip".encode()
    project.refused("signature_invalid", "add", SOURCE, "--key", minisign(assets, "checksums.txt"))


def test_an_installed_app_keeps_its_provenance_too(release, minisign, publisher):
    strongroom.install(SOURCE, key=minisign(*release("1.0.0")))
    assert "signature" not in strongroom.status("demo")["not_pinned"]
    minisign(*release("1.1.0"))
    assert "minisign" in strongroom.update("demo")["vouched_by"]
    release("1.2.0")
    with refused("publisher_changed", "--replace-publisher"):
        strongroom.update("demo")
    with refused("publisher_changed", "provenance"):
        strongroom.install(publisher.release("2.0.0"))
    assert strongroom.update("demo", replace_publisher=True)["version"] == "1.2.0"


def test_attestations_and_cosign_bundles_stand_for_each_other(
    release, sigstore, hub, project, serve, tmp_path, monkeypatch
):
    import cramjam

    assets, name = release("1.0.0")
    (tmp_path / "bundle.json.sn").write_bytes(
        bytes(cramjam.snappy.compress_raw(sigstore.attest(assets[name], REPOSITORY)))
    )
    hub.attestations[sha256(assets[name])] = [
        {"bundle": None, "bundle_url": f"{serve(tmp_path).url}/bundle.json.sn"}
    ]
    project.tools("add", SOURCE)
    assert vouchers(project) == ["attestation"]
    assets, name = release("1.1.0")
    assert "attestation" in project.refused("publisher_changed", "upgrade")
    assets["checksums.txt.sigstore.json"] = sigstore.sign_blob(assets["checksums.txt"], REPOSITORY)
    with monkeypatch.context() as patch:
        patch.setattr(sigstore_bundles, "can_check", lambda: False)
        assert "pip install" in project.refused("toolkit_required", "upgrade")
    project.tools("upgrade")
    assert vouchers(project) == ["cosign"]


@pytest.mark.parametrize("kind", ["attestation", "cosign"])
@pytest.mark.parametrize("fault", ["content", "repository", "authority"])
def test_a_bundle_that_does_not_hold(kind, fault, release, sigstore, hub, project):
    assets, name = release("1.0.0")
    signer = Sigstore() if fault == "authority" else sigstore
    signed = (
        (b"other" if fault == "content" else assets[name]),
        REPOSITORY + ("-fork" if fault == "repository" else ""),
    )
    if kind == "cosign":
        assets[f"{name}.bundle"] = signer.sign_blob(*signed)
    else:
        hub.attestations[sha256(assets[name])] = [{"bundle": json.loads(signer.attest(*signed))}]
    if fault == "repository":
        assert "demo-fork" in project.refused("publisher_changed", "add", SOURCE)
        project.tools("add", SOURCE, "--replace-publisher")
        assert vouchers(project) == []
    else:
        project.refused("signature_invalid", "add", SOURCE, "--replace-publisher")


@pytest.mark.parametrize("is_old_format", [False, True])
def test_a_bundle_that_says_nothing_of_a_repository_does_not_count(
    is_old_format, release, sigstore, project
):
    assets, name = release("1.0.0")
    by_a_person = sigstore.sign_blob(
        assets[name], REPOSITORY, issuer="https://accounts.example.test"
    )
    assets[f"{name}.bundle"] = b'{"base64Signature": "AA=="}' if is_old_format else by_a_person
    assert "does not count" in project.tools("add", SOURCE)["warnings"][0]
    assert vouchers(project) == []


def test_a_log_entry_of_another_kind_is_not_called_a_forgery(release, sigstore, project):
    assets, name = release("1.0.0")
    bundle = json.loads(sigstore.attest(assets[name], REPOSITORY))
    bundle["verificationMaterial"]["tlogEntries"][0]["kindVersion"]["kind"] = "intoto"
    assets[f"{name}.sigstore.json"] = json.dumps(bundle).encode()
    assert "cannot be checked" in project.tools("add", SOURCE)["warnings"][0]
    assert vouchers(project) == []
