"""The page's text: one HTML file that holds its style, its script and its entries."""

import base64
import hashlib
import html
from pathlib import Path
from string import Template

from daybook.clients.commands.page import content
from daybook.protocol import reference

_SOURCES = Path(__file__).parent
# These are joined into one script, in this order. The last one starts the page.
_SCRIPTS = (
    "entries.js",
    "address.js",
    "search.js",
    "elements.js",
    "text.js",
    "labels.js",
    "list.js",
    "topics.js",
    "drawing.js",
    "map.js",
    "neighbours.js",
    "diff.js",
    "history.js",
    "note.js",
    "main.js",
)


def render(project: str, chosen: content.Content) -> str:
    script = "\n".join(['"use strict";', *(_source(f"scripts/{name}") for name in _SCRIPTS)])
    # The policy lets this one script run, and nothing load.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(_source("page.html")).substitute(
        css=_source("page.css"),
        js=script,
        digest=digest,
        title=html.escape(project),
        privacy=html.escape(content.notice(chosen.private, chosen.left_out)),
        # With no < in it, nothing can end the element that holds it.
        entries=reference.line(chosen.entries).replace("<", "\\u003c"),
    )


def _source(name: str) -> str:
    return (_SOURCES / name).read_text("utf-8")
