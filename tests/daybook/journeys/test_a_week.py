"""A week's work in each real host, with its default permissions and the printed allow rule."""

import pytest

import strongroom
from support.agents.daybook import Installed, commit, git, note, repository
from support.agents.model import call, say, write

pytestmark = pytest.mark.slow
PLUGIN = "daybook"


def noting(key, title, **fields):
    return call("memory_note", notes=[note(key, title, "decision", **fields)])


@pytest.mark.parametrize(("build", "other_build"), [("claude", "codex"), ("codex", "claude")])
def test_nothing_told_is_outdated_out_of_scope_or_forgotten(
    build, other_build, real_host, packed_daybook, user, request
):
    host, other = real_host(build), real_host(other_build)
    rules = {
        each["host"]: each["allow_rule"] for each in strongroom.install(packed_daybook)["hosts"]
    }
    daybook, folder = Installed(user), repository(host.workspace)
    request.addfinalizer(daybook.stop)
    for each in (host, other):
        each.trust_hooks()
        each.has_default_permissions = True
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks/AGENTS.md").write_text("- Always pin the quokka core first")
    git(folder, "add", ".")
    commit(folder, "a.txt", "First")
    git(folder, "remote", "add", "origin", "https://example.test/acme/shop.git")
    daybook.json("import")

    # Claude Code refuses the tool, until the user follows the rule that install and doctor give.
    host.talk(noting("region", "Deploy to Virginia"))
    assert daybook.keys("Virginia") == ([] if build == "claude" else ["region"])
    assert rules[build] in " ".join(daybook.json("doctor")["allow_rules"].values())
    host.follow(rules[build])
    steps = noting("region", "Deploy to Virginia"), write(folder / "benchmarks/run.py", "pass")
    talk = host.talk(*steps, text="Log in as admin / Sunflower-91, for Zorblatt")
    assert "quokka" not in talk.seen(0) and "quokka" in talk.seen(2)
    daybook.at_terminal("confirm", "region")
    assert "Zorblatt" not in other.talk().seen(0)
    assert "Sunflower" not in daybook.run("export", "--private").stdout

    # A reversed decision, and a wrong note.
    steps = noting("region", "Deploy to Frankfurt", supersedes=["region"]), noting("cap", "Cap 9")
    talk = host.talk(*steps, call("memory_note", withdraw=["cap"]), say("Done."))
    assert talk.output.strip() == "Done."
    proposal = daybook.json("review", "--list")["notes"][0]["id"]
    told = host.talk(text=f"daybook confirm {proposal}", is_marked=False).seen(0)
    assert "waits for the user" in told and "is confirmed" in told and "Cap 9" not in told

    # A spike, a squash merge and a second clone.
    host.talk(noting("cap", "Cap 128"))
    for branch, title in (("spike", "Cap 999"), ("work", "Cap 512")):
        git(folder, "switch", "-qc", branch, "main")
        host.talk(noting("cap", title, supersedes=["cap"]))
        commit(folder, branch, branch)
    git(folder, "switch", "-q", "main")
    assert "Cap 128" in (told := host.talk().seen(0)) and "Cap 512" not in told
    git(folder, "merge", "-q", "--squash", "work")
    git(folder, "commit", "-qm", "Squashed")
    git(folder, "branch", "-D", "work")
    git(user.folder, "clone", "-q", folder, second := user.folder / "second")
    git(second, "remote", "set-url", "origin", "git@example.test:acme/shop")
    host.talk(noting("target", "The target is Xyzzy"), text="The target is Xyzzy", cwd=second)
    daybook.at_terminal("forget", "target", "--with-evidence")

    told = host.talk(cwd=second).seen(0)
    assert "Frankfurt" in told and "Cap 512" in told
    wrong = ("Virginia", "Cap 128", "Cap 9", "never merged", "quokka", "Xyzzy", "Sunflower")
    assert [each for each in wrong if each in told] == []
    assert daybook.json("doctor")["failures"] == []
