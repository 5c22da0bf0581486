"""What the page shows of one note."""

import pytest
from selenium.webdriver.common.keys import Keys

from daybook.clients.commands.page import content
from support.agents.daybook import note
from support.agents.page import PROJECT, entry, id_of, observation, source


@pytest.mark.slow
def test_what_a_note_is_about_is_shown_and_searchable_from_both_ends(page):
    page.open(PROJECT)
    assert page.search("safety") == ["Copy nightly"]
    assert "about safety, The engine" in page.find(".card").text
    assert page.search("nightly") == page.search("engine")[::-1] == ["Copy nightly", "The engine"]
    page.visit("#ops/backup")
    assert page.texts("svg a") == ["topic ops", "topic safety", "about · decision The engine"]
    page.find("svg a[data-kind]").send_keys(Keys.ENTER)
    assert page.titles() == ["The engine"]
    assert "subject of · fact Copy nightly" in page.texts("svg a")


@pytest.mark.slow
def test_a_note_shows_its_history_and_its_evidence(page):
    page.open(PROJECT, "#db/engine")
    newer, older = page.texts(".revision > .facts")
    assert newer.startswith("current revision 2 Mar 4, 2026")
    assert older.startswith("superseded revision 1 Mar 1, 2026")
    assert (page.texts("del"), page.texts("ins")) == (["fact", "MySQL"], ["decision", "SQLite"])
    assert page.texts(".card > a") == ["ab12ab12 Switch the engine", "make test"]
    assert page.texts(".card .bad, .card pre") == ["private", "exit 2", "1 failed"]


@pytest.mark.slow
def test_a_note_says_why_it_may_not_hold_and_where_it_came_from(page):
    imported = source(author="import", file="AGENTS.md", line=12)
    cases = {
        "src/money.py has changed": {"stale": ["src/money.py has changed"]},
        "Retired.": {"state": "superseded", "retired": True},
        "Not in this worktree.": {"state": "superseded", "absent": True},
        "shared as .daybook/notes/a.md": {"shared": ".daybook/notes/a.md"},
        "from AGENTS.md:12": {"source": imported},
        "Current until you confirm": {"proposal": [id_of("k6")]},
        "Proposed.": {"state": "proposed"},
    }
    page.open([entry(f"k{at}", "A title", **fields) for at, fields in enumerate(cases.values())])
    for at, expected in enumerate(cases):
        page.visit(f"#k{at}")
        assert expected in page.texts(".entry")[0]


@pytest.mark.slow
def test_dates_are_local(page):
    page.emulate("setTimezoneOverride", timezoneId="America/Los_Angeles")
    try:
        page.open([entry("late", "Late", source=source(time="2026-03-05T06:30:00Z"))])
        assert page.texts("time") == ["Mar 4, 2026"]
    finally:
        page.emulate("setTimezoneOverride", timezoneId="")


def test_the_evidence_that_only_a_private_note_cites_is_left_out():
    own = entry("me/habit", "My habit", cites=["o_1"], private="user scope")
    cited = [observation("o_1", "edit", paths=["a.c"])]
    assert content.choose([own], cited, private=False, history=True).entries == []


@pytest.mark.slow
def test_markdown_is_shown_as_commonmark_says_and_as_typed(page):
    body = "Set:\njobs:\n  build: yes\n\n1. Run\n   ```sh\n   echo `date`\n   ```\n\n"
    body += "<b>x</b> [y](z) `w`"
    page.open([entry("a", "A", body=body)], "#a")
    text_of = "return document.querySelector(arguments[0]).innerText"
    assert page.script(text_of, ".prose samp") == "Set:\njobs:\n  build: yes"
    assert page.texts(".prose li pre") == ["echo `date`"]
    assert page.texts(".prose > p")[-1] == "<b>x</b> y (z) w" and page.texts(".prose a") == []
    page.find(".typed summary").click()
    assert page.script(text_of, ".typed pre") == body


@pytest.mark.slow
def test_a_turned_down_proposal_and_an_old_revision_lead_to_the_current_one(daybook, page):
    ids = [
        daybook.write(note("a", title, supersedes=["a"] * n))["id"]
        for n, title in ((0, "One"), (1, "Two"), (1, "Three"))
    ]
    daybook.at_terminal("confirm", "a")
    refused = daybook.write(note("a", "Four", supersedes=["a"]))["id"]
    daybook.at_terminal("retire", refused)
    daybook.json("graph", "--html", page.path, "--history")
    for id_, heading in ((ids[0], "Superseded."), (refused, "Turned down.")):
        page.visit(f"#{id_}")
        assert (page.texts(".callout strong"), page.texts(".callout a")) == ([heading], ["Three"])
