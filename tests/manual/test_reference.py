"""The reference agrees with the code, and every link leads somewhere."""

import os
import re

import pytest

import strongroom
from strongroom import cli
from strongroom.system.errors import EXIT_CODES
from support.machine import ROOT, block, posix, run
from support.terminal import at_a_terminal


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


def test_every_path_in_the_architecture_exists():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    layers = "strongroom|lifecycle|release|installer|locks|sbom|tests|scripts"
    paths = re.findall(rf"`((?:{layers})/[^`]*)`", text)
    of_daybook = text.partition("### Daybook's code")[2].partition("###")[0]
    paths += [
        f"apps/daybook/core/daybook/{path}" for path in re.findall(r"\n\| `(.*?)`", of_daybook)
    ]
    assert {"installer/install.py", "apps/daybook/core/daybook/cli.py"} <= set(paths)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_flag_in_the_list_of_commands_exists(capsys):
    text = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    for heading, group in (("users", []), ("projects", ["tools"]), ("publishers", [])):
        section = text.partition(f"## For {heading}\n")[2].partition("\n#")[0]
        rows = re.findall(r"^\| `(?!strongroom)([a-z]+)(.*?)` \|", section, re.MULTILINE)
        assert rows
        for command, usage in rows:
            with pytest.raises(SystemExit, match="0"):
                cli.parse([*group, command, "--help"])
            known = re.findall("--[a-z-]+", capsys.readouterr().out)
            assert set(re.findall("--[a-z-]+", usage)) <= set(known), command


@pytest.mark.slow
@posix("the commands need sh")
def test_the_install_script_is_checked_as_the_threat_model_shows(publisher, user, serve, tool):
    tool("minisign")
    site = serve(dist := user.folder / "dist")
    pair = strongroom.keygen(out=user.folder / "demo", passphrase="")
    recipe = publisher.recipe(url=f"{site.url}/{{archive}}", updates=f"{site.url}/")
    strongroom.build_release(recipe, out=dist, sign=pair["secret_key"])
    commands = block("docs/threat-model.md", "sh").replace("https://example.com/demo", site.url)
    done = run("sh", "-ec", commands.replace("KEY", pair["key"]), cwd=user.folder)
    assert done.returncode == 0, done
    status = strongroom.status("demo")
    assert (status["key"], status["key_is_first_use"]) == (pair["key"], False)


@posix("the commands need sh")
def test_an_encrypted_backup_opens_as_shown(publisher, user, tool):
    tool("age")
    tool("unzip")
    strongroom.install(publisher.release())
    (user.data / "note").write_text("saved")
    backup = user.folder / "notes.age"
    strongroom.backup("demo", destination=backup, passphrase="sesame")
    commands = block("docs/reference/store.md", "sh")
    assert at_a_terminal(user, ["sh", "-ec", commands], "sesame")[0] == 0
    assert (user.folder / "notes/data/note").read_text() == "saved"
