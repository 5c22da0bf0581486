"""Check 1, `keygen`, and both directions against the real minisign."""

import json
import shlex
import stat
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

import strongroom
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.trust.policies import policy_for
from strongroom.locks import minisign
from strongroom.release.site import keys
from support.machine import STRONGROOM, WINDOWS, posix, refused, run
from support.terminal import at_a_terminal


@pytest.fixture
def pair(user):
    return strongroom.keygen(out=user.folder / "ours")


def signed(release, pair):
    keys.load(pair["secret_key"], lambda: None).sign_file(release.lock)
    return release


def signature(release):
    return Path(f"{release.lock}.minisig")


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


def test_keygen_says_that_there_is_no_passphrase_and_never_overwrites(user):
    assert "no passphrase" in user.run("keygen", "--out", "keys/mine").stderr
    secret = user.folder / "keys/mine.key"
    before = secret.read_bytes()
    user.json("keygen", "--out", "keys/mine", code=6)
    assert (stat.S_IMODE(secret.stat().st_mode), secret.read_bytes()) == (
        0o666 if WINDOWS else 0o600,
        before,
    )


FAULTS = {
    "unsigned": (lambda release, other: signature(release).unlink(), "no .minisig"),
    "edited": (lambda release, other: release.edit("env", EVIL="1"), "changed after"),
    "other key": (lambda release, other: signed(release, other), "a signature by key"),
    "comment edited": (
        lambda release, other: replace_in(signature(release), b"hashed", b"edited"),
        "trusted comment",
    ),
    "junk": (
        lambda release, other: signature(release).write_text("<html>"),
        "not in minisign's format",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_check1_holds_once_a_key_is_pinned(publisher, serve, pair, user, fault):
    site = signed(publisher.release(), pair).folder
    assert "signature" in strongroom.install(serve(site).url, key=pair["public_key"])["checks"]
    assert strongroom.status("demo")["signed_by"] in Path(pair["public_key"]).read_text()
    alter, cause = FAULTS[fault]
    release = signed(publisher.release("2.0.0", out=site), pair)
    alter(release, strongroom.keygen(out=user.folder / "other"))
    for attempt in (
        lambda: strongroom.update("demo"),
        lambda: strongroom.install(release, replace_publisher=True, allow_downgrade=True),
    ):
        with refused("signature_invalid", cause) as caught:
            attempt()
    assert (caught.value.exit_code, user.version()) == (3, "1.0.0")


def test_a_key_beside_the_lock_proves_nothing(publisher, pair, user):
    release = signed(publisher.release(), pair)
    (release.folder / "demo.pub").write_text(Path(pair["public_key"]).read_text())
    strongroom.install(release)
    assert "signature not checked" in user.run("status", "demo").stdout
    with refused("signature_invalid"):
        strongroom.verify("demo", key=pair["key"])
    assert strongroom.install(release, key=pair["key"])["changed"]
    assert strongroom.verify("demo", key=pair["key"])["verified"][0]["not_pinned"] == []


def test_a_new_key_needs_its_flag_and_only_a_data_purge_forgets_it(publisher, pair, user):
    strongroom.install(signed(publisher.release(), pair), key=pair["key"])
    other = strongroom.keygen(out=user.folder / "other")
    release = signed(publisher.release("2.0.0"), other)
    with refused("publisher_changed", "another key"):
        strongroom.install(release, key=other["key"])
    strongroom.install(release, key=other["key"], replace_publisher=True)
    strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    with refused("signature_invalid"):
        strongroom.install(signed(publisher.release("3.0.0"), pair))
    strongroom.uninstall("demo", purge_data=True, confirm="DELETE-DEMO")
    assert strongroom.install(publisher.release())["changed"]


def test_a_key_pinned_by_the_command_ahead_counts(publisher, pair, user):
    unsigned, first = publisher.release("2.0.0"), signed(publisher.release(), pair)

    class Overtaken(strongroom.Reporter):
        def passed(self, check, detail):
            if check == "platform":
                strongroom.install(first, key=pair["key"])

    with refused("signature_invalid"):
        strongroom.install(unsigned, reporter=Overtaken())


def test_keys_and_signatures_as_windows_saves_them(publisher, pair):
    def resave(path):
        Path(path).write_bytes(
            b"\xef\xbb\xbf" + Path(path).read_bytes().replace(b"\n", b"\r\n\r\n")
        )

    resave(pair["secret_key"])
    release = signed(publisher.release(), pair)
    for path in (pair["public_key"], signature(release), f"{release.core}.sha256"):
        resave(path)
    assert strongroom.verify(release, key=pair["public_key"])["verified"][0]["not_pinned"] == []


def test_the_wrong_half_of_a_pair_is_named(publisher, pair):
    with refused("usage", "not a minisign public key"):
        strongroom.install(publisher.release(), key=pair["secret_key"])
    with refused("usage", "not a minisign secret key"):
        keys.load(pair["public_key"], lambda: None)


@pytest.mark.parametrize("ending", ["", ".pub"])
def test_the_secret_key_beside_a_wrong_path_is_suggested(pair, ending):
    with refused("usage", f"Give the secret key: {pair['secret_key']}"):
        keys.load(pair["secret_key"].removesuffix(".key") + ending, lambda: None)


@pytest.mark.parametrize("passphrase", [None, "sésame"])
def test_minisign_reads_our_keys_and_signatures(publisher, user, tool, monkeypatch, passphrase):
    monkeypatch.setattr(keys, "OPERATIONS", 2**19)
    pair, release = (
        strongroom.keygen(out=user.folder / "ours", passphrase=passphrase),
        publisher.release(),
    )
    keys.load(pair["secret_key"], lambda: passphrase).sign_file(release.lock)
    assert run(tool("minisign"), "-Vm", release.lock, "-p", pair["public_key"]).returncode == 0
    signature(release).unlink()
    assert (
        run(
            "minisign", "-Sm", release.lock, "-s", pair["secret_key"], input=f"{passphrase}\n"
        ).returncode
        == 0
    )
    (core,) = strongroom.verify(release, key=pair["public_key"])["verified"]
    assert (core["name"], core["not_pinned"]) == ("demo", [])
    if passphrase:
        with refused("wrong_passphrase"):
            keys.load(pair["secret_key"], lambda: "other")
        monkeypatch.setattr(keys, "OPERATIONS", 2**18)
        with refused("usage", "limit"):
            keys.load(pair["secret_key"], lambda: passphrase)


@pytest.mark.parametrize("options", [["-W"], pytest.param([], marks=pytest.mark.slow)])
def test_we_read_minisigns_keys_and_signatures(publisher, user, tool, options):
    public, secret, release = user.folder / "m.pub", user.folder / "m.key", publisher.release()
    assert (
        run(tool("minisign"), "-G", *options, "-p", public, "-s", secret, input="x\nx\n").returncode
        == 0
    )
    assert (
        run("minisign", "-Slm", release.lock, "-s", secret, input="x\n").returncode == 0
    )  # the old kind
    (core,) = strongroom.verify(release, key=public)["verified"]
    assert (core["name"], core["not_pinned"]) == ("demo", [])
    keys.load(str(secret), lambda: "x").sign_file(release.lock)
    assert run("minisign", "-VHm", release.lock, "-p", public).returncode == 0


@pytest.mark.slow
def test_keygen_asks_at_a_terminal(user):
    code, screen = at_a_terminal(user, [STRONGROOM, "keygen", "--out", "k", "--json"], "x", "x")
    assert code == 0 and json.loads(screen[screen.index("{") :])["encrypted"]


@posix("the test's app and its build are shell scripts")
def test_no_child_inherits_the_passphrase_or_the_key(publisher, user, monkeypatch):
    seen = user.folder / "seen"
    show = f"env >>{shlex.quote(str(seen))}"
    key = Path(strongroom.keygen(out=user.folder / "k")["secret_key"])
    monkeypatch.setenv("STRONGROOM_PASSPHRASE", "hush-hush")
    monkeypatch.setenv("ANY_NAME", key.read_text())
    recipe = publisher.recipe(target={"build": ["sh", "-c", show]}, data={"stop": ["sh", show]})
    user.json("release", recipe, "--out", "site", "--sign", key)
    user.json("install", "site")
    user.json("backup", "demo", "--destination", "b.age", "--encrypt")
    assert "PATH=" in seen.read_text() and "STRONGROOM_DATA_DIR" in seen.read_text()
    assert "hush-hush" not in seen.read_text() + user.shell("env")
    assert "ANY_NAME" not in seen.read_text()


@pytest.mark.slow
def test_a_minisign_key_with_an_empty_password_signs(publisher, user, tool):
    public, secret = user.folder / "m.pub", user.folder / "m.key"
    assert run(tool("minisign"), "-G", "-p", public, "-s", secret, input="\n\n").returncode == 0
    user.json("release", publisher.recipe(), "--out", "site", "--sign", secret)
    assert user.json("verify", "site", "--key", public)["verified"][0]["not_pinned"] == []


@settings(max_examples=30)
@given(st.binary(min_size=32, max_size=32), st.binary(min_size=1), st.integers(0, 2**16))
def test_our_ed25519_takes_what_openssl_signs_and_no_changed_bit(seed, message, bit):
    signer = Ed25519PrivateKey.from_private_bytes(seed)
    whole = bytearray(signer.public_key().public_bytes_raw() + signer.sign(message) + message)

    def holds():
        return minisign.is_signature(bytes(whole[:32]), bytes(whole[32:96]), bytes(whole[96:]))

    assert holds()
    whole[bit // 8 % len(whole)] ^= 1 << bit % 8
    assert not holds()


def test_a_file_that_no_lock_pins_is_checked_against_the_signature_beside_it(pair, user):
    key, script = keys.load(pair["secret_key"], lambda: None), user.folder / "install.sh"
    script.write_bytes(b"honest")
    key.sign_file(script)
    policy, location = policy_for(key.public), source_at(str(script))
    policy.check_file(location, [b"honest"], script.name)
    with refused("signature_invalid", "install.sh", "changed after"):
        policy.check_file(location, [b"forged"], script.name)
