"""The page's search and filters."""

import pytest

from support.agents.page import PROJECT, entry


@pytest.mark.slow
def test_notes_are_filtered_by_trust_author_and_staleness(page):
    page.open(PROJECT)
    page.choose("trust", "unconfirmed")
    assert page.titles() == ["Keep logs", "Copy nightly"]
    page.choose("trust", "Any")
    page.choose("author", "any agent")
    assert page.titles() == ["Keep logs", "Copy nightly"]
    page.choose("author", "codex")
    assert page.titles() == ["Keep logs"]
    page.click("Clear all")
    page.find("#stale").click()
    assert page.titles() == ["The engine"]


@pytest.mark.slow
def test_a_search_finds_phrases_and_points_to_superseded_notes(page):
    page.open(PROJECT)
    assert page.search("for now") == ["Keep logs", "The engine"]
    assert page.search('"for now"') == ["The engine"]
    assert page.texts("mark") == ["for now"]
    assert page.search("mysql") == []
    assert "Found in 1 superseded note." in page.find(".pointer").text
    page.click("The engine")
    assert page.texts(".entry > .prose") == ["We use MySQL for now."]


@pytest.mark.slow
def test_a_match_in_a_long_body_is_in_view_and_code_has_a_fixed_width(page):
    body = "Call `run()`.\n```sh\nmake all\n```\n" + "A line.\n" * 300 + "The needle."
    page.open([entry("long", "Long", body=body)], "#?query=needle")
    assert page.texts(".excerpt mark") == ["needle"]
    page.click("Long")
    top = page.script("return document.querySelector('mark').getBoundingClientRect().top")
    assert 60 < top < 690
    assert page.texts(".prose code, .prose > pre") == ["run()", "make all"]
    for selector in (".prose code", ".prose pre"):
        assert "monospace" in page.find(selector).value_of_css_property("font-family")


@pytest.mark.slow
def test_one_filter_lists_what_is_private_and_closed_loops_are_no_open_ones(page):
    loops = [entry(f"l{n}", f"Loop {n}", kind="open_loop", closed=n < 2) for n in range(5)]
    page.open([*PROJECT, *loops, entry("me", "My habit", private="user scope")])
    page.choose("kind", "open loop")
    assert page.titles() == ["Loop 4", "Loop 3", "Loop 2"]
    page.choose("kind", "closed loop")
    assert page.texts(".card .kind") == ["closed loop"] * 2
    page.click("Clear all")
    page.find("#private").click()
    assert page.titles() == ["My habit", "The engine"]


@pytest.mark.slow
def test_a_search_is_ranked_and_matches_no_hidden_id(page):
    others = [entry(f"k{n}x", "Other", id=f"n_30{n:014}.1", body="A replica") for n in range(25)]
    page.open([entry("r", "Replica lag"), *others])
    assert page.search("replica")[0] == "Replica lag"
    assert page.search("30") == ["No note matches"]
