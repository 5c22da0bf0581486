"""Several commands, their default arguments, man pages and completions."""

import os

import pytest

import strongroom
from support.machine import EXE, posix, refused, run
from support.publisher import HOW_TO_RUN, script
from support.tarballs import make_tar

TWO = {"demo": "bin/demo", "other": {"path": "bin/demo", "args": ["version"]}}
HELP = {
    "share/man/man1/demo.1": ".TH DEMO 1\n.SH NAME\ndemo \\- shows the way\n",
    "share/man/de/man5/demorc.5": "",
    "share/man/README": "",
    "complete/demo.bash": "complete -W 'from-bash' demo\n",
    "complete/_demo": "#compdef demo\n",
    "complete/demo.fish": "complete -c demo -f -a from-fish\n",
}
HELP_KEYS = {
    "files": HELP,
    "man": ["share/man/*"],
    "completions": {
        "bash": "complete/demo.bash",
        "zsh": "complete/_demo",
        "fish": "complete/demo.fish",
    },
}


def on_path(user):
    return sorted(name.removesuffix(EXE) for name in os.listdir(user.command.parent))


def other(user, *arguments):
    return run(user.command.with_stem("other"), *arguments)


def links_outside(user):
    share = user.folder / ".local/share"
    found = [
        path for path in share.rglob("*") if path.is_symlink() and user.home not in path.parents
    ]
    return sorted(path.relative_to(share).as_posix() for path in found)


def test_commands_come_and_go_with_their_version(publisher, user):
    strongroom.install(publisher.release("1.0.0"))
    result = strongroom.install(publisher.release("2.0.0", commands=TWO))
    assert result["commands"] == strongroom.status("demo")["commands"]
    assert list(result["commands"]) == on_path(user) == ["demo", "other"]
    assert other(user).stdout == "demo 2.0.0\n"
    assert user.run("run", "demo", "--command", "other").stdout == "demo 2.0.0\n"
    strongroom.rollback("demo")
    assert on_path(user) == ["demo"]
    assert "no command named other" in user.run("run", "demo", "--command", "other").stderr
    strongroom.rollback("demo")
    assert other(user).stdout == "demo 2.0.0\n"
    assert len(strongroom.uninstall("demo")["removed"]) == 2 and on_path(user) == []


def test_the_table_is_the_whole_list(publisher, user):
    strongroom.install(publisher.release("1.0.0"))
    release = publisher.release("2.0.0", commands={"other": "bin/demo"})
    assert strongroom.install(release)["command"] == str(user.command.with_stem("other"))
    assert on_path(user) == ["other"] and not strongroom.install(release)["changed"]
    strongroom.rollback("demo")
    assert on_path(user) == ["demo"] and user.version() == "1.0.0"


@posix("the test's app is a shell script")
def test_default_arguments_are_filled_and_stay_text(publisher, user):
    arguments = ["sh", 'printf "[%s]" "$@"', "{data}/x", "$(id) {other}"]
    strongroom.install(
        publisher.release(commands={"demo": {"path": "bin/demo", "args": arguments}})
    )
    assert user.demo("a b").stdout == f"[{user.data}/x][$(id) {{other}}][a b]"
    assert run(user.app / "run", "version").stdout == "demo 1.0.0\n"


def test_a_stranger_or_another_app_in_the_way_stops_the_install(publisher, user):
    strongroom.install(publisher.release(name="other"))
    with refused("path_taken", "another app", "other"):
        strongroom.install(publisher.release(commands=TWO))
    strongroom.uninstall("other")
    user.command.with_stem("other").write_text("mine")
    with refused("path_taken", "did not make it"):
        strongroom.install(publisher.release(commands=TWO))
    assert on_path(user) == ["other"]


def test_a_lost_command_is_found_and_put_back(publisher, user):
    release = publisher.release(commands=TWO)
    strongroom.install(release)
    user.command.with_stem("other").unlink()
    assert "command_missing" in [each["code"] for each in strongroom.doctor()["findings"]]
    assert strongroom.install(release)["action"] == "repair" and other(user).returncode == 0


def test_each_command_is_held_to_its_digest(publisher):
    release = publisher.release(commands=TWO)
    text = release.lock.read_text()
    before, _, after = text.partition("[commands.other]")
    release.lock.write_text(
        before
        + "[commands.other]"
        + after.replace('sha256 = "', 'sha256 = "' + "0" * 64 + '" # "', 1)
    )
    with refused("executable_mismatch"):
        strongroom.install(release)


