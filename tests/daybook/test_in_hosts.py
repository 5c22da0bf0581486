"""Daybook in the real Codex and Claude Code."""

import re
import threading

import pytest

import strongroom
from support.agents.daybook import FIX, Installed, git, note, repository
from support.agents.model import agent, call, say, shell, write

pytestmark = pytest.mark.slow
PLUGIN = "daybook"
CURE = "Put quokka.h on the include path"


@pytest.fixture
def hosts(real_host, packed_daybook, user, monkeypatch):
    def start(*builds, mode=None):
        if mode:
            monkeypatch.setenv("DAYBOOK_MODE", mode)
        started = [real_host(build) for build in builds]
        strongroom.install(packed_daybook)
        for host in started:
            host.trust_hooks()
        repository(started[0].workspace)
        return started

    yield start
    Installed(user).stop()


def broken_build(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("\n" * len(name) + "#include <quokka.h>\n")
    return shell(f"gcc -c {name}")


def learn(host):
    def write_down(script):
        symptom = next(line for line in script.seen().splitlines() if "fatal error" in line)
        return call("memory_note", notes=[FIX | {"symptom": symptom, "fix": CURE}])

    talk = host.talk(broken_build(host.workspace, "a.c"), write_down)
    assert "lasting memory" in talk.seen(0)
    assert "created" in talk.seen(2)


def is_recalled(script, request):
    """In answer to the error, since the brief has it too."""
    before, after = (
        script.seen(at).count("met this error before") for at in (request - 1, request)
    )
    return after > before and CURE in script.seen(request).rpartition("met this error before")[2]


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_by_default_a_headless_question_costs_one_request_and_prints_its_answer(build, hosts):
    (host,) = hosts(build)
    talk = host.talk(say("Forty-two."), text="What is the answer?")
    assert (len(talk.requests), talk.output.strip()) == (1, "Forty-two.")
    assert "lasting memory" in talk.seen()
    working = host.talk(write(host.workspace / "a.txt", "a"), say("Written."))
    assert (len(working.requests), working.output.strip()) == (2, "Written.")


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_a_conversation_that_is_resumed_twice_holds_one_brief(build, hosts, user):
    (host,) = hosts(build)
    Installed(user).write(note(kind="decision", title="Quokkas first"))
    host.talk()
    for _ in range(2):
        resumed = host.talk(flags=["--continue"] if build == "claude" else ["resume", "--last"])
    assert resumed.seen().count("Quokkas first") == 1


@pytest.mark.parametrize("mode", ["remind", "enforce"])
@pytest.mark.parametrize("build", ["codex", "claude"])
def test_a_model_that_writes_a_note_at_once_stops_cleanly(build, mode, hosts):
    (host,) = hosts(build, mode=mode)
    edits = [write(host.workspace / "a.txt", "a")] if mode == "remind" else []
    talk = host.talk(call("memory_note", notes=[note()]), *edits, say("Noted."))
    assert (len(talk.requests), talk.output.strip()) == (2 + len(edits), "Noted.")


@pytest.mark.parametrize(
    "builds", [("codex", "claude"), ("claude", "codex-oldest")], ids="-then-".join
)
def test_a_fix_reaches_later_conversations_of_either_host_and_no_other_project(builds, hosts, user):
    first, second = hosts(*builds)
    learn(first)
    (hit,) = Installed(user).json("search", "quokka")["hits"]
    assert hit["source"]["author"] == first.name
    for host in (first, second):
        assert is_recalled(host.talk(broken_build(host.workspace, "lib/other.c")), 1)
        elsewhere = repository(user.folder / host.name / "work")
        steps = broken_build(elsewhere, "a.c"), call("memory_search", query="quokka")
        assert "Missing headers" not in host.talk(*steps, cwd=elsewhere).seen()


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_a_subagent_has_its_own_recall_and_signs_its_notes(build, hosts, user):
    (host,) = hosts(build)
    learn(host)
    failing, finished = broken_build(host.workspace, "lib/other.c"), threading.Event()
    written = call("memory_note", notes=[{"kind": "fact", "key": "child", "title": "Mine"}])
    child = host.model.script(failing, written, lambda _: finished.set() or say("done"))
    parent = host.talk(failing, agent(child), lambda _: finished.wait(60) and say("done"))
    assert is_recalled(parent, 1)
    assert is_recalled(child, 1)
    assert Installed(user).json("search", "child")["hits"][0]["source"]["agent"]


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_the_contract_and_the_fix_come_again_after_compaction(build, hosts):
    (host,) = hosts(build)
    learn(host)
    failing = broken_build(host.workspace, "lib/other.c")
    assert is_recalled(host.talk(failing, say("done", tokens=150_000)), 1)
    if build == "claude":
        host.run("-p", "/compact", "--continue")
    resumed = host.talk(
        failing, flags=["--continue"] if build == "claude" else ["resume", "--last"]
    )
    assert "met this error before" not in resumed.seen(0)
    assert "lasting memory" in resumed.seen(0)
    assert CURE in resumed.seen(0)
    assert is_recalled(resumed, 1)


def last_id(script, prefix):
    return re.findall(rf"{prefix}_[0-9a-f]{{16}}(?:\.\d+)?", script.seen())[-1]


@pytest.mark.parametrize("build", ["codex", "codex-oldest", "claude"])
def test_a_model_that_writes_nothing_is_asked_twice_and_then_reported(build, hosts, user):
    (host,) = hosts(build, mode="remind")
    talk = host.talk(write(host.workspace / "a.txt", "a"))
    assert len(talk.requests) == 4
    assert "checkpoint 1 of 2" in talk.seen(2)
    assert "checkpoint 2 of 2" in talk.seen(3)
    kinds = [each["kind"] for each in Installed(user).json("log")["entries"]]
    assert kinds == ["capture_incomplete", "edit", "prompt"]


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_a_model_that_writes_gets_past_the_hold_and_the_gate(build, hosts, user):
    (host,) = hosts(build, mode="enforce")
    daybook, edit = Installed(user), write(host.workspace / "a.txt", "a")
    daybook.json("hooks-install", "--enforce-checkpoints")
    commit = shell("git add -A && git -c user.name=T -c user.email=t@example.test commit -m Add")

    def record_request(script):
        assert not (host.workspace / "a.txt").exists()
        return call("memory_note", notes=[note("goal", kind="goal", cites=[last_id(script, "o")])])

    def waive_the_rest(_script):
        left = daybook.json("checkpoint")["obligations"]
        return call("memory_checkpoint", waive=[{"id": o["id"], "reason": "plain"} for o in left])

    talk = host.talk(
        *(edit, record_request, edit, commit),
        lambda script: call("memory_checkpoint", prepare_commit=[last_id(script, "n")]),
        *(commit, waive_the_rest),
    )
    assert "No note is bound" in talk.seen(4)
    assert len(talk.requests) == 8
    assert git(host.workspace, "rev-parse", "HEAD") in daybook.run("log").stdout
    assert daybook.json("log", "--kind", "capture_incomplete")["entries"] == []
