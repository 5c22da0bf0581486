"""Two people with a home each, real Git and the real hosts, from the first import to a merge."""

import pytest

import strongroom
from support.agents.daybook import Installed, git, note, repository
from support.agents.model import call, shell, write
from support.machine import User

pytestmark = pytest.mark.slow
PLUGIN = "daybook"
RECORD = """\
# 1. Keep money in cents\r
\r
## Status\r
\r
Accepted\r
\r
## Decision\r
\r
Amounts are integers, since floats lost a cent in the invoices.\r
"""
INSTRUCTIONS = "# Shop\n\n- Never deploy the quokka service on a Friday.\n"


class Person:
    def __init__(self, user, host, monkeypatch):
        self.host, self.daybook, self._monkeypatch = host, Installed(user), monkeypatch
        self.folder = host.workspace

    def sits_down(self):
        self._monkeypatch.setenv("HOME", str(self.daybook.user.folder))

    def commits(self, subject):
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--quiet", "--message", subject)

    def shares_on_a_branch(self, branch, *notes):
        git(self.folder, "switch", "--quiet", "--create", branch)
        self.host.talk(call("memory_note", notes=list(notes)))
        self.daybook.json("share", *(each["key"] for each in notes))
        self.commits(branch)

    def brief(self):
        return self.host.talk().seen(0)


@pytest.fixture
def newcomer(real_host, packed_daybook, monkeypatch):
    people = []

    def arrive(user, build):
        people.append(person := Person(user, real_host(build, user), monkeypatch))
        person.sits_down()
        strongroom.install(packed_daybook, host=[build])
        person.host.trust_hooks()
        return person

    yield arrive
    for person in people:
        person.sits_down()
        person.daybook.stop()


def test_a_team_from_the_first_import_to_a_merge(newcomer, user, tmp_path):
    first = newcomer(user, "claude")
    repository(first.folder)
    (first.folder / "CLAUDE.md").write_text(INSTRUCTIONS)
    (first.folder / "docs/adr").mkdir(parents=True)
    (first.folder / "docs/adr/0001-cents.md").write_text(RECORD)
    assert len(first.daybook.json("import")["notes"]) == 2
    assert "2 confirmed" in first.daybook.typing("c\nc\n", "review").stdout
    assert len(first.daybook.json("share", "--confirmed")["shared"]) == 2
    first.commits("Share what we know")
    # Claude Code loads CLAUDE.md by itself, so the brief does not say it again.
    assert (told := first.brief()).count("quokka service") == 1 and "money in cents" in told

    second = newcomer(User(tmp_path / "sam's home"), "codex")
    git(tmp_path, "clone", "--quiet", first.folder, second.folder)
    unreviewed = second.brief().partition("Unreviewed")[2]
    assert "quokka service" in unreviewed and "money in cents" in unreviewed
    key = "adr/0001-cents"
    changed = note(key, "Keep money in tenths of a cent", "decision", supersedes=[key])
    second.shares_on_a_branch("tenths", changed, note("tax", "Round tax last", "decision"))

    first.sits_down()
    first.shares_on_a_branch("queue", note("queue", "Queue jobs in SQLite", "decision"))
    git(first.folder, "switch", "--quiet", "main")
    assert first.daybook.keys("SQLite") == ["queue"], "the author keeps a note of their own"
    git(first.folder, "merge", "--quiet", "queue")
    git(first.folder, "pull", "--quiet", "--no-rebase", "--no-edit", second.folder, "tenths")
    assert "Round tax last" in (told := first.brief()) and "Keep money in cents" in told
    assert "+# Keep money in tenths" in first.daybook.typing("c\nq\n", "review").stdout
    assert "tenths of a cent" in (told := first.brief()) and "Keep money in cents" not in told

    second.sits_down()
    git(second.folder, "switch", "--quiet", "main")
    assert second.daybook.keys("SQLite") == []
    git(second.folder, "pull", "--quiet")
    assert "jobs in SQLite" in (told := second.brief()) and "tenths of a cent" in told
    assert second.daybook.json("verify")["problems"] == []


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_a_new_conversation_is_told_where_the_last_one_stopped(build, newcomer, user):
    person = newcomer(user, build)
    source = write(repository(person.folder) / "refund.c", "#include <quokka.h>")
    person.host.talk(source, shell("gcc -c refund.c"), text="Add the refunds")
    told = person.brief()
    assert "Add the refunds" in told and "Changed: refund.c" in told
    said = "Still failed" if build == "claude" else "Printed an error when last run"
    assert f"{said}: gcc -c refund.c" in told


def test_claude_codes_own_memory_is_found_where_it_keeps_it(newcomer, user):
    person = newcomer(user, "claude")
    repository(person.folder)
    person.host.talk()
    (project,) = (person.host.config / "projects").iterdir()
    (project / "memory").mkdir(exist_ok=True)
    (project / "memory/MEMORY.md").write_text("- The wombat server must stay on port 81.\n")
    assert [each["kind"] for each in person.daybook.json("import")["notes"]] == ["constraint"]
    assert person.brief().count("wombat server") == 1


@pytest.mark.parametrize("build", ["codex", "claude"])
def test_agents_md_reaches_the_model_once_whether_or_not_the_host_loads_it(build, newcomer, user):
    person = newcomer(user, build)
    (repository(person.folder) / "AGENTS.md").write_text(INSTRUCTIONS)
    person.daybook.json("import")
    assert person.brief().count("quokka service") == 1
    (person.folder / "CLAUDE.md").write_text("With this file, Claude Code leaves the other alone.")
    assert person.brief().count("quokka service") == 1
