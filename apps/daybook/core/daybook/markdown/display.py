"""Markdown as a tree for the page, which builds its elements from that and never from HTML.

A node is a text, or a list of a tag and its children. A link's address is shown, and not followed.
"""

import re
from typing import TYPE_CHECKING, Any

from daybook.markdown import commonmark

if TYPE_CHECKING:
    from markdown_it.token import Token

Node = str | list[Any]
_MARKUP = re.compile(r"[\n`*_~\[\\&<]|^(?:[-+#>]|[0-9]+[.)])")
_INDENTED = re.compile(r"\n[ \t]+\S")


def tree_of(text: str) -> list[Node] | None:
    """Return nothing for one plain line, which is most notes and needs no parser."""
    if not _MARKUP.search(text):
        return None
    return _nodes(commonmark.for_display().parse(text))


def _nodes(tokens: "list[Token]") -> list[Node]:
    stack: list[list[Any]] = [[]]
    addresses = []
    for token in tokens:
        if token.hidden:  # the paragraphs of a tight list
            continue
        if token.nesting == 1:
            stack.append([_tag_of(token)])
            if token.tag == "a":
                addresses.append("" if token.info == "auto" else f" ({token.attrs['href']})")
        elif token.nesting == -1:
            node = stack.pop()
            stack[-1] += [*node[1:], addresses.pop()] if token.tag == "a" else [node]
        else:
            stack[-1] += _leaves(token)
    return stack[0]


def _tag_of(token: "Token") -> str:
    if token.type == "heading_open":
        return "h4"  # It stands below the page's own.
    return f"ol {token.attrs['start']}" if "start" in token.attrs else token.tag


def _leaves(token: "Token") -> list[Node]:
    if token.type == "inline":
        # Indented lines outside a fence are mostly code, whose indentation CommonMark would drop.
        is_code = _INDENTED.search(token.content)
        return [["samp", token.content]] if is_code else _nodes(token.children or [])
    if token.type in ("fence", "code_block"):
        return [["pre", token.content.rstrip("\n")]]
    if token.type == "code_inline":
        return [["code", token.content]]
    if token.type == "image":
        return [f"{token.content} ({token.attrs['src']})"]
    if token.type == "hr":
        return [["hr"]]
    return ["\n" if token.type.endswith("break") else token.content]
