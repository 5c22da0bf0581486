"""The file that holds the page, what goes into it, and the exports."""

import html
import os

from support.agents.daybook import FIX, MARKUP, event, note


def test_our_own_page_is_replaced_and_no_other_file_or_link(daybook):
    path = daybook.folder / "page.html"
    daybook.json("graph", "--html", path)
    first = path.read_text()
    os.link(path, daybook.folder / "hard.html")
    daybook.write(FIX)
    daybook.json("graph", "--html", path)
    second = path.read_text()
    assert "Missing headers" in second
    assert (daybook.folder / "hard.html").read_text() == first
    assert path.stat().st_mode & 0o777 == 0o600

    other = "<!doctype html>\n<title>Daybook: a page of my own</title>"
    (daybook.folder / "other.html").write_text(other)
    (daybook.folder / "link.html").symlink_to(path)
    (daybook.folder / "dangling.html").symlink_to("nothing")
    before = sorted(daybook.folder.iterdir())
    for name in ("other.html", "link.html", "dangling.html", "."):
        daybook.json("graph", "--html", name, code=2)
    assert sorted(daybook.folder.iterdir()) == before
    assert (path.read_text(), (daybook.folder / "other.html").read_text()) == (second, other)


def test_the_page_is_safe_to_send_unless_private_is_given(daybook):
    call = {"tool_name": "Bash", "tool_input": {"command": "my-tool"}, "tool_response": "My output"}
    daybook.hook(event("UserPromptSubmit", daybook.folder, prompt="My prompt"))
    daybook.hook(event("PostToolUse", daybook.folder, **call))
    cited = [each["id"] for each in daybook.json("log")["entries"]]
    own = daybook.write(note("me/editor", "My habit", scope="user"))["id"]
    (daybook.folder / "CLAUDE.local.md").write_text("- Never show my sandbox")
    daybook.json("import")
    daybook.write(note("a", body="My slip"), note("gone", "My retired idea"))
    daybook.write(note("a", cites=[*cited, own], supersedes=["a"]))
    daybook.at_terminal("retire", "gone")
    private = ["My prompt", "My output", "my-tool", "My habit", own, "my sandbox", '"conversation"']
    history = ["My slip", "My retired idea"]

    def written(*flags):
        said = daybook.run("graph", "--html", "page.html", *flags).stdout
        text = (daybook.folder / "page.html").read_text()
        assert said.splitlines()[1] in html.unescape(text)
        return [each for each in private + history if each in text], said

    assert written()[0] == written("--public")[0] == []
    assert "Left out: 1 user-scope note, 1 note from a private file, 1 prompt" in written()[1]
    assert written("--history")[0] == history
    assert written("--private")[0] == private + history
    daybook.json("graph", "--public", code=2)


def test_markdown_keeps_markup_as_text_and_no_file_is_overwritten(daybook):
    daybook.write(note("x", MARKUP, body=MARKUP))
    assert daybook.run("export", "--out", "notes.md").returncode == 0
    text = (daybook.folder / "notes.md").read_text()
    assert f"````text\n{MARKUP}\n````" in text
    assert "## \\</script\\>" in text
    assert daybook.run("export", "--format", "json", "--out", "notes.md").returncode == 2
    assert (daybook.folder / "notes.md").read_text() == text
