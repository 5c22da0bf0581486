"""A published history survives other jobs, releases made by hand, and immutable releases."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import strongroom
from strongroom.installer.sources.forges import kinds, repositories
from strongroom.installer.sources.known.registry import source_at
from strongroom.release.publishing import history_lock, publish, uploading
from strongroom.release.site.install_scripts import install_script
from strongroom.system import limits
from support.machine import refused, run, wait_until
from support.maintainers import Maintainers
from support.servers.simulator import answering

pytestmark = pytest.mark.slow


@pytest.fixture
def on_github(github, publisher, monkeypatch):
    return Maintainers(publisher, monkeypatch)


@pytest.fixture(params=["github", "immutable", "gitea"])
def team(request, publisher, monkeypatch):
    monkeypatch.setattr(history_lock, "_SECONDS_BETWEEN_LOOKS", 0.05)
    if request.param == "gitea":
        return Maintainers(
            publisher, monkeypatch, request.getfixturevalue("gitea").new_repository()
        )
    request.getfixturevalue("github").is_immutable = request.param == "immutable"
    return Maintainers(publisher, monkeypatch)


def latest_script(team):
    script, _ = source_at(team.latest).child("install.sh").read("usage")
    return install_script.release_of(script).split()[1]


def test_a_beta_a_backport_a_withdrawal_a_renewal_and_a_rotation(team, user):
    team.addresses["trust"] = {"expires": "90d"}
    team.ship("1.0.0-rc1")
    assert strongroom.install(team.latest, key=team.first_key)["version"] == "1.0.0-rc1"
    team.ship("1.0.0", "1.3.0", "2.0.0-rc1", "1.0.1")
    assert latest_script(team) == strongroom.update("demo")["version"] == "1.3.0"
    result = team.publish(folder := team.withdraw("1.3.0"))
    assert (result["version"], result["warnings"]) == ("1.0.1", [])
    assert result["lines"] == [f"curl -fsSL {team.latest}install.sh | sh"]
    assert latest_script(team) == strongroom.update("demo")["version"] == "1.0.1"
    assert not team.publish(folder)["changed"]
    assert team.publish(team.amend(strongroom.renew))["changed"]
    secret, public = team.new_key()
    team.publish(team.amend(strongroom.rotate, to=secret))
    assert strongroom.update("demo", channel="beta")["version"] == "2.0.0-rc1"
    assert strongroom.status("demo")["key"] == public
    assert public.encode() in source_at(team.latest).child("install.sh").read("usage")[0]
    assert team.published()["1.3.0"] == "It eats data."
    with refused("withdrawn"):
        strongroom.install(f"{team.repository}@1.3.0", home=user.folder / "other")


def test_a_withdrawal_during_an_upload_stops_that_upload_going_public(team, monkeypatch):
    team.ship("1.0.0", "1.1.0")
    waiting, upload = [team.withdraw("1.1.0")], uploading.upload

    def upload_and_be_overtaken(*arguments):
        release = upload(*arguments)
        while waiting:
            team.publish(waiting.pop())
        return release

    folder = team.release("1.2.0")
    monkeypatch.setattr(uploading, "upload", upload_and_be_overtaken)
    with refused("destination_refused", "withdrawal of 1.1.0", "Nothing has gone public"):
        team.publish(folder)
    assert team.published() == {"1.0.0": None, "1.1.0": "It eats data."}
    team.publish(team.release("1.2.0", folder))
    assert team.published() == {"1.0.0": None, "1.1.0": "It eats data.", "1.2.0": None}


def test_a_job_that_took_no_turn_is_noticed_afterwards_and_merged(team, monkeypatch):
    team.ship("1.0.0", "1.1.0")
    waiting, go_public = [team.withdraw("1.1.0")], publish._go_public

    def be_overtaken_and_go_public(*arguments):
        while waiting:
            team.publish(waiting.pop())
        go_public(*arguments)

    folder = team.release("1.2.0")
    monkeypatch.setattr(history_lock, "held", lambda *_: nullcontext())
    monkeypatch.setattr(publish, "_go_public", be_overtaken_and_go_public)
    with refused("destination_refused", "withdrawal of 1.1.0", "The release is public"):
        team.publish(folder)
    team.publish(team.release("1.2.0", folder))
    assert team.published() == {"1.0.0": None, "1.1.0": "It eats data.", "1.2.0": None}


def test_of_jobs_at_the_same_time_one_wins_and_the_others_are_told(team):
    team.ship("1.0.0", "1.1.0", "1.2.0")
    folders = {version: team.withdraw(version) for version in ("1.0.0", "1.1.0")}
    with ThreadPoolExecutor() as pool:
        jobs = {version: pool.submit(team.publish, folder) for version, folder in folders.items()}
    (winner,) = [version for version, job in jobs.items() if job.exception() is None]
    (error,) = filter(None, (job.exception() for job in jobs.values()))
    assert error.code == "destination_refused" and f"withdrawal of {winner}" in error.message
    assert [version for version, reason in team.published().items() if reason] == [winner]


def test_the_lock_of_a_job_that_was_killed_is_waited_out(on_github, github, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_LOCK_SECONDS", 0.5)
    monkeypatch.setattr(history_lock, "_SECONDS_BETWEEN_LOOKS", 0.05)
    github.add_release("strongroom-lock-other-1", draft=True)
    on_github.ship("1.0.0")
    assert [each["tag_name"] for each in github.releases] == ["v1.0.0"]


@pytest.mark.parametrize("is_immutable", [False, True])
def test_a_release_made_by_hand_loses_no_history(on_github, github, is_immutable):
    github.is_immutable = is_immutable
    on_github.ship("1.0.0", "1.1.0")
    on_github.publish(on_github.withdraw("1.1.0"))
    secret, _public = on_github.new_key()
    on_github.publish(on_github.amend(strongroom.rotate, to=secret))
    on_github.key = secret
    github.latest = github.add_release("v1.2.0")
    if is_immutable:
        with refused("destination_refused", "v1.2.0 is immutable", "new version"):
            on_github.ship("1.2.0")
    on_github.ship(version := "1.2.1" if is_immutable else "1.2.0")
    assert on_github.published() == {"1.0.0": None, "1.1.0": "It eats data.", version: None}


def test_the_page_of_a_withdrawn_version_says_why(on_github, github):
    on_github.ship("1.0.0", "1.1.0")
    github.release("v1.1.0")["body"] = "Faster.\r\n\r\n---\r\nThanks."
    for reason in ("First.", "Ask @jo, <b>now</b>."):
        on_github.publish(folder := on_github.withdraw("1.1.0", reason))
    assert github.release("v1.1.0")["body"] == (
        "**This version was withdrawn.** Its publisher says:\n\n    Ask @jo, <b>now</b>.\n\n---\n\n"
        "Faster.\n\n---\nThanks."
    )
    assert not on_github.publish(folder)["changed"]


def test_a_withdrawal_beside_a_beta_shows_the_stable_command(on_github):
    folder = on_github.publisher.new_folder()
    for version in ("1.0.0", "1.1.0", "2.0.0-rc1"):
        (line,) = on_github.publish(on_github.release(version, folder))["lines"]
    assert "/v2.0.0-rc1/" in line
    strongroom.withdraw(folder, version="1.1.0", reason="Bad.", sign=on_github.key)
    assert on_github.publish(folder)["lines"] == [f"curl -fsSL {on_github.latest}install.sh | sh"]


def test_it_waits_as_long_as_the_forge_asks(on_github, github, monkeypatch):
    folder, slept = on_github.release("1.0.0"), []
    monkeypatch.setattr(time, "sleep", slept.append)
    limited = answering(403, b"{}", **{"Retry-After": "60"})
    github.before_call = lambda call, _values: limited if "POST" in call and not slept else None
    assert on_github.publish(folder)["changed"] and slept == [60]


def test_a_file_that_is_too_large_is_refused_first(on_github, github, monkeypatch):
    folder = on_github.release("1.0.0")
    monkeypatch.setattr(kinds.GitHub, "largest_file", 10_000)
    github.site.requests.clear()
    with refused("destination_refused", "too large for GitHub"):
        on_github.publish(folder)
    assert not github.site.requests


def test_a_private_repository_on_github_gets_no_curl_command(on_github, github):
    github.is_private = True
    with_gh, with_strongroom = on_github.ship("1.0.0")["lines"]
    assert with_gh.startswith("gh release download v1.0.0 --repo github.com/acme/demo ")
    assert with_strongroom == f"strongroom install {on_github.latest} --key {on_github.first_key}"


def test_a_private_repository_on_gitea_gets_a_command_that_works(
    gitea, publisher, user, monkeypatch
):
    (user.folder / ".netrc").write_text(f"machine 127.0.0.1 login acme password {gitea.token}")
    team = Maintainers(publisher, monkeypatch, gitea.new_repository(private=True))
    done = run("sh", "-c", team.ship("1.0.0")["lines"][0])
    assert (done.returncode, user.version()) == (0, "1.0.0")


def test_a_revoked_token_does_not_stop_a_public_release_on_gitea(
    gitea, publisher, user, monkeypatch
):
    team = Maintainers(publisher, monkeypatch, gitea.new_repository())
    team.ship("1.0.0")
    monkeypatch.setenv("GITEA_SERVER_URL", gitea.url)
    monkeypatch.setenv("GITEA_TOKEN", "0" * 40)
    done = user.run("install", team.repository)
    assert done.returncode == 0 and "refused your token" in done.stderr


def test_signatures_are_dropped_only_on_request(on_github, publisher):
    on_github.publish(folder := on_github.release("1.0.0"))
    recipe = publisher.recipe("2.0.0", **on_github.addresses)
    strongroom.build_release(recipe, out=folder, unsigned=True)
    with refused("destination_refused", "is signed", "--unsigned"):
        on_github.publish(folder)
    assert on_github.publish(folder, unsigned=True)["changed"]
    assert not on_github.publish(folder)["changed"]


def git(folder, *arguments):
    done = run("git", "-c", "user.name=t", "-c", "user.email=t@t.test", *arguments, cwd=folder)
    assert done.returncode == 0, done
    return done.stdout.strip()


@pytest.mark.parametrize("forge", ["github", "gitea"])
def test_the_tag_is_at_the_commit_that_was_built(forge, request, publisher, monkeypatch):
    server = request.getfixturevalue(forge)
    repository = [server.new_repository(auto_init=False)] if forge == "gitea" else []
    team = Maintainers(publisher, monkeypatch, *repository)
    recipe = publisher.recipe(**team.addresses)
    project, dist = recipe.parent, recipe.parent / "dist"

    def push(what):
        if forge == "github":
            server.commits.add(git(project, "rev-parse", "HEAD"))
            return
        header = f"http.extraHeader=Authorization: token {server.token}"
        monkeypatch.setenv("GIT_SSL_CAINFO", str(request.getfixturevalue("authority").certificate))
        git(project, "-c", header, "push", team.repository, what)
        # Gitea answers a push before it has taken note of it.
        wait_until(
            lambda: not server.call(f"repos/acme/{team.repository.rpartition('/')[2]}")["empty"]
        )

    def tagged(tag):
        if forge == "github":
            return server.tags[tag]
        return server.call(f"repos/acme/{team.repository.rpartition('/')[2]}/tags/{tag}")["commit"][
            "sha"
        ]

    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "First")
    push("HEAD:refs/heads/main")
    (project / "src/bin/demo").write_text((project / "src/bin/demo").read_text() + "# more\n")
    strongroom.build_release(recipe, out=dist)
    with refused("destination_refused", "uncommitted changes", "--allow-dirty"):
        team.publish(dist)
    assert team.publish(dist, allow_dirty=True, dry_run=True)["changed"]
    git(project, "commit", "-qam", "Second")
    strongroom.pack(recipe, out=project / "part")
    strongroom.build_release(parts=[project / "part"], out=dist, replace=True)
    with refused("destination_refused", "Push that commit"):
        team.publish(dist)
    push("HEAD:refs/heads/side")
    team.publish(dist)
    assert tagged("v1.0.0") == git(project, "rev-parse", "HEAD")
    if forge == "github":
        server.tags["v2.0.0"] = git(project, "rev-parse", "HEAD~")
    else:
        push("HEAD~:refs/tags/v2.0.0")
    strongroom.build_release(recipe, out=dist, version="2.0.0")
    with refused("destination_refused", "but v2.0.0 names"):
        team.publish(dist)


def test_a_release_may_come_from_another_repository(on_github, github, publisher):
    recipe = publisher.recipe(**on_github.addresses)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(recipe.parent, *arguments)
    git(recipe.parent, "remote", "add", "origin", "git@example.test:acme/closed-source.git")
    strongroom.build_release(recipe, out=recipe.parent / "dist")
    assert on_github.publish(recipe.parent / "dist")["changed"]
    assert not any(b"closed" in path.read_bytes() for path in recipe.parent.glob("dist/*.toml"))


def test_what_a_thief_has_published_is_disowned(on_github):
    team = on_github
    own = team.release("1.0.0")
    offline, _public = team.new_key()
    strongroom.rotate(own, sign=team.key, recovery=offline)
    team.publish(own)
    team.ship("6.6.6")
    team.publish(team.withdraw("1.0.0"))
    team.key, _public = team.new_key()
    strongroom.rotate(own, sign=offline, to=team.key, disown=True)
    with refused("destination_refused", "--disown"):
        team.publish(own)
    with refused("destination_refused", "6.6.6", "Delete it"):
        team.publish(own, disown=True)
    delete_release(team, "v6.6.6")
    team.publish(own, disown=True)
    team.ship("1.1.0")
    assert team.published() == {"1.0.0": None, "1.1.0": None}


def test_a_trial_build_that_was_left_in_the_folder_can_be_withdrawn(on_github, publisher):
    recipe = publisher.recipe(**on_github.addresses)
    project, dist = recipe.parent, publisher.new_folder()
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(project, *arguments)
    git(project, "remote", "add", "origin", "git@example.test:acme/closed-source.git")
    recipe.write_text(f"# A trial\n{recipe.read_text()}")
    strongroom.build_release(recipe, out=dist)
    git(project, "commit", "-qam", "Second")
    strongroom.build_release(recipe, out=dist, version="1.0.1")
    with refused("destination_refused", "strongroom withdraw", "--version 1.0.0"):
        on_github.publish(dist)
    strongroom.withdraw(dist, version="1.0.0", reason="trial")
    assert on_github.publish(dist)["version"] == "1.0.1"


def delete_release(team, tag):
    forge = kinds.forge_of(repositories.parse(team.repository))
    forge.delete_draft(next(each for each in forge.releases() if each.tag == tag))


def test_a_published_version_that_was_replaced_in_the_folder_is_refused(on_github, publisher):
    team = on_github
    dist = team.release("1.0.0")
    team.publish(dist)
    other_bytes = publisher.recipe("1.0.0", files={"more": "bytes"}, **team.addresses)
    strongroom.build_release(other_bytes, out=dist, sign=team.key, replace=True)
    strongroom.build_release(publisher.recipe("1.1.0", **team.addresses), out=dist, sign=team.key)
    with refused("destination_refused", "other bytes for 1.0.0", f"--previous {team.previous}"):
        team.publish(dist)
    team.ship("1.1.0")
    assert list(team.published()) == ["1.0.0", "1.1.0"]
