"""The commands in Daybook's guides work as shown."""

import pytest

from support.machine import block
from support.manual import follow


@pytest.mark.slow
def test_daybooks_walk(user):
    page = "apps/daybook/README.md"
    start = "strongroom install apps/daybook --host none; cd; trap 'daybook stop' EXIT"
    follow(f"{start}\n{block(page, 'sh', 1)}", user)
    assert "integer cents" in (user.folder / "notes.html").read_text()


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
