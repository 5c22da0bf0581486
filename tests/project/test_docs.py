"""The manual says what the code does."""

import os
import random
import re
import shutil

import pytest

from strongroom.system.errors import EXIT_CODES
from support.machine import BIN, ROOT, block, posix, run


def follow(script, user):
    path = f"{user.command.parent}:{BIN}:{os.environ['PATH']}"
    done = run(
        "sh", "-ec", script, cwd=ROOT, env={**os.environ, "PATH": path, "TMPDIR": str(user.folder)}
    )
    assert done.returncode == 0, done
    assert set(re.findall("# prints: (.*)", script)) <= set(done.stdout.splitlines())
    return done.stdout


@posix("it runs a POSIX shell")
def test_the_lifecycle_walk(user):
    follow(block("docs/using/lifecycle.md", "sh"), user)
    assert os.listdir(user.home / "apps") == []


@pytest.mark.slow
def test_the_installing_walk(user):
    follow(block("docs/using/installing.md", "sh"), user)
    assert (user.folder / ".local/bin/rg").exists()


@pytest.mark.slow
def test_daybooks_walk(user):
    page = "apps/daybook/README.md"
    start = "strongroom install apps/daybook --host none; cd; trap 'daybook stop' EXIT"
    follow(f"{start}\n{block(page, 'sh', 1)}", user)
    assert "integer cents" in (user.folder / "notes.html").read_text()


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


@pytest.mark.slow
@pytest.mark.parametrize("program", ["rg", "uv"])
def test_a_first_release_of_a_real_program(program, user, tool):
    shutil.copy(BIN / program, user.folder)
    follow(f'cd "$HOME"\n{block("docs/shipping/publishing.md", "sh")}', user)
    (lock,) = user.folder.glob("dist/locks/*.toml")
    assert run(tool("minisign"), "-Vm", lock, "-p", user.folder / ".keys/demo.pub").returncode == 0
    steps = block("docs/shipping/publishing.md", "sh", 1).replace(
        "demo-1.2.0-linux-x86_64", f"{program}-0.1.0-{lock.stem}"
    )
    follow(f'cd "$HOME/dist"\n{steps}\n"$HOME/.local/bin/{program}" --version', user)


@pytest.mark.slow
def test_the_guides_to_a_history_and_to_patches(publisher, user):
    bulk = {"bulk": random.Random(0).randbytes(50_000)}
    recipe = publisher.recipe("1.3.0", bulk)
    recipe.write_text(block("docs/shipping/patches.md", "toml") + recipe.read_text())
    release = block("docs/shipping/patches.md", "sh").splitlines()[-1]
    steps = [f'cd "{recipe.parent}"', "strongroom keygen --out ~/.keys/demo", release]
    steps += [f"{release} --version 1.4.0", block("docs/shipping/history.md", "sh", 1)]
    steps += [
        "strongroom keygen --out ~/.keys/offline; cp -a dist spare",
        block("docs/shipping/history.md", "sh", 2),
    ]
    steps += ["rm -r dist; mv spare dist", block("docs/shipping/history.md", "sh", 3)]
    recipe.write_text(recipe.read_text().replace("demo {version}", "demo *"))
    follow("\n".join([*steps, "strongroom install dist --key ~/.keys/demo.pub"]), user)
    assert user.version() == "1.3.0" and list(recipe.parent.glob("dist/*-from-1.3.0.patch"))


@pytest.mark.slow
def test_the_guide_to_other_peoples_tools(hub, user):
    hub.release("ripgrep", "v14.0.0")
    steps = "".join(block("docs/using/tools.md", "sh", number) for number in range(3))
    steps = steps.replace("BurntSushi", "acme").replace(
        "make test", "ripgrep  # prints: ripgrep 14.0.0\n"
    )
    follow(f'cd "$HOME"; git init --quiet\n{steps}', user)


@pytest.mark.slow
def test_the_guide_to_daybooks_notes(user):
    page = "apps/daybook/docs/notes.md"
    (user.folder / ".daybook/notes").mkdir(parents=True)
    (user.folder / ".daybook/notes/a.md").write_text(block(page, "markdown"))
    (user.folder / "docs/runbooks").mkdir(parents=True)
    (user.folder / "docs/design.md").write_text("- Keep all modules small")
    start = "strongroom install apps/daybook --host none; cd; git init -q; trap 'daybook stop' EXIT"
    steps = [start, "daybook note --key db/engine --title SQLite", block(page, "text", 0)]
    steps += [block(page, "text", 2), block("apps/daybook/docs/search.md", "text")]
    follow("\n".join(steps), user)
    assert (user.folder / ".daybook/notes/db/engine.fact.md").exists()


def assert_shown_is_said(example, user):
    """Run an example's commands. Each line that it shows, up to any dots, must be printed."""
    lines = example.splitlines()
    said = follow("\n".join(['cd "$HOME"', *(line[2:] for line in lines if line[0] == "$")]), user)
    for line in lines:
        assert line[0] == "$" or line.partition("...")[0] in said


@pytest.mark.slow
def test_the_readmes_release(user, github):
    (user.folder / "strongroom.toml").write_text(block("README.md", "toml"))
    (user.folder / "build/linux/bin").mkdir(parents=True)
    shutil.copy(BIN / "rg", user.folder / "build/linux/bin/demo")
    assert_shown_is_said(block("README.md", "console").partition("$ strongroom publish")[0], user)


@pytest.mark.slow
def test_the_readmes_tools(hub, user):
    hub.release("demo", "v1.2.0")
    assert_shown_is_said(block("README.md", "console", 1), user)
