"""`release`, bundles, the embedded installer, and source installs."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.installed import toolkit
from strongroom.release.site import keys
from strongroom.system import handover
from strongroom.system.report import Reporter
from support.machine import BIN, ROOT, WINDOWS, needs_sh, posix, refused, run, tree
from support.publisher import HERE, HOW_TO_RUN, Publisher, make_zip, script, sha256
from support.quick import script_in

TARGET = {"from": "src", "executable": "bin/demo", **HOW_TO_RUN}
BUNDLE = f"demo-1.0.0-{HERE}-bundle"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One signed release of two platforms. The rehearsal has a home of its own."""
    publisher = Publisher(tmp_path_factory.mktemp("release") / "publisher")
    recipe = publisher.recipe(
        platforms={HERE: TARGET, "macos-aarch64": TARGET}, url="https://example.test/{archive}"
    )
    pair = strongroom.keygen(out=publisher.folder / "key")
    return (
        recipe,
        pair,
        strongroom.build_release(recipe, out=recipe.parent / "dist", sign=pair["secret_key"]),
    )


@pytest.fixture
def dist(made, tmp_path):
    return Path(shutil.copytree(made[0].parent / "dist", tmp_path / "dist"))


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A folder for PATH whose python3 has no pip and no packages."""
    needs_sh()
    folder = tmp_path_factory.mktemp("bare")
    assert run(sys.executable, "-m", "venv", "--without-pip", folder).returncode == 0
    return folder / "bin"


@pytest.fixture
def extracted(dist, user, bare_python, monkeypatch):
    monkeypatch.setenv("PATH", f"{bare_python}:/usr/bin:/bin")
    assert (
        run("python3", "-m", "zipfile", "-e", dist / f"{BUNDLE}.zip", user.folder).returncode == 0
    )
    return user.folder / BUNDLE


def test_what_a_release_holds(made, dist):
    names = [path.name for path in dist.rglob("*") if path.is_file()]
    names = [re.sub(r"^([0-9]{9,}|[0-9a-f]{64})\.", "N.", name) for name in names]
    endings = [".zip", ".zip.sha256", "-bundle.zip", "-bundle.zip.sha256", "-bundle.zip.minisig"]
    endings += [".toml", ".toml.minisig"]
    expected = [
        name
        for p in (HERE, "macos-aarch64")
        for name in (
            f"{p}.toml",
            f"{p}.toml.minisig",
            *(f"demo-1.0.0-{p}{ending}" for ending in endings),
        )
    ]
    for script_name in ["install.sh", "install.ps1"] if WINDOWS else ["install.sh"]:
        expected += [
            f"{start}{script_name}{end}"
            for start in ("", "demo-1.0.0-")
            for end in ("", ".minisig")
        ]
    expected += ["demo-1.0.0-installer.pyz", "index.json", "1.root.json", "timestamp.json"]
    expected += ["demo-1.0.0-SHA256SUMS", "demo-1.0.0-SHA256SUMS.minisig"]
    native = ["macos-aarch64"] if WINDOWS else [HERE, "macos-aarch64"]
    expected += [f"demo-1.0.0-{platform}.tar.gz" for platform in native]
    expected += ["N.snapshot.json", "N.targets.json", "N.index.json"]
    assert sorted(names) == sorted(expected)
    here, foreign = sorted(made[2]["cores"], key=lambda core: core["platform"] != HERE)
    assert (here["rehearsed"], here["not_rehearsed"]) == (
        [
            "extract",
            "install",
            "run",
            "run again",
            "commands",
            "verify",
            "backup",
            "restore",
            "purge",
        ],
        None,
    )
    assert (foreign["rehearsed"], foreign["not_rehearsed"]) == (
        [],
        "this machine is of another platform",
    )
    with zipfile.ZipFile(dist / f"{BUNDLE}.zip") as archive:
        inside = {
            name.removeprefix(f"{BUNDLE}/"): archive.read(name) for name in archive.namelist()
        }
    notices = inside.pop("INSTALLER-THIRD-PARTY-NOTICES.txt").decode()
    assert set(inside) == {
        "install.cmd" if WINDOWS else "install.sh",
        "strongroom.pyz",
        "publisher.pub",
        f"locks/{HERE}.toml",
        f"locks/{HERE}.toml.minisig",
        "sbom/demo.cdx.json",
        f"demo-1.0.0-{HERE}.zip",
    }
    assert len(inside["strongroom.pyz"]) < 1_700_000
    assert (
        all(f"\n{name} " in notices for name in ("requests", "certifi", "strongroom"))
        and "not found" not in notices
    )


def test_a_release_is_reproducible_and_leaves_strangers_files(made, dist, user):
    (dist / "mine.txt").write_text("mine")
    before = tree(dist)
    said = user.run(
        "release",
        made[0],
        "--out",
        dist,
        "--sign",
        made[1]["secret_key"],
        "--platform",
        "macos-aarch64",
        umask=0o022,
    ).stdout
    assert tree(dist) == before and "not rehearsed" in said


def test_a_failed_rehearsal_fails_the_release_and_leaves_the_folder(publisher, dist, user):
    recipe, before = publisher.recipe("2.0.0", files={"bin/demo": script("0.9")}), tree(dist)
    with refused("rehearsal_failed", "fails its profile", "demo 0.9"):
        strongroom.build_release(recipe, out=dist, unsigned=True)
    assert (tree(dist), tree(user.folder)) == (before, {})


def test_the_summary_says_what_was_not_rehearsed(publisher):
    recipe = publisher.recipe(
        platforms={"any": TARGET, "windows-x86_64": {**TARGET, "interpreter": "python"}},
        profile=None,
    )
    anywhere, windows = strongroom.build_release(recipe, out=recipe.parent / "dist")["cores"]
    assert "run" not in anywhere["rehearsed"] and "no [profile]" in anywhere["not_rehearsed"]
    assert ("another platform" in windows["not_rehearsed"]) != WINDOWS


def resummed(path, content):
    path.write_bytes(content)
    Path(f"{path}.sha256").write_text(f"SHA256 ({path.name}) = {sha256(content).upper()}")


def with_another_lock(dist):
    with zipfile.ZipFile(dist / f"{BUNDLE}.zip") as archive:
        resummed(
            dist / f"{BUNDLE}.zip",
            make_zip(
                [
                    (name, archive.read(name) + (b"#" if name.endswith(".toml") else b""))
                    for name in archive.namelist()
                ]
            ),
        )


@pytest.mark.parametrize(
    ("harm", "code", "needs_key"),
    [
        (
            lambda dist: (dist / "demo-1.0.0-macos-aarch64.zip.sha256").write_text("0" * 64),
            "digest_mismatch",
            False,
        ),
        (lambda dist: (dist / f"{BUNDLE}.zip").write_bytes(b"cut"), "digest_mismatch", False),
        (lambda dist: (dist / f"{BUNDLE}.zip").unlink(), "evidence_mismatch", False),
        (with_another_lock, "digest_mismatch", False),
        (with_another_lock, "signature_invalid", True),
        (
            lambda dist: (dist / "locks/macos-aarch64.toml.minisig").unlink(),
            "signature_invalid",
            True,
        ),
    ],
)
def test_verify_audits_a_whole_release(made, dist, harm, code, needs_key):
    assert len(strongroom.verify(dist, key=made[1]["key"])["verified"]) == 2
    harm(dist)
    with refused(code):
        strongroom.verify(dist, key=made[1]["key"] if needs_key else None)


def test_verify_audits_a_release_uploaded_side_by_side(publisher, serve, tmp_path):
    recipe = publisher.recipe(platform="macos-aarch64")
    (core,) = strongroom.build_release(recipe, out=tmp_path / "flat")["cores"]
    shutil.move(core["lock"], tmp_path / "flat")
    server, reporter = serve(tmp_path / "flat"), Reporter()
    strongroom.verify(server.url, reporter=reporter)
    assert reporter.checks[-2:] == ["checksum", "bundle"]


def test_the_users_steps_without_a_network_or_a_package(dist, user, bare_python, tool):
    steps = f"""
        sha256sum --check {BUNDLE}.zip.sha256; python3 -m zipfile -e {BUNDLE}.zip .
        find {BUNDLE} -type f -exec chmod a-wx {{}} +; before=$(ls -lcR --full-time {BUNDLE})
        bash {BUNDLE}/install.sh; [ "$before" = "$(ls -lcR --full-time {BUNDLE})" ]; rm -rf {BUNDLE}
        PATH=$HOME/.local/bin:$PATH; demo version
        strongroom backup demo --destination saved; strongroom restore demo --backup saved
        strongroom update demo 2>&1 | grep 'names no place'; strongroom uninstall demo
    """
    environment = {"HOME": str(user.folder), "PATH": f"{bare_python}:/usr/bin:/bin"}
    done = run(
        tool("unshare"), "--net", "--map-root-user", "sh", "-ec", steps, cwd=dist, env=environment
    )
    assert done.returncode == 0 and "demo 1.0.0\n" in done.stdout, done


def test_a_tampered_bundle_installs_nothing(extracted, user):
    core = next(extracted.glob("*.zip"))
    core.write_bytes(core.read_bytes()[::-1])
    assert run("sh", extracted / "install.sh").returncode == 3
    assert not user.command.parent.exists()


def test_the_embedded_installer_downloads_over_tls(extracted, publisher, serve, user):
    url = serve(publisher.release("2.0.0").folder, tls=True).url
    done = run("python3", "-I", extracted / "strongroom.pyz", "install", url)
    assert (done.returncode, done.stderr, user.version()) == (0, "", "2.0.0")


def test_a_signed_bundle_pins_its_key_and_says_so(made, extracted, publisher, user):
    lock = extracted / f"locks/{HERE}.toml"
    lock.write_bytes(lock.read_bytes() + b"#")
    assert run("sh", extracted / "install.sh").returncode == 3
    lock.write_bytes(lock.read_bytes()[:-1])
    assert made[1]["key"] in run("sh", extracted / "install.sh").stdout
    assert strongroom.status("demo")["key_is_first_use"]
    assert run("sh", extracted / "install.sh", publisher.release(name="other")).returncode == 0


def test_the_embedded_installer_checks_a_key_by_itself(made, extracted, user):
    other = strongroom.keygen(out=user.folder / "other")
    assert run("sh", extracted / "install.sh", "--key", other["key"]).returncode == 3
    assert not user.command.exists()
    assert run("sh", extracted / "install.sh", "--key", made[1]["public_key"]).returncode == 0
    assert strongroom.status("demo")["signed_by"]


def test_what_needs_a_compiled_library_is_refused_or_handed_over(extracted, user, monkeypatch):
    keygen = ["python3", "-I", extracted / "strongroom.pyz", "keygen", "--out", user.folder / "k"]
    done = run(*keygen)
    assert done.returncode == 7 and "cryptography" in done.stderr
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{BIN}")
    assert run(*keygen).returncode == 0 and (user.folder / "k.key").exists()


def test_the_homes_installer_starts_from_bytecode_unless_that_is_damaged(extracted, user):
    assert run("sh", extracted / "install.sh").returncode == 0
    kept = toolkit.current(str(user.home))
    count = "import sys; sys.addaudithook(lambda e, a: e == 'compile' and print(a[1]))\n"

    def compiled():
        done = run(kept.python, "-I", "-c", count + toolkit.START_TOOLKIT, kept.code, "--version")
        assert f"strongroom {strongroom.__version__}" in done.stdout, done
        return done.stdout.count(os.path.join("strongroom", "cli.py"))

    assert compiled() == 0
    saved = user.home / "toolkit/bytecode.bin"
    saved.write_bytes(saved.read_bytes()[:-1] + b"?")
    assert compiled() == 1
    assert run("sh", extracted / "install.sh").returncode == 0 and compiled() == 0


def test_a_bundle_never_puts_its_installer_over_a_better_one(extracted, user, monkeypatch):
    command = user.command.with_name("strongroom")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{command.parent}:{os.environ['PATH']}:{BIN}")
        assert run("sh", extracted / "install.sh").returncode == 0 and not command.exists()
    (user.home / "toolkit/notes.txt").write_text("a stranger's")
    for is_full, version in ((True, "0.0.1"), (False, "99.0.0")):
        with toolkit.toolkit_lock(str(user.home)):
            (user.home / "toolkit/better").touch()
            better = toolkit.Toolkit(
                is_full,
                version,
                "x",
                handover.python_for_launching(),
                str(user.home / "toolkit/better"),
            )
            toolkit.adopt(str(user.home), better, None, Reporter())
        before = command.read_bytes()
        for home in (user.home, user.folder / "second"):
            assert run("sh", extracted / "install.sh", "--home", home).returncode == 0
        assert (command.read_bytes(), toolkit.current(str(user.home))) == (before, better)
    assert sorted(os.listdir(user.home / "toolkit")) == [
        "better",
        "notes.txt",
        "toolkit.json",
        "turn.lock",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_a_bundle_works_on_every_supported_python(
    made, extracted, publisher, serve, user, tool, version
):
    python = tool(str(ROOT / f"build/tools/python{version}/bin/python3"))
    steps = (
        'sh "$0/install.sh"; PATH=$HOME/.local/bin:$PATH; strongroom install "$1"; '
        "strongroom backup demo --destination b; demo version"
    )
    release = publisher.release("2.0.0")
    keys.load(made[1]["secret_key"], lambda: None).sign_file(release.lock)
    url = serve(release.folder, tls=True).url
    done = run(
        "sh",
        "-ec",
        steps,
        extracted,
        url,
        cwd=user.folder,
        env={**os.environ, "STRONGROOM_PYTHON": python},
    )
    assert (done.returncode, done.stdout[-11:]) == (0, "demo 2.0.0\n"), done
    assert done.stderr.startswith("Added ") and done.stderr.count("\n") == 1
    assert f"python{version}" in script_in(user.command)
    (user.app / "state.json").write_text('{"format": ')
    assert "damaged" in user.demo().stderr


@posix("it packs programs of Linux")
def test_a_local_binary_keeps_the_other_files_and_meets_the_same_checks(publisher, user):
    recipe, mine = (
        publisher.recipe(files={"bin/note": "kept"}, target={"build": ["false"]}),
        user.folder / "mine",
    )
    mine.write_text(script("0.9"))
    with refused("profile_mismatch"):
        strongroom.install(recipe, binary=mine)
    mine.write_text(script(first="echo mine"))
    strongroom.install(recipe, binary=mine)
    assert user.shell('cat "${0%/*}/note"') == "mine\nkept"
    with refused("usage", "--binary"):
        strongroom.install(publisher.release(), binary=mine)


@pytest.mark.parametrize("passphrase", [None, "a passphrase"])
def test_a_secret_key_in_the_input_is_never_packed(publisher, passphrase, monkeypatch):
    monkeypatch.setattr("strongroom.release.site.keys.MEMORY", 2**20)
    monkeypatch.setattr("strongroom.release.site.keys.OPERATIONS", 2**15)
    recipe = publisher.recipe()
    pair = strongroom.keygen(out=recipe.parent / "src/mine.key", passphrase=passphrase)
    with refused("invalid_recipe", "'mine.key' is a secret signing key"):
        strongroom.pack(recipe, out=recipe.parent / "dist")
    os.remove(pair["secret_key"])
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    with zipfile.ZipFile(core["archive"]) as archive:
        assert not [name for name in archive.namelist() if name.endswith(".key")]


@pytest.mark.parametrize("url", ["https://example.test/dl/", "example.test/dl/{archive}"])
def test_an_address_that_no_user_could_download_from(publisher, url):
    with refused("invalid_recipe", "url"):
        publisher.release(url=url)


def test_mixed_versions_are_warned_of(publisher, dist):
    publisher.release("2.0.0", out=dist)
    assert "demo 1.0.0, demo 2.0.0" in strongroom.verify(dist)["warnings"][0]


def test_a_zip_as_the_source_is_named(dist):
    for command in (strongroom.install, strongroom.verify):
        with refused("usage", "extract it"):
            command(dist / f"{BUNDLE}.zip")
