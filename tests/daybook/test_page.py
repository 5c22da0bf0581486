"""The graph's page in a real browser."""

import os
import zlib

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from daybook.clients.commands.page import content, document
from support.agents.daybook import FIX, MARKUP, note
from support.agents.hosts import loopback_only

# This returns the lowest contrast of any text with the nearest background behind it.
LOWEST_CONTRAST = """
const luminance = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const background = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? background(node.parentElement) : colour;
};
return Math.min(...[...document.body.querySelectorAll("*")].map((node) => {
  const style = getComputedStyle(node);
  if (style.opacity !== "1") return 0;
  if (![...node.childNodes].some((child) => child.data?.trim())) return 21;
  const pair = [luminance(style.color), luminance(background(node))];
  return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
}));
"""
# A card's title is left out, since its link covers the whole card.
SMALL_TARGETS = """
const targets = document.querySelectorAll(
  "a:not(.card h2 a), button, select, summary, input[type=search], label.check");
return [...targets].filter((node) => node.checkVisibility())
  .filter((node) => node.getBoundingClientRect().height < 44).map((node) => node.outerHTML);
"""


def id_of(key, revision=1):
    return f"n_{zlib.crc32(key.encode()):016x}.{revision}"


def source(**fields):
    return {"author": "agent", "time": "2026-03-04T12:00:00Z", "scope": "project", **fields}


def entry(key, title, revision=1, **fields):
    """Return a note as the broker's `page` operation does."""
    start = {"id": id_of(key, revision), "type": "note", "trust": "candidate", "state": "current"}
    about = [key.rpartition("/")[0]] if "/" in key else []
    return start | note(key, title) | {"about": about, "source": source()} | fields


def observation(id_, kind, **fields):
    return {"id": id_, "type": "observation", "kind": kind, "source": source(), **fields}


def many(count):
    return [entry(f"t{number:04}/note", f"Note {number}") for number in range(count)]


ENGINE = id_of("db/engine", 2)
PROJECT = [
    entry(
        "db/engine",
        "The engine",
        body="We use MySQL for now.",
        state="superseded",
        superseded_by=[ENGINE],
        source=source(time="2026-03-01T12:00:00Z"),
    ),
    entry(
        "db/engine",
        "The engine",
        2,
        body="We use SQLite for now.",
        kind="decision",
        trust="confirmed",
        supersedes=[id_of("db/engine")],
        cites=["o_1", "o_2"],
        stale=["src/money.py has changed"],
        source=source(author="command line"),
    ),
    entry("ops/backup", "Copy nightly", about=["ops", "safety", ENGINE]),
    entry("ops/logs", "Keep logs", body="Now for a week", source=source(author="codex")),
    observation("o_1", "commit", subject=f"{'ab12' * 10} Switch the engine"),
    observation("o_2", "command", command="make test", output="1 failed", exit_code=2),
]


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path
        self.script = browser.execute_script
        self.emulate("setEmulatedMedia", features=[])
        self.resize(1200, 700)

    def emulate(self, command, **parameters):
        self.browser.execute_cdp_cmd(f"Emulation.{command}", parameters)

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.emulate("setDeviceMetricsOverride", **size, deviceScaleFactor=1, mobile=False)

    def open(self, entries, address=""):
        chosen = content.choose(entries, [], private=True, history=True)
        self.path.write_text(document.render("work", chosen), "utf-8")
        self.visit(address)

    def visit(self, address):
        self.browser.get(f"{self.path.as_uri()}{address}")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return [" ".join(text.split()) for text in self.script(script, selector)]

    def titles(self):
        return self.texts("main h2")

    def click(self, text):
        self.browser.find_element(By.LINK_TEXT, text).click()

    def choose(self, name, text):
        Select(self.find(f"#{name}")).select_by_visible_text(text)

    def search(self, query):
        self.find("#query").send_keys(Keys.CONTROL, "a", Keys.NULL, query)
        return self.titles()

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)
        return self.script("return document.activeElement.innerText").split("\n")[0]

    def wait_for(self, condition):
        WebDriverWait(self.browser, 10, poll_frequency=0.02).until(lambda _: condition())


@pytest.fixture(scope="module")
def browser(tool, tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--lang=en-US"):
        options.add_argument(flag)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    service = webdriver.ChromeService(tool("chromedriver"), env=environment)
    with loopback_only(), webdriver.Chrome(options, service) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "page.html")
    assert browser.get_log("browser") == []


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
def test_the_keyboard_reaches_the_notes_soon_and_keeps_its_place(page):
    page.open(many(300))
    assert page.press(Keys.TAB * 4) == "Note 299"
    assert page.press("/", Keys.ENTER) == "Note 299"
    page.find("main .more").send_keys(Keys.ENTER)
    assert page.press(Keys.NULL) == "Note 284"
    scrolled = page.script("return scrollY")
    page.press(Keys.ENTER)
    assert page.titles() == ["Note 284"]
    page.browser.back()
    page.wait_for(lambda: page.script("return scrollY") == scrolled)
    assert page.press(Keys.NULL) == "Note 284"
    page.find("[data-topic=t0003]").send_keys(Keys.ENTER)
    assert (page.press(Keys.NULL), page.titles()) == ("t0003", ["Note 3"])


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
def test_the_map_draws_the_present_filter_with_its_links(page):
    page.open(PROJECT, "#?view=map")
    assert page.texts("svg .topic .title") == ["ops", "safety", "db"]
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "path.link, path.also")) == 2
    page.find("svg .topic").send_keys(Keys.ENTER)
    assert page.texts("svg .title") == ["ops", "Copy nightly", "Keep logs"]
    page.search("week")
    assert page.texts("svg .title") == ["ops", "Keep logs"]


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


@pytest.mark.slow
def test_every_view_is_readable_in_both_schemes_and_fits_a_phone(page):
    page.resize(360, 700)
    page.open([*PROJECT, entry("long/" + "k" * 190, "w" * 400)])
    for address in ("#?history=1&query=e", "#?query=mysql", "#db/engine", "#?view=map"):
        page.visit(address)
        page.find("#to-filters").click()
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            page.emulate("setEmulatedMedia", features=features)
            assert page.script(LOWEST_CONTRAST) >= 4.5
        assert page.script(SMALL_TARGETS) == []
        assert page.script("return document.documentElement.scrollWidth") <= 360


def test_the_evidence_that_only_a_private_note_cites_is_left_out():
    own = entry("me/habit", "My habit", cites=["o_1"], private="user scope")
    cited = [observation("o_1", "edit", paths=["a.c"])]
    assert content.choose([own], cited, private=False, history=True).entries == []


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


@pytest.mark.slow
def test_a_search_is_ranked_and_matches_no_hidden_id(page):
    others = [entry(f"k{n}x", "Other", id=f"n_30{n:014}.1", body="A replica") for n in range(25)]
    page.open([entry("r", "Replica lag"), *others])
    assert page.search("replica")[0] == "Replica lag"
    assert page.search("30") == ["No note matches"]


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


@pytest.mark.slow
def test_a_topic_on_a_phone_shows_its_notes_and_each_node_is_one_stop(page):
    page.resize(360, 640)
    page.open(many(30))
    page.find("#to-filters").click()
    page.find("[data-topic=t0003]").click()
    assert (
        0 < page.script("return document.querySelector('.card').getBoundingClientRect().top") < 500
    )
    page.visit("#?view=map")
    page.script("document.querySelector('svg a').focus()")
    for _ in range(6):
        page.browser.switch_to.active_element.send_keys(Keys.TAB)
        assert page.script("return document.activeElement.tagName") == "A"
