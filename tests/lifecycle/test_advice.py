"""Each piece of advice works when it is followed, with either kind of Strongroom."""

import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

import strongroom
from strongroom.lifecycle.health import examinations
from support.advice import follow_doctor, follow_next_line, next_line, paste
from support.machine import posix, run, tree
from support.publisher import sha256

pytestmark = [pytest.mark.slow, posix("advice is pasted into a POSIX shell")]


@pytest.fixture
def site(publisher, user):
    """The user has two versions from this folder, and a note."""
    folder = publisher.new_folder()
    for version in ("1.0.0", "2.0.0"):
        publisher.release(version, out=folder, files={"a.1": "", "lib/text": ""}, man=["a.1"])
        strongroom.install(folder)
    (user.data / "note").write_text("mine")
    return folder


def in_runtime(user, version, name):
    (path,) = user.app.glob(f"runtimes/{version}-*/files/*/{name}")
    return path


def replace_text(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def interrupt_a_swap(user, _site):
    shutil.copytree(user.app / "store", user.app / "store.incoming")
    (user.app / "swap.json").write_text('{"format": 1, "keep_as": "20260101T000000.000000Z-a"}')


def change_and_move_on(user, site):
    """The site now holds only a later version."""
    in_runtime(user, "2.0.0", "bin/demo").write_text("changed")
    next(site.glob("demo-2.0.0-*.zip")).unlink()
    user.publisher.release("3.0.0", out=site)


def chmod_and_lose_the_source(mode):
    def damage(user, site):
        shutil.rmtree(site)
        assert run("chmod", "-R", mode, user.folder).returncode == 0

    return damage


def beside_a_folder_of_its_name(user, _site):
    in_runtime(user, "2.0.0", "lib/text").unlink()
    (user.folder / "demo").mkdir()


# For each: the code that `doctor` gives, and what a user or a machine did.
DAMAGE = {
    "changed byte": (
        "runtime_changed",
        lambda user, _: in_runtime(user, "2.0.0", "bin/demo").write_text("x"),
    ),
    "runtimes deleted": ("runtime_changed", lambda user, _: shutil.rmtree(user.app / "runtimes")),
    "a folder has the app's name": ("runtime_changed", beside_a_folder_of_its_name),
    "its core is no longer offered": ("runtime_changed", change_and_move_on),
    "chmod 700": ("runtime_changed", chmod_and_lose_the_source("700")),
    "chmod go+rX": ("loose_modes", chmod_and_lose_the_source("go+rX")),
    "no x bits": ("command_missing", chmod_and_lose_the_source("a-x+X")),
    "previous changed": (
        "previous_changed",
        lambda user, _: in_runtime(user, "1.0.0", "a.1").unlink(),
    ),
    "command deleted": ("command_missing", lambda user, _: user.command.unlink()),
    "command replaced": ("command_missing", lambda user, _: user.command.write_text("theirs")),
    "launcher damaged": (
        "command_missing",
        lambda user, _: (user.app / "launcher.bin").write_text("x"),
    ),
    "hook deleted": ("command_missing", lambda user, _: (user.app / "hook").unlink()),
    "python gone": (
        "interpreter_missing",
        lambda user, _: replace_text(user.command, "_python=/", "_python=/gone/"),
    ),
    "not on PATH": (
        "not_on_path",
        lambda user, _: strongroom.install("demo", bin_dir=user.folder / "b in"),
    ),
    "man page deleted": (
        "help_missing",
        lambda user, _: (user.folder / ".local/share/man/man1/a.1").unlink(),
    ),
    "swap interrupted": ("interrupted_swap", interrupt_a_swap),
    "empty folder lost": ("store_missing", lambda user, _: user.custody.rmdir()),
    "leftover": ("leftover", lambda user, _: (user.app / ".strongroom-tmp-1").mkdir(0o700)),
    "recovery copies": (
        "recovery_copies",
        lambda user, _: (user.app / "recovery/20260101T000000.000000Z-a").mkdir(
            0o700, parents=True
        ),
    ),
}
# These have tests of their own: below, and in the tests of moves, hosts, histories and old homes.
ELSEWHERE = {"unreadable", "component_changed", "home_moved", "command_of_another_home"}
ELSEWHERE |= {"host_failed", "not_registered", "plugin_outdated", "withdrawn", "command_outdated"}
FOR_A_PERSON = {"plugin_disabled", "host_not_checked"}


def test_every_finding_is_among_these():
    sources = [path.read_text() for path in Path(examinations.__file__).parent.glob("*.py")]
    known = set(re.findall(r'\(app, "([a-z_]+)", ', "".join(sources)))
    assert known == {code for code, _damage in DAMAGE.values()} | ELSEWHERE | FOR_A_PERSON


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_fix_that_doctor_prints_fixes_it(damage, site, publisher, user, either_toolkit):
    code, harm = DAMAGE[damage]
    user.publisher = publisher
    harm(user, site)
    diagnosis = strongroom.doctor()
    assert code in {finding["code"] for finding in diagnosis["findings"]}
    fixes = dict.fromkeys(re.findall(r"^  fix: (.*)", user.run("doctor").stdout, re.MULTILINE))
    assert list(fixes) == list(dict.fromkeys(each["fix"] for each in diagnosis["findings"]))
    run("sh", "-c", "\n".join([*fixes, "strongroom doctor >after"]), cwd=user.folder)
    after = (user.folder / "after").read_text()
    assert "No problems with demo." in after
    assert not any(
        each["message"] in after for each in diagnosis["findings"] if each["code"] == code
    )
    assert (
        run(strongroom.status("demo")["command"], "read", "STRONGROOM_DATA_DIR", "note").stdout
        == "mine"
    )


def test_doctor_fix_touches_no_data_and_its_dry_run_nothing(site, user):
    (user.data / "note").chmod(0o644)
    user.command.unlink()
    (user.app / "state.json").chmod(0o644)
    before, data = tree(user.folder, times=True), tree(user.data, times=True)
    planned = user.json("doctor", "--fix", "--dry-run", code=3)
    assert tree(user.folder, times=True) == before
    done = user.json("doctor", "--fix")
    assert done["changed"] and done["fixed"] == planned["fixed"] and len(done["fixed"]) == 2
    assert tree(user.data, times=True) == data
    assert not user.json("doctor", "--fix")["changed"]


def test_doctor_fix_hides_no_lost_store_and_no_changed_byte(site, user):
    shutil.rmtree(user.data)
    in_runtime(user, "2.0.0", "lib/text").write_text("changed")
    user.command.unlink()
    left = {each["code"] for each in user.json("doctor", "--fix", code=3)["findings"]}
    assert {"store_missing", "runtime_changed"} <= left and "command_missing" not in left


@pytest.mark.parametrize("path", [".", "state.json", "runtimes", "turn.lock", "store"])
def test_a_path_that_its_owner_cannot_read(path, site, user, either_toolkit, tool):
    (user.app / path).chmod(0)
    # Without these two rights, root is held to a file's mode as anyone is.
    plain = [tool("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    assert run(*plain, user.command, "version").returncode != 0 or path == "turn.lock"
    said = run(*plain, "strongroom", "doctor").stdout
    (fix,) = set(re.findall(r"^  fix: (.*)", said, re.MULTILINE))
    assert run(*plain, "sh", "-c", fix).returncode == 0
    assert run(*plain, "strongroom", "rollback", "demo").returncode == 0


def test_a_changed_component_and_a_new_choice_after_a_bundle_install(
    publisher, user, serve, either_toolkit
):
    served = publisher.new_folder()
    (served / "words").write_text("words")
    file = {"path": "words", "url": f"{serve(served).url}/words", "size": 5}
    file["sha256"] = sha256(b"words")
    choices = {"none": {}, "some": {"components": ["words"], "test": ["version"]}}
    recipe = publisher.recipe(
        components={"words": {"files": [file]}},
        options={"words": {"default": "none", "choices": choices}},
    )
    bundle = install_bundle(recipe, user)
    shutil.rmtree(bundle)
    assert user.json("update", "demo", "--with", "words=some")["options"] == {"words": "some"}
    next(user.app.glob("components/*/files/words")).write_text("other")
    assert follow_doctor(user) == {"component_changed"}
    user.json("uninstall", "demo")
    user.json("install", "demo")
    assert user.read("STRONGROOM_COMPONENT_WORDS", "words") == "words"


def install_bundle(recipe, user):
    (core,) = strongroom.build_release(recipe, out=recipe.parent / "dist")["cores"]
    zipfile.ZipFile(core["bundle"]).extractall(user.folder)
    folder = user.folder / Path(core["bundle"]).stem
    strongroom.install(folder)
    return folder


def test_a_bundle_has_nowhere_to_look_for_updates_and_release_says_so(publisher, user):
    recipe = publisher.recipe()
    install_bundle(recipe, user)
    checked = strongroom.check_update("demo")
    assert (checked["update_available"], checked["has_source"]) == (False, False)
    for options in (["--check"], []):
        done = user.run("update", "demo", *options)
        assert "nowhere to look" in done.stdout + done.stderr
        assert "no update" not in done.stdout and "up to date" not in done.stdout
    warnings = strongroom.build_release(recipe, out=user.folder / "again")["warnings"]
    assert any("nowhere to look" in warning for warning in warnings)


@pytest.mark.parametrize("source", ["folder", "lock", "recipe", "0.1.0"])
def test_install_by_name_repairs_a_purged_runtime(source, publisher, user):
    release = publisher.release()
    sources = {"lock": release.lock, "recipe": release.folder.parent / "strongroom.toml"}
    strongroom.install(sources.get(source, release))
    strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    if source == "0.1.0":
        replace_text(user.app / "state.json", '"kept_lock"', '"unknown to it"')
    user.json("install", "demo")
    assert user.version() == "1.0.0"


def test_after_chmod_700_the_app_starts_and_is_backed_up_with_its_source_gone(publisher, user):
    release = publisher.release(data={"export": ["version"], "import": ["version"]})
    strongroom.install(release)
    shutil.rmtree(release.folder)
    for command in (
        [user.command, "version"],
        [user.strongroom, "backup", "demo", "--destination", "b"],
    ):
        assert run("chmod", "-R", "700", user.folder).returncode == 0
        assert run(*command, cwd=user.folder).returncode == 0


def older(publisher, user, site):
    return f"install {shlex.quote(str(publisher.release('1.5.0').folder))}"


def offered(version, **keys):
    def prepare(publisher, _user, site):
        publisher.release(version, out=site, **keys)
        return "update demo"

    return prepare


def format_raised(reads):
    def prepare(publisher, user, _site):
        if 1 not in reads:
            strongroom.install(publisher.release("2.5.0", data={"format": 2, "reads": [1, 2]}))
        strongroom.install(publisher.release("3.0.0", data={"format": max(reads), "reads": reads}))
        return (
            "rollback demo" if 1 in reads else older(publisher, user, _site) + " --allow-downgrade"
        )

    return prepare


def unrelated_format(publisher, _user, site):
    publisher.release("3.0.0", out=site, data={"format": 7, "reads": [7]})
    return "update demo"


def previous_damaged(_publisher, user, _site):
    in_runtime(user, "1.0.0", "bin/demo").write_text("changed")
    return "rollback demo"


# For each: what leads to the refusal, the version once the advice is followed, and its note.
REFUSALS = {
    "a lower version": (older, "1.5.0", "mine"),
    "the same version again": (offered("2.0.0"), "2.0.0", "mine"),
    "a check dropped": (offered("3.0.0", profile=None), "3.0.0", "mine"),
    "back over a format": (format_raised([1, 2]), "2.0.0", "mine"),
    "back over two formats": (format_raised([2, 3]), "1.5.0", "mine"),
    "a format that nothing suits": (unrelated_format, "3.0.0", ""),
    "previous damaged": (previous_damaged, "1.0.0", "mine"),
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_the_next_line_of_a_refusal_leads_on(refusal, site, publisher, user, either_toolkit):
    prepare, version, note = REFUSALS[refusal]
    line = f"strongroom {prepare(publisher, user, site)}"
    done = run("sh", "-c", line)
    assert done.returncode in (3, 6), done
    follow_next_line(user, line, done)
    assert user.version() == version
    assert user.demo("read", "STRONGROOM_DATA_DIR", "note").stdout == note


def test_the_next_lines_that_need_a_persons_hand(site, publisher, user, either_toolkit):
    (user.app / "state.json").write_text("junk")
    assert "Move that file away, then install" in next_line(user.run("update", "demo"))
    (user.app / "state.json").rename(user.folder / "junk")
    user.command.write_text("theirs")
    assert "To take its place, run `mv " in next_line(user.run("install", site))
    user.command.unlink()
    core = next(site.glob("demo-2.0.0-*.zip")).rename(user.folder / "core.zip")
    shutil.rmtree(user.app / "runtimes")
    assert "--archive" in next_line(user.run("install", site))
    user.json("install", site, "--archive", core)
    assert "with --allow-downgrade" in next_line(user.run("rollback", "demo"))
    user.json("install", publisher.release("1.0.0"), "--allow-downgrade")
    assert user.read("STRONGROOM_DATA_DIR", "note") == "mine"


def test_the_launchers_next_line_acts_on_its_own_home(publisher, user, either_toolkit):
    release, other = publisher.release(), user.folder / "other home"
    strongroom.install(release)
    installed = strongroom.install(release, home=other, bin_dir=user.folder / "bin")
    Path(installed["executable"]).chmod(0o777)
    shutil.rmtree(release.folder)
    done = run(installed["command"], "version")
    assert done.returncode == 126
    follow_next_line(user, "", done)
    assert run(installed["command"], "version").stdout == "demo 1.0.0\n"


def test_every_users_command_works_with_either_toolkit(site, publisher, user, either_toolkit):
    publisher.release("3.0.0", out=site)
    check = user.run("update", "demo", "--check").stdout
    paste(user, check.partition("Run: ")[2])
    backup = user.run("backup", "demo", "--destination", "my backup.zip").stdout
    undo = user.run("reset", "demo", "--confirm", "RESET-DEMO").stdout
    paste(user, undo.partition("To undo it: ")[2], backup.partition("To restore it: ")[2])
    for line in ("status", "verify demo", "sbom demo --table", "rollback demo", "doctor --fix"):
        user.json(*line.split())
    assert user.run("run", "demo", "--", "read", "STRONGROOM_DATA_DIR", "note").stdout == "mine"
    user.json("prune", "demo", "--confirm", "DELETE-DEMO")
    user.json("uninstall", "demo", "--purge-data", "--purge-runtime", "--confirm", "DELETE-DEMO")
    assert user.json("status")["apps"] == []
