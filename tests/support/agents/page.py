"""Daybook's page in a browser, and entries to fill it with."""

import zlib

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from daybook.clients.commands.page import content, document
from support.agents.daybook import note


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
