"""`install --prefix`: ordinary files for every user, behind the same checks and guards."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import strongroom
from strongroom import cli
from support import faults
from support.machine import BIN, ROOT, posix, refused, run, tree
from support.servers.sites import Site

pytestmark = posix("a plain copy is made of links")
RICH = {
    "files": {"doc/demo.1": "page", "demo.bash": "complete", "share/data": "data"},
    "commands": {"demo": "bin/demo", "other": {"path": "bin/demo", "args": ["version"]}},
    "man": ["doc/demo.1"],
    "completions": {"bash": "demo.bash"},
}


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "it's a prefix"


def version_in(prefix, command="demo"):
    return run(prefix / "bin" / command, "version").stdout.strip()


def leaves(folder):
    return sorted(name for name, (mode, *_) in tree(folder).items() if mode[0] != "d")


def test_it_is_for_every_user_and_works_wherever_it_is_copied(publisher, user, prefix, tmp_path):
    release = publisher.release(**RICH)
    done = run(
        "sh",
        "-c",
        'umask 077; exec "$@"',
        "sh",
        user.strongroom,
        "install",
        release,
        "--prefix",
        prefix,
    )
    assert "ok  profile" in done.stdout and "plain copy" in done.stdout, done
    assert tree(user.folder) == {}
    modes = {mode for mode, *_ in tree(prefix).values() if mode[0] != "l"}
    assert modes == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
    moved = shutil.copytree(prefix, tmp_path / "elsewhere", symlinks=True)
    shutil.rmtree(prefix)
    assert version_in(moved) == run(moved / "bin/other").stdout.strip() == "demo 1.0.0"
    assert (moved / "share/man/man1/demo.1").read_text() == "page"
    assert (moved / "share/bash-completion/completions/demo").read_text() == "complete"
    assert user.json("verify", "demo", "--prefix", moved)["verified"][0]["version"] == "1.0.0"
    assert user.json("uninstall", "demo", "--prefix", moved)["changed"]
    assert leaves(moved) == [] and not (moved / "lib/strongroom").exists()


def test_a_native_program_is_one_link_away(publisher, prefix):
    release = publisher.release(files={"bin/demo": (BIN / "rg").read_bytes()}, profile=None)
    strongroom.install(release, prefix=prefix)
    assert (prefix / "bin/demo").read_bytes() == (BIN / "rg").read_bytes()


def test_installing_again_updates_repairs_or_changes_nothing(publisher, prefix):
    first = publisher.release(**RICH)
    assert strongroom.install(first, prefix=prefix)["action"] == "install"
    before = tree(prefix)
    assert strongroom.install(first, prefix=prefix)["action"] == "none" and tree(prefix) == before
    second = publisher.release("2.0.0")
    assert strongroom.install(second, prefix=prefix, dry_run=True)["action"] == "update"
    assert tree(prefix) == before
    assert strongroom.install(second, prefix=prefix)["was"] == "1.0.0"
    assert version_in(prefix) == "demo 2.0.0"
    assert [name for name in leaves(prefix) if not name.startswith("lib/")] == ["bin/demo"]
    assert len(list(prefix.glob("lib/strongroom/demo/*.0.0-*"))) == 1
    with refused("downgrade_refused"):
        strongroom.install(first, prefix=prefix)
    (prefix / "bin/demo").unlink()
    with refused("runtime_changed", "bin/demo is missing", "strongroom install demo --prefix"):
        strongroom.verify("demo", prefix=prefix)
    assert strongroom.install("demo", prefix=prefix)["action"] == "repair"
    assert strongroom.verify("demo", prefix=prefix)["verified"]


@pytest.mark.parametrize("how", ["update", "uninstall", "script"])
def test_files_that_were_added_or_changed_are_kept(how, publisher, prefix):
    strongroom.install(publisher.release(**RICH), prefix=prefix)
    current = prefix / "lib/strongroom/demo/current"
    (current / "share/config.json").write_text("mine")
    (current / "share/data").write_text("edited")
    (prefix / "bin/other").write_text("my script")
    shutil.move(current / "doc", outside := publisher.folder / "outside")
    (current / "doc").symlink_to(outside)
    with refused("runtime_changed", "share/config.json is added", "share/data is changed"):
        strongroom.verify("demo", prefix=prefix)
    if how == "update":
        said = strongroom.install(publisher.release("2.0.0"), prefix=prefix)["warnings"][-1]
    elif how == "uninstall":
        (said,) = strongroom.uninstall("demo", prefix=prefix)["warnings"]
    else:
        said = run("sh", current / ".strongroom/uninstall").stderr
    (kept,) = prefix.glob("lib/strongroom/demo/kept-*")
    assert str(kept) in said
    contents = {content for _, content, _ in tree(kept).values() if content}
    assert contents == {b"edited", b"mine", b"my script", str(outside)}
    assert (outside / "demo.1").exists() and (how == "update" or len(leaves(prefix)) == 4)


def test_it_replaces_no_file_that_it_did_not_write(publisher, prefix):
    release = publisher.release(**RICH)
    for name in ("bin/other", "share/man/man1/demo.1"):
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).write_text("theirs")
    before = tree(prefix)
    with refused("path_taken", "To take its place") as caught:
        strongroom.install(release, prefix=prefix)
    assert tree(prefix) == before
    assert run("sh", "-c", caught.value.hint.split("`")[1]).returncode == 0
    assert "another program's" in strongroom.install(release, prefix=prefix)["warnings"][-1]
    (prefix / "bin/demo").unlink()
    (prefix / "bin/demo").write_text("theirs")
    with refused("runtime_changed", "is another file"):
        strongroom.verify("demo", prefix=prefix)
    strongroom.uninstall("demo", prefix=prefix)
    assert leaves(prefix) == ["bin/demo", "bin/other.old", "share/man/man1/demo.1"]


def test_it_writes_through_no_link_of_its_own_folders(publisher, prefix, tmp_path):
    for name in ("lib/strongroom", "lib/strongroom/demo"):
        shutil.rmtree(prefix, ignore_errors=True)
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).symlink_to(target := publisher.new_folder())
        with refused("path_taken", "is a link"):
            strongroom.install(publisher.release(), prefix=prefix)
        assert tree(target) == {}


def test_a_bin_folder_that_is_a_link_works(publisher, prefix, tmp_path):
    (tmp_path / "deep/er/bin").mkdir(parents=True)
    prefix.mkdir()
    (prefix / "bin").symlink_to(tmp_path / "deep/er/bin")
    strongroom.install(publisher.release(), prefix=prefix)
    assert version_in(prefix) == "demo 1.0.0"


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"data": {"format": 1}}, "[data]"),
        ({"writable": ["logs"]}, "logs"),
        ({"env": {"DB": "{data}/db"}}, "{data}"),
        (
            {
                "plugin": {"hooks": {"SessionStart": ["version"]}},
                "description": "A plugin",
            },
            "plugin",
        ),
    ],
)
def test_an_app_that_needs_its_store_or_a_host_is_refused(keys, reason, publisher, prefix):
    with refused("requirement_unmet", reason):
        strongroom.install(publisher.release(**keys), prefix=prefix)
    assert not prefix.exists()


@pytest.mark.parametrize(
    ("section", "values", "code"),
    [
        ("archive", {"sha256": "0" * 64}, "digest_mismatch"),
        ("executable", {"sha256": "0" * 64}, "executable_mismatch"),
        ("profile", {"expect": ["other"]}, "profile_mismatch"),
    ],
)
def test_a_failed_check_leaves_nothing(section, values, code, publisher, prefix):
    with refused(code):
        strongroom.install(publisher.release().edit(section, **values), prefix=prefix)
    assert not prefix.exists()


def test_its_receipt_keeps_the_key_and_the_withdrawals(publisher, serve, monkeypatch, prefix):
    site = Site(publisher, serve, monkeypatch, key="first")
    site.release("1.0.0", "1.1.0")
    strongroom.install(site.url, key=site.public("first"), prefix=prefix)
    assert strongroom.verify("demo", prefix=prefix, key=site.public("first"))["verified"]
    with refused("signature_invalid"):
        strongroom.verify("demo", prefix=prefix, key=site.public("other"))
    stale = site.copy()
    site.withdraw("1.1.0")
    site.rotate("second")
    assert strongroom.install(site.url, prefix=prefix)["version"] == "1.0.0"
    site.replace_by(stale)
    with refused("signature_invalid"):
        strongroom.install(site.url, prefix=prefix)
    with refused("signature_invalid"):
        strongroom.install(publisher.release("3.0.0"), prefix=prefix)
    assert version_in(prefix) == "demo 1.0.0"


def test_no_secret_of_an_address_is_left_for_all_to_read(publisher, serve, prefix):
    server = serve(publisher.new_folder())
    release = publisher.release(out=server.folder, url=f"{server.url}/{{archive}}?token=hunter2")
    strongroom.install(f"{server.url}/locks/{release.lock.name}?token=hunter2", prefix=prefix)
    assert not [name for name, (_, content, _) in tree(prefix).items() if "hunter2" in str(content)]
    assert strongroom.install(release, prefix=prefix)["action"] == "none"


@settings(max_examples=15)
@given(text=st.text(st.sampled_from("a '\"$`\\\n;*é{}"), max_size=12))
def test_a_recipes_text_stays_text(text, publisher, tmp_path):
    prefix = publisher.new_folder()
    script = 'printf "%s|%s" "$TEXT" "$1"'
    command = {"path": "bin/demo", "args": ["sh", script, f"{text}{{runtime}}"]}
    release = publisher.release(env={"TEXT": text}, commands={"demo": command})
    strongroom.install(release, prefix=prefix)
    folder = (prefix / "lib/strongroom/demo/current").resolve()
    assert run(prefix / "bin/demo").stdout == f"{text}|{text}{folder}"


def test_a_python_core_writes_nothing_into_the_copy(publisher, prefix):
    files = {"bin/demo": "import helper\nprint(helper.NAME)\n", "helper.py": "NAME = 'demo 1.0.0'"}
    strongroom.install(
        publisher.release(files=files, target={"interpreter": "python"}), prefix=prefix
    )
    before = tree(prefix)
    assert version_in(prefix) == "demo 1.0.0" and tree(prefix) == before


def test_a_full_install_takes_the_copy_over(publisher, serve, monkeypatch, user):
    site = Site(publisher, serve, monkeypatch, key="first")
    site.release("1.0.0", "1.1.0", **RICH)
    strongroom.install(site.url, key=site.public("first"), prefix=user.folder / ".local")
    with refused("publisher_changed", f"--key {site.public('first')}"):
        strongroom.install(site.url)
    other = Site(publisher, serve, monkeypatch, key="first")
    other.release("1.1.0")
    with refused("publisher_changed", "another place"):
        strongroom.install(other.url, key=site.public("first"))
    with refused("downgrade_refused"):
        strongroom.install(
            site.folder / f"demo-1.0.0-{next(site.folder.glob('locks/*.toml')).name}",
            key=site.public("first"),
        )
    with refused("not_installed", "--prefix ~/.local"):
        strongroom.uninstall("demo")
    site.release("1.2.0", **RICH)
    stale = site.copy()
    site.withdraw("1.2.0")
    strongroom.install("demo", prefix=user.folder / ".local")
    with refused("withdrawn"):
        strongroom.install(stale, first_use_key=site.public("first"))
    strongroom.install(site.url, first_use_key=site.public("first"))
    assert not strongroom.status("demo")["key_is_first_use"]
    with refused("path_taken", "strongroom uninstall demo"):
        strongroom.install(site.url, prefix=user.folder / ".local")
    assert not user.command.is_symlink() and user.shell("echo $STRONGROOM_DATA_DIR").strip()
    assert not (user.folder / ".local/lib/strongroom").exists()
    assert (user.folder / ".local/share/man/man1/demo.1").resolve().is_relative_to(user.app)


def test_a_frozen_copy_still_verifies_and_updates(publisher, prefix):
    prefix.mkdir()
    assert (
        run("tar", "-xzf", ROOT / "tests/frozen/plain-1/prefix.tar.gz", "-C", prefix).returncode
        == 0
    )
    assert strongroom.verify("demo", prefix=prefix)["verified"][0]["version"] == "1.0.0"
    with refused("signature_invalid"):
        strongroom.install(publisher.release("2.0.0"), prefix=prefix)
    strongroom.uninstall("demo", prefix=prefix)
    assert leaves(prefix) == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_an_interrupted_update_leaves_the_old_or_the_new(fault, publisher, prefix, tmp_path, tool):
    strongroom.install(
        publisher.release(commands={"demo": "bin/demo", "old": "bin/demo"}), prefix=prefix
    )
    saved = shutil.copytree(prefix, tmp_path / "saved", symlinks=True)
    new = publisher.release("2.0.0", commands={"demo": "bin/demo", "new": "bin/demo"})
    arguments, log = ["install", str(new), "--prefix", str(prefix)], tmp_path / "log"

    def attempt(injection=None):
        shutil.rmtree(prefix)
        shutil.copytree(saved, prefix, symlinks=True)
        return faults.traced(tool("strace"), arguments, log, injection)

    assert attempt() == attempt() == 0
    whole = leaves(prefix)
    calls = faults.NEEDS_SPACE + (faults.OTHER_CHANGES if "KILL" in fault else [])
    # What happens only in the throwaway home cannot show in the prefix.
    points = [
        (call, number)
        for call, number, line in faults.disk_changes(log)
        if (call in calls and "strongroom/demo" in line)
        or ("/bin/" in line and ".strongroom-tmp-" not in line)
    ]
    seen = set()
    for call, number in points:
        attempt(f"{call}:{fault}:when={number}")
        seen.add(version := version_in(prefix))
        assert version_in(prefix, "old" if "1.0.0" in version else "new") == version
        assert cli.main(["verify", "demo", "--prefix", str(prefix)]) == 0, (call, number)
        assert cli.main(arguments) == 0
        assert len(leaves(prefix)) == len(whole), (call, number)
    assert "demo 1.0.0" in seen and ("KILL" not in fault or "demo 2.0.0" in seen)


def test_the_script_in_a_copy_removes_nothing_when_given_an_option(publisher, prefix):
    strongroom.install(publisher.release(), prefix=prefix)
    before = tree(prefix)
    script = prefix / "lib/strongroom/demo/current/.strongroom/uninstall"
    codes = [run("sh", script, option).returncode for option in ("--dry-run", "--help", "-f")]
    assert codes == [0, 0, 2] and tree(prefix) == before