def test_lock_takes_several_commands(publisher, user):
    (user.folder / "a.tar").write_bytes(make_tar(("top/a", script("1")), ("top/b", script("2"))))
    options = ["--name", "demo", "--version", "1", "--out", "demo.toml"]
    options += [f"--{key}={value}" for key, value in HOW_TO_RUN.items()]
    user.json("lock", "a.tar", *options, "--command", "demo=top/a", "--command", "other=top/b")
    user.json("install", "demo.toml")
    assert (user.version(), other(user, "version").stdout) == ("1", "demo 2\n")
    error = user.json("lock", "a.tar", *options, "--command", "demo=a", code=2)["error"]
    assert "did you mean top/a?" in error["message"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"commands": {"x": "bin/dem0"}}, "did you mean bin/demo?"),
        ({"commands": {"a b": "bin/demo"}}, "commands.a b is not valid"),
        ({"commands": {}}, "commands is empty"),
        ({"man": ["doc/*"]}, "matches no man page"),
        ({"completions": {"bash": "gone"}}, "completions.bash is not a file"),
        ({"completions": {"nu": "bin/demo"}}, "bash, zsh, fish"),
        ({"links": "copy"}, "keep"),
    ],
)
def test_a_wrong_entry_fails_the_pack(keys, words, publisher):
    with refused("invalid_recipe", words):
        publisher.release(platform="any", **keys)


@posix("it has neither `man` nor those shells")
def test_man_and_the_shells_find_the_apps_help(publisher, user, tool, monkeypatch):
    strongroom.install(publisher.release(**HELP_KEYS))
    monkeypatch.setenv("PATH", f"{user.command.parent}:/usr/bin:/bin")
    monkeypatch.delenv("MANPATH", raising=False)
    assert "shows the way" in run(tool("man"), "demo").stdout
    assert run(tool("fish"), "-c", "complete -C 'demo '").stdout == "from-fish\n"
    loader = (
        ". /usr/share/bash-completion/bash_completion; _completion_loader demo; complete -p demo"
    )
    # bash-completion 2.11 cannot cope with the space in this home's path.
    (user.folder.parent / "share").symlink_to(user.folder / ".local/share")
    plain = os.environ | {"XDG_DATA_HOME": str(user.folder.parent / "share")}
    assert "from-bash" in run("bash", "-c", loader, env=plain).stdout
    monkeypatch.setenv("SHELL", "/bin/zsh")
    said = user.run("install", publisher.release("2.0.0", **HELP_KEYS)).stdout
    (advice,) = [line.partition(": ")[2] for line in said.splitlines() if "fpath" in line]
    lookup = f"{advice}; autoload -U compinit; compinit -D -u; echo $_comps[demo]"
    assert run(tool("zsh"), "-fc", lookup).stdout == "_demo\n"


@posix("it has neither `man` nor those shells")
def test_help_follows_the_version_and_leaves_with_the_app(publisher, user):
    page = user.folder / ".local/share/man/man1/demo.1"
    strongroom.install(publisher.release("1.0.0", **HELP_KEYS))
    everything = links_outside(user)
    assert len(everything) == 5 and "man/de/man5/demorc.5" in everything
    strongroom.install(publisher.release("2.0.0", files=HELP, man=["share/man/man1"]))
    assert links_outside(user) == ["man/man1/demo.1"] and "2.0.0" in os.readlink(page)
    strongroom.rollback("demo")
    assert links_outside(user) == everything and "1.0.0" in os.readlink(page)
    page.unlink()
    (finding,) = [
        each for each in strongroom.doctor()["findings"] if each["code"] == "help_missing"
    ]
    assert user.json(*finding["fix"].split()[1:])["changed"] and page.exists()
    strongroom.uninstall("demo", purge_data=True, purge_runtime=True, confirm="DELETE-DEMO")
    assert links_outside(user) == [] and os.listdir(user.home / "apps") == []


@posix("it has neither `man` nor those shells")
def test_someone_elses_man_page_stays(publisher, user):
    page = user.folder / ".local/share/man/man1/demo.1"
    page.parent.mkdir(parents=True)
    page.symlink_to("/their/page")
    release = publisher.release(**HELP_KEYS)
    (warning,) = strongroom.install(release)["warnings"]
    assert str(page) in warning and not strongroom.install(release)["changed"]
    strongroom.uninstall("demo")
    assert os.readlink(page) == "/their/page"


@posix("it has neither `man` nor those shells")
def test_a_lock_cannot_place_a_completion_for_another_command(publisher, user):
    strongroom.install(publisher.release(files={"git": "x"}, completions={"bash": "git"}))
    assert links_outside(user) == ["bash-completion/completions/demo"]
    with refused("evidence_mismatch", "gone.1"):
        strongroom.install(publisher.release("2.0.0").edit(None, format=2, man=["gone.1"]))


def test_a_new_bin_dir_says_that_the_old_command_goes(publisher, user):
    release = publisher.release()
    strongroom.install(release)
    (warning,) = strongroom.install(release, bin_dir=user.folder / "bin")["warnings"]
    assert f"no longer in {user.command.parent}" in warning and not user.command.exists()
