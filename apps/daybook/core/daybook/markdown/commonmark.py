"""The Markdown parser. Its library is imported when it is needed, as most commands need none."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock


@cache
def for_blocks() -> "MarkdownIt":
    """Return a parser that knows comments but no other HTML, since tags often wrap rules."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        is_one = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return is_one and html_block(state, start, end, silent)

    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "blockquote"]})
    return parser


@cache
def for_display() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
