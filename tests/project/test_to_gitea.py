"""From `init` through `publish` to a real Gitea, and on to a machine that has next to nothing."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import strongroom
from support.lines import conda_python, skip_rehearsals
from support.machine import BIN, ROOT, STRONGROOM, refused, run, tree
from support.publisher import HERE, make_zip, sha256
from support.roots import BareRoot

pytestmark = pytest.mark.slow


def test_ripgrep_from_init_to_a_bare_root_and_its_purge(gitea, user, tmp_path, authority, tool):
    repository = gitea.new_repository()
    shutil.copy(BIN / "rg", user.folder)
    user.json("init", "rg", "--repository", repository)
    recipe = user.folder / "strongroom.toml"
    recipe.write_text(
        recipe.read_text().replace("\nfrom = ", f'\npython = "{conda_python()}"\nfrom = ')
    )
    key = user.json("keygen", "--out", "signing")["key"]

    def publish(version):
        user.json("release", "--version", version, "--out", "dist", "--sign", "signing.key")
        published = user.json("publish", "dist", "--to", repository)
        assert published["warnings"] == []
        return published

    (line,) = publish("1.0.0")["lines"]
    root = BareRoot(tmp_path / "root", authority, tool)
    assert key in root.run(f"! command -v python3; {line}")
    assert root.run("echo needle >hay; rg -c needle hay; rm hay") == "1\n"
    status = json.loads(root.run("strongroom status rg --json"))
    assert (status["key"], status["key_is_first_use"]) == (key, True)

    publish("1.1.0")
    root.run(f"echo precious >{status['data_dir']}/note; strongroom update rg")
    assert json.loads(root.run("strongroom status rg --json"))["version"] == "1.1.0"
    assert "already installed" in root.run(line)
    root.run(
        "strongroom backup rg --destination saved.zip; strongroom verify rg; strongroom doctor"
    )
    root.run("strongroom uninstall rg --purge-data --purge-runtime --confirm DELETE-RG")
    left = [name for name, (mode, *_) in tree(root.folder / "home").items() if mode[0] != "d"]
    assert left == ["saved.zip"]
    restored = root.run(
        f"{line}; strongroom restore rg --backup saved.zip; cat {status['data_dir']}/note"
    )
    assert restored.endswith("precious\n")


@pytest.fixture
def release(publisher, monkeypatch):
    skip_rehearsals(monkeypatch)

    def make(repository, version="1.0.0", sign=None, has_history=False, **keys):
        addresses = {
            "url": f"{repository}/releases/download/v{{version}}/{{archive}}",
            "updates": f"{repository}/releases/download/latest/",
        }
        recipe = publisher.recipe(version, **addresses | keys)
        previous = f"{repository}/releases" if has_history else None
        strongroom.build_release(recipe, out=recipe.parent / "dist", sign=sign, previous=previous)
        return recipe.parent / "dist"

    return make


def test_killed_at_each_upload_it_stays_a_draft_and_then_resumes(gitea, release, user):
    repository = gitea.new_repository()
    dist = release(repository, files={"large": os.urandom(20_000_000)})
    kills = 0
    while not any(
        each["assets"] and len(each["assets"]) >= 4 for each in gitea.releases(repository)
    ):
        process = user.start(STRONGROOM, "publish", dist, "--to", repository)
        uploads = (line for line in process.stderr if line.startswith("Uploading"))
        assert next(uploads) and next(uploads)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        kills += 1
        assert [each["draft"] for each in gitea.releases(repository)] == [True]
    published = strongroom.publish(dist, to=repository)
    (listed,) = gitea.releases(repository)
    names = sorted(asset["name"] for asset in listed["assets"])
    assert names == sorted(published["uploaded"] + published["already_there"])
    assert kills >= 2 and len(published["already_there"]) >= 4 and not listed["draft"]
    with refused("destination_refused", "other bytes for 1.0.0", "under a new version"):
        strongroom.publish(release(repository, files={"more": "x"}, updates=None), to=repository)


def test_betas_withdrawals_and_a_new_key_reach_the_latest_release(gitea, release, user):
    repository = gitea.new_repository()
    latest, previous = f"{repository}/releases/download/latest/", f"{repository}/releases"
    first, second = (strongroom.keygen(out=user.folder / name) for name in "ab")

    def publish(version, pair=first):
        dist = release(repository, version, pair["secret_key"], has_history=True)
        return strongroom.publish(dist, to=repository)

    publish("1.0.0+g1")
    publish("2.0.0")
    assert publish("3.0.0-rc1")["pre_release"]
    assert strongroom.install(latest, key=first["key"])["version"] == "2.0.0"
    assert strongroom.check_update("demo", channel="beta")["available"] == "3.0.0-rc1"
    out = user.folder / "out"
    strongroom.withdraw(
        out, version="2.0.0", reason="Bad.", sign=first["secret_key"], previous=previous
    )
    strongroom.rotate(out, sign=first["secret_key"], to=second["secret_key"])
    assert strongroom.publish(out, to=repository)["warnings"] == []
    assert strongroom.update("demo")["version"] == "1.0.0+g1"
    said = run(
        "sh",
        "-c",
        f"curl -fsSL {latest}install.sh | sh -s -- --home new --bin-dir new/bin",
        cwd=user.folder,
    )
    assert "Installed demo 1.0.0+g1" in said.stdout and second["key"] in said.stdout
    assert strongroom.verify(latest, key=second["key"])["warnings"] == []
    assert publish("0.9.0", second)["warnings"] == []
    assert not strongroom.update("demo")["changed"]


def test_a_components_wheels_go_up_too(gitea, release, monkeypatch, tmp_path):
    repository = gitea.new_repository()
    about = {
        "METADATA": "Name: extra\nVersion: 1\n",
        "RECORD": "",
        "WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    wheel = make_zip(
        [("extra.py", ""), *((f"extra-1.dist-info/{name}", text) for name, text in about.items())]
    )
    (tmp_path / "extra-1-py3-none-any.whl").write_bytes(wheel)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    pin = {"file": "extra-1-py3-none-any.whl", "size": len(wheel), "sha256": sha256(wheel)}
    options = {
        "more": {
            "default": "yes",
            "choices": {"yes": {"components": ["extra"], "test": ["version"]}},
        }
    }
    dist = release(repository, options=options, components={"extra": {"wheels": [pin]}})
    (dist / pin["file"]).rename(tmp_path / "away")
    with refused("evidence_mismatch", pin["file"]):
        strongroom.publish(dist, to=repository)
    (tmp_path / "away").rename(dist / pin["file"])
    (tmp_path / pin["file"]).unlink()
    (line,) = strongroom.publish(dist, to=repository)["lines"]
    assert "more=yes" in run("sh", "-c", line).stdout


def test_what_gitea_refuses_is_passed_on(gitea, release, user, monkeypatch):
    empty = gitea.new_repository(auto_init=False)
    with refused("publish_failed", "empty", "needs a commit"):
        strongroom.publish(release(empty), to=empty)
    with refused("publish_failed", "404", "repository exists at that address"):
        strongroom.publish(release(f"{empty}x"), to=f"{empty}x")
    private = gitea.new_repository(private=True)
    dist = release(private)
    with refused("download_failed", "The release is public, but", ".netrc"):
        strongroom.publish(dist, to=private)
    with refused("download_failed", "might be lost", ".netrc"):
        strongroom.publish(release(private, "2.0.0", updates=None), to=private)
    (user.folder / ".netrc").write_text(f"machine 127.0.0.1 login acme password {gitea.token}\n")
    assert not strongroom.publish(dist, to=private)["changed"]


def test_the_workflows_own_steps_release_a_go_program(gitea, user, tmp_path, tool, monkeypatch):
    """Only its `run` steps, on this machine and against Gitea. GitHub's own actions are not run."""
    repository = gitea.new_repository()
    project = tmp_path / "my project"
    (project / "tool").mkdir(parents=True)
    (project / "tool/go.mod").write_text("module example.test/hello\n\ngo 1.19\n")
    (project / "tool/main.go").write_text("package main\n\nfunc main() {}\n")
    monkeypatch.setenv("PATH", f"{BIN}:/usr/bin:/bin")
    assert run("git", "init", "-q", project).returncode == 0
    path = strongroom.init(project / "tool", github=True, repository=repository)["workflow"]
    actionlint = tool(str(ROOT / "build/tools/actionlint/bin/actionlint"))
    checked = run(actionlint, "-ignore", 'unexpected key "queue"', cwd=project)  # It is too new.
    assert checked.returncode == 0, checked.stdout
    as_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))"
    jobs = json.loads(
        run(tool(str(ROOT / "build/tools/ansible/bin/python")), "-c", as_json, path).stdout
    )["jobs"]
    assert [name for name, job in jobs.items() if "secrets." in json.dumps(job)] == ["publish"]
    pair = strongroom.keygen(out=user.folder / "key")
    values = {"matrix.platform": HERE, "secrets.SIGNING_KEY": Path(pair["secret_key"]).read_text()}
    runner = {
        "GITHUB_REF_NAME": "v1.4.0",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_SERVER_URL": gitea.url,
        "GITHUB_API_URL": f"{gitea.url}/api/v1",
        "GITHUB_REPOSITORY": repository.removeprefix(f"{gitea.url}/"),
    }

    def take(job, name, folder):
        (step,) = [step for step in jobs[job]["steps"] if step.get("name") == name]
        variables = {
            name: values.get(value[4:-3], "") if value.startswith("${{") else value
            for name, value in step["env"].items()
        }
        script = step["run"]
        done = run(
            "bash", "-eo", "pipefail", "-c", script, cwd=folder, env=os.environ | runner | variables
        )
        assert done.returncode == 0, done

    take("pack", "Pack", project)
    shutil.copytree(tmp_path / "part", user.folder / "parts")
    take("publish", "Sign and rehearse", user.folder)
    take("publish", "Publish", user.folder)
    assert (
        strongroom.install(f"{repository}/releases/download/latest/", key=pair["key"])["version"]
        == "1.4.0"
    )
