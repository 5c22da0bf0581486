"""The page by keyboard, on a phone, and in both colour schemes."""

import pytest
from selenium.webdriver.common.keys import Keys

from support.agents.page import PROJECT, entry, many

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
