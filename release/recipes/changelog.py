"""Find a version's section in a changelog, which becomes the release's notes."""

import re
from itertools import pairwise
from pathlib import Path

from strongroom.locks.table import Table
from strongroom.system import limits
from strongroom.system.filesystem import documents

_CUT = "\n\n(The changelog has the rest.)"


def notes_of(recipe: Table, folder: Path, version: str) -> str | None:
    """Return None if the recipe names no changelog, and "" if that has no such section."""
    name = recipe.optional_text("changelog")
    if name is None:
        return None
    path = str(folder / name)
    data = documents.read(path, "invalid_recipe", limits.INDEX_BYTES)
    return section(documents.decode(data, path, "invalid_recipe"), version)


def section(text: str, version: str) -> str:
    """Return what stands below the heading that names the version, up to the next as high."""
    from markdown_it import MarkdownIt

    text = re.sub(r"\r\n?", "\n", text).replace("\0", "")
    tokens = MarkdownIt().disable("inline").parse(text)
    # Each heading's lines, level and words. A link's address may name other versions.
    headings = [
        (token.map, token.tag, re.sub(r"\]\(.*?\)", "]", words.content))
        for token, words in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    naming = re.compile(rf"(?<![\w.])v?{re.escape(version.removeprefix('v'))}(?![\w+]|[.~-]\w)")
    for at, ((_start, end), level, words) in enumerate(headings):
        if naming.search(words):
            # Some tools give a patch a lower heading than a minor version, or the other way round.
            later = (
                lines[0]
                for lines, its_level, its_words in headings[at + 1 :]
                if its_level <= level or re.match(r"\W*v?[0-9]+\.[0-9]+\.[0-9]", its_words)
            )
            return _within_limit("\n".join(text.split("\n")[end : next(later, None)]).strip("\n "))
    return ""


def _within_limit(notes: str) -> str:
    if len(notes) <= limits.NOTES_CHARACTERS:
        return notes
    return notes[: limits.NOTES_CHARACTERS - len(_CUT)].rpartition("\n")[0] + _CUT
