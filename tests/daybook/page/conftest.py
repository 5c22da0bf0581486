"""A real browser for the page's tests."""

import os

import pytest
from selenium import webdriver

from support.agents.hosts import loopback_only
from support.agents.page import Page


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
