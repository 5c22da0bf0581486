"""Finding a way around the page: topics, the map, addresses and the Back button."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from support.agents.daybook import FIX, MARKUP, note
from support.agents.page import ENGINE, PROJECT, entry, id_of, many, observation


@pytest.mark.slow
def test_a_person_can_browse_and_search_and_markup_stays_text(daybook, page):
    old = daybook.write(note("db/engine", "Use MySQL", "decision"))["id"]
    daybook.write(note("db/engine", "Use 東京 SQLite", "decision", supersedes=old), FIX)
    daybook.write(note("x", MARKUP, body=MARKUP, about=[old]))
    daybook.json("graph", "--html", page.path, "--history")
    page.visit("")
    assert page.titles() == [MARKUP.replace("\n", " "), "Missing headers", "Use 東京 SQLite"]
    assert page.browser.title == "Daybook: work"
    page.find("[data-topic=build]").click()
    assert page.titles() == ["Missing headers"]
    page.click("Clear all")
    assert page.search("USE sql engine") == ["Use 東京 SQLite"]
    page.find("#history").click()
    page.click("Use MySQL")
    assert page.titles() == ["Use MySQL"]
    for address in ("#x", "#?view=map", "#?query=img", "#<img src=x>", "#%", "#?query=(["):
        page.visit(address)
        assert page.texts("img") == []


@pytest.mark.slow
def test_a_title_has_an_address_and_the_place_survives_back_and_reload(page):
    page.open(PROJECT)
    page.search("now")
    page.choose("kind", "decision")
    page.click("The engine")
    assert f"#{ENGINE}?" in page.browser.current_url
    page.click("← Back to the list")
    page.wait_for(lambda: page.texts("main .entry") == [])
    page.browser.refresh()
    values = [page.find(name).get_property("value") for name in ("#query", "#kind")]
    assert (page.titles(), values) == (["The engine"], ["now", "decision"])
    page.browser.back()
    assert page.titles() == ["Keep logs", "The engine"]
    page.browser.back()
    assert len(page.titles()) == 3


@pytest.mark.slow
def test_an_address_may_be_a_key_or_an_id_without_its_revision(page):
    page.open([*PROJECT, entry("ops/logs", "Another kind", id=id_of("other"), kind="goal")])
    for address in ("#DB/Engine", f"#{ENGINE.partition('.')[0]}"):
        page.visit(address)
        assert page.texts(".entry > .prose") == ["We use SQLite for now."]
    page.visit("#ops/logs")
    assert page.titles() == ["Another kind", "Keep logs"]
    page.visit("#n_0123456789abcdef.1")
    assert page.titles() == ["“n_0123456789abcdef.1” is not in this page"]


@pytest.mark.slow
def test_a_large_store_draws_little_and_every_topic_is_reachable(page):
    page.open(many(2500))
    assert page.script("return document.querySelectorAll('*').length") < 600
    page.script("scrollTo(0, 900)")
    page.press("n")
    assert page.script("return scrollY") == 0
    page.script("scrollTo(0, 100)")
    page.choose("kind", "fact")
    assert page.script("return scrollY") == 0
    assert page.texts("#topics .more") == ["Show more (2,485 left)"]
    page.find("#topic-query").send_keys("2499")
    page.find("[data-topic=t2499]").click()
    page.browser.refresh()
    assert (page.titles(), page.texts("#topics [aria-current]")) == (["Note 2499"], ["t2499 1"])
    page.visit("#?view=map")
    assert len(page.texts("svg a")) == 20
    assert "the largest 10 of 2,500 topics" in page.find(".map").text


@pytest.mark.slow
def test_the_map_draws_the_present_filter_with_its_links(page):
    page.open(PROJECT, "#?view=map")
    assert page.texts("svg .topic .title") == ["ops", "safety", "db"]
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "path.link, path.also")) == 2
    page.find("svg .topic").send_keys(Keys.ENTER)
    assert page.texts("svg .title") == ["ops", "Copy nightly", "Keep logs"]
    page.search("week")
    assert page.texts("svg .title") == ["ops", "Keep logs"]


@pytest.mark.slow
def test_back_returns_to_the_place_in_a_long_note(page):
    cited = [
        observation(f"o_{n}", "command", command=f"step {n}", output="x\n" * 30) for n in range(25)
    ]
    long = entry("long", "Long", body="A line.\n\n" * 80, cites=[each["id"] for each in cited])
    page.open([long, *cited], "#long")
    page.find(".cards + .more").click()
    page.find(".card summary").send_keys(Keys.ENTER)
    page.script(
        "arguments[0].scrollIntoView({block: 'center'})",
        page.browser.find_element(By.LINK_TEXT, "step 15"),
    )
    scrolled = page.script("return scrollY")
    page.click("step 15")
    page.browser.back()
    page.wait_for(lambda: page.script("return scrollY") == scrolled)
    assert page.press(Keys.NULL) == "step 15"
