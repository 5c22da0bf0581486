"""The Ansible collection, with real ansible-core, on local targets that have only Python."""

import json
import os
import re
import shlex
import shutil

import pytest

import strongroom
from support.backups import write
from support.lines import Machine, conda_python
from support.machine import BIN, ROOT, missing, run, tree
from support.publisher import script
from support.servers.sites import Site
from support.servers.sshd import ACCOUNTS, Sshd

pytestmark = pytest.mark.slow
ANSIBLE = ROOT / "build/tools/ansible/bin"
SECRET = "correct horse $HOME"


class Fleet:
    def __init__(self, folder, count, interpreter="/usr/bin/python3", path="/usr/bin:/bin"):
        if not ANSIBLE.exists():
            missing("Ansible, from scripts/fetch-tools,")
        self.folder = folder
        self.homes = [folder / f"host {number}" for number in range(count)]
        assert self.run("ansible-galaxy", "collection", "install", ROOT / "fleet").returncode == 0
        hosts = {}
        for number, home in enumerate(self.homes):
            home.mkdir()
            python = folder / f"python{number}"
            start = f"HOME={shlex.quote(str(home))} PATH={path} exec {interpreter}"
            python.write_text(f'#!/bin/sh\n{start} "$@"\n')
            python.chmod(0o700)
            hosts[f"h{number}"] = {"ansible_python_interpreter": str(python)}
        common = {"ansible_connection": "local", "ansible_remote_tmp": str(folder / "tmp")}
        (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": common}}))

    def run(self, program, *arguments, cwd=None):
        environment = {
            "HOME": str(self.folder),
            "PATH": f"{ANSIBLE}:{os.defpath}",
            "LANG": "C.UTF-8",
        }
        return run(ANSIBLE / program, *arguments, env=environment, cwd=cwd or self.folder)

    def play(self, playbook, *flags, code=0, **variables):
        """Return what it printed, and the number of changes on each host that it reached."""
        (self.folder / "vars.json").write_text(json.dumps(variables))
        done = self.run("ansible-playbook", "-i", "hosts.json", "-e@vars.json", playbook, *flags)
        assert done.returncode == code, done.stdout[-4000:] + done.stderr
        changes = re.findall(r"^h\d+ +: ok=\d+ +changed=(\d+)", done.stdout, re.MULTILINE)
        return done.stdout + done.stderr, list(map(int, changes))

    def versions(self):
        return [run(home / ".local/bin/demo", "version").stdout.split()[1] for home in self.homes]


def bundle_of(publisher, version, **keys):
    recipe = publisher.recipe(version, **keys)
    return strongroom.build_release(recipe, out=recipe.parent / "dist")["cores"][0]["bundle"]


def test_a_rollout_stops_at_the_broken_host_and_takes_it_back(publisher, tmp_path):
    fleet = Fleet(tmp_path, 10)

    def roll_out(bundle, *flags, **options):
        variables = {"rollout_name": "demo", "rollout_bundle": bundle, **options}
        return fleet.play("strongroom.fleet.rollout", *flags, **variables)[1]

    assert roll_out(bundle_of(publisher, "1.0.0"), rollout_batches=[10]) == [1] * 10
    broken = fleet.homes[5] / ".local/share/strongroom/apps/demo/store/data/state"
    broken.write_text("odd")
    migrate = 'f=$STRONGROOM_DATA_DIR/state; ! grep -qs odd "$f" || { echo ruined >"$f"; exit 1; }'
    second = bundle_of(
        publisher,
        "2.0.0",
        files={"bin/demo": script("2.0.0", f'[ "$1" != check ] || {{ {migrate}; }}')},
        data={"format": 2, "reads": [1, 2]},
    )
    before = tree(fleet.homes[0], times=True)
    assert roll_out(second, "--check", "--limit", "h0") == [1]
    assert tree(fleet.homes[0], times=True) == before

    assert len(roll_out(second, rollout_check=["check"], code=2)) == 7
    assert fleet.versions() == ["2.0.0"] * 5 + ["1.0.0", "2.0.0"] + ["1.0.0"] * 3
    assert broken.read_text() == "odd"
    assert [len(list(home.glob("strongroom-backups/*"))) for home in fleet.homes] == [1] * 7 + [
        0
    ] * 3
    assert roll_out(second, "--limit", "h0", rollout_check=["check"]) == [0]


def test_each_module_tells_the_truth_and_keeps_secrets(publisher, serve, tmp_path):
    fleet, mirror = Fleet(tmp_path, 1), serve(publisher.release("2.0.0").folder)
    purge = {"purge_data": True, "purge_runtime": True, "confirm": "DELETE-DEMO"}
    full_toolkit = {"bin_dir": str(BIN), "passphrase": "{{ secret }}"}
    steps = [
        ("app", {"bundle": bundle_of(publisher, "1.0.0")}),
        ("app", {"source": mirror.url, "github_token": "{{ secret }}"}),
        ("backup", {"name": "demo", "dest": "~/demo.age", **full_toolkit}),
        ("rollback", {"name": "demo", "version": "1.0.0"}),
        ("app", {"name": "demo", "state": "absent", **purge}),
    ]
    tasks = [
        {
            f"strongroom.fleet.{module}": options,
            "check_mode": is_check,
            "register": "done",
            "failed_when": f"done.failed or done.changed != {is_change}",
        }
        for module, options in steps
        for is_check, is_change in ((True, True), (False, True), (False, False))
    ]
    play = [{"hosts": "all", "gather_facts": False, "tasks": tasks}]
    (tmp_path / "play.yml").write_text(json.dumps(play))
    said, changes = fleet.play("play.yml", "-vvv", secret=SECRET)
    assert changes == [10] and "horse" not in said
    strongroom.install(publisher.release())
    restored = strongroom.restore("demo", backup=fleet.homes[0] / "demo.age", passphrase=SECRET)
    assert (restored["name"], restored["changed"]) == ("demo", True)
    wrong = {"rollout_name": "demo", "rollout_bundle": str(tmp_path / "play.yml")}
    assert "is no bundle" in fleet.play("strongroom.fleet.rollout", code=2, **wrong)[0]


def test_the_modules_for_data(publisher, tmp_path, restic, crontab):
    fleet = Fleet(tmp_path, 1, path=f"{crontab.parent}:/usr/bin:/bin")
    repository = str(tmp_path / "repo")
    write(note := fleet.homes[0] / "notes/today", "saved")
    purge = {"purge_data": True, "purge_runtime": True, "confirm": "DELETE-DEMO"}
    secret = {"passphrase": "{{ secret }}"}
    steps = [
        ("app", {"bundle": bundle_of(publisher, "1.0.0"), "data_paths": ["~/notes"]}, True),
        ("app", {"source": str(publisher.release("2.0.0"))}, True),
        ("rollback", {"name": "demo", "version": "1.0.0", "with_data": True}, True),
        ("backup", {"name": "demo", "repository": repository, "keep": 2, **secret}, True),
        ("app", {"name": "demo", "state": "absent", **purge}, True),
        *(
            ("restore", {"name": "demo", "repository": repository, **secret}, each)
            for each in (True, False)
        ),
        *(("schedule", {"backup": repository, **secret}, each) for each in (True, False)),
    ]
    tasks = [
        {
            f"strongroom.fleet.{module}": options,
            "register": "done",
            "failed_when": f"done.failed or done.changed != {is_change}",
        }
        for module, options, is_change in steps
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    assert "horse" not in fleet.play("play.yml", "-vvv", secret=SECRET)[0]
    assert (fleet.versions(), note.read_text()) == (["1.0.0"], "saved")
    assert "--if-due" in crontab.read_text()


def test_it_is_clean_under_ansible_lint_and_documented(tmp_path):
    fleet = Fleet(tmp_path, 0)
    source = shutil.copytree(ROOT / "fleet", tmp_path / "source")
    done = fleet.run("ansible-lint", "--offline", "--strict", "--profile=production", cwd=source)
    assert done.returncode == 0, done.stdout + done.stderr
    modules = [f"strongroom.fleet.{path.stem}" for path in source.glob("plugins/modules/*.py")]
    assert set(json.loads(fleet.run("ansible-doc", "--json", *modules).stdout)) == set(modules)


def test_a_target_whose_python_is_too_old_or_only_the_bundled_one(publisher, tmp_path, user):
    recipe = publisher.recipe(target={"python": conda_python()})
    (core,) = strongroom.build_release(recipe, out=tmp_path / "dist", bundle_python=True)["cores"]
    machine = Machine(tmp_path / "machine", user)
    machine.add("env")
    (tmp_path / "old").mkdir()
    fleet = Fleet(tmp_path / "old", 1, f"{conda_python('3.9')}/bin/python3", machine.bin)
    tasks = [
        {"strongroom.fleet.app": {"bundle": core["bundle"]}},
        {"strongroom.fleet.info": {"name": "demo"}},
        {"strongroom.fleet.backup": {"name": "demo", "dest": "{{ saved }}"}},
    ]
    (fleet.folder / "play.yml").write_text(json.dumps([{"hosts": "all", "tasks": tasks}]))
    assert fleet.play("play.yml", saved=str(tmp_path / "1.zip"))[1] == [2]
    assert fleet.versions() == ["1.0.0"]
    (bundled,) = fleet.homes[0].glob(".local/share/strongroom/pythons/*/bin/python3")
    wrapper = fleet.folder / "python0"
    wrapper.write_text(
        re.sub(r"exec \S+", lambda _: f"exec {shlex.quote(str(bundled))}", wrapper.read_text())
    )
    assert fleet.play("play.yml", saved=str(tmp_path / "2.zip"))[1] == [1]


@pytest.fixture
def sshd():
    yield (server := Sshd())
    server.stop()


def test_a_rollout_by_version_and_channel_over_ssh_with_become(
    publisher, serve, monkeypatch, tmp_path, sshd
):
    site = Site(publisher, serve, monkeypatch, "key")
    (first,) = site.release("1.0.0")["cores"]
    site.release("2.0.0", "3.0.0-rc1")
    site.release(
        "2.1.0", channel="edge", files={"bin/demo": script("2.1.0", '[ "$1" != check ] || exit 1')}
    )
    fleet = Fleet(tmp_path, 0)
    (tmp_path / "hosts.json").write_text(json.dumps(sshd.inventory()))
    app = sshd.folder / "service/.local/share/strongroom/apps/demo"

    def roll_out(code=0, **given):
        variables = {f"rollout_{name}": value for name, value in given.items()}
        fleet.play(
            "strongroom.fleet.rollout",
            code=code,
            rollout_name="demo",
            rollout_check=["check"],
            **variables,
        )
        state = json.loads((app / "state.json").read_text())
        return state["active"]["lock"]["version"], state["channel"], state["held"]

    assert roll_out(bundle=first["bundle"]) == ("1.0.0", "stable", None)
    assert roll_out(source=site.url, channel="beta", key=site.public("key")) == (
        "3.0.0-rc1",
        "beta",
        None,
    )
    assert roll_out(source=site.url, version="2.0.0") == ("2.0.0", "beta", "2.0.0")
    assert roll_out(source=site.url, version="2.1.0", code=2) == ("2.0.0", "beta", "2.0.0")
    assert {path.lstat().st_uid for path in app.rglob("*")} == {ACCOUNTS["service"]}
    assert not (sshd.folder / "deploy/.local").exists()
