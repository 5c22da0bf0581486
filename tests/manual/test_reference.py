"""The reference agrees with the code, and every link leads somewhere."""

import os
import re

from strongroom.system.errors import EXIT_CODES
from support.machine import ROOT, block


def test_the_python_example(publisher, monkeypatch, capsys):
    monkeypatch.chdir(publisher.recipe().parent)
    exec(block("docs/reference/commands.md", "python"))
    assert os.path.isfile(capsys.readouterr().out.strip())


def test_every_link_leads_somewhere():
    folders = (ROOT, ROOT / "apps/daybook", ROOT / "apps/daybook/docs", ROOT / "fleet")
    pages = [page for folder in folders for page in folder.glob("*.md")]
    for page in [*pages, *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall("^#+ (.*)", target.read_text("utf-8") if anchor else "", re.M)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in slugs, (page, path, anchor)


def test_every_error_code_is_listed_under_its_exit_code():
    rows = re.findall(
        r"^\| (\d+) \|.*\|(.*)\|$", (ROOT / "docs/reference/commands.md").read_text(), re.MULTILINE
    )
    assert {
        code: int(number) for number, codes in rows for code in re.findall("`(.*?)`", codes)
    } == EXIT_CODES
