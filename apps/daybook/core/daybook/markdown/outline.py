"""A document as its headings, and below each its paragraphs and list items."""

import re
from textwrap import dedent
from typing import NamedTuple

from daybook.markdown import commonmark

_ITEM = re.compile(r"( {0,3})([-*+•]|[0-9]{1,9}[.)])(?:[ \t\xa0]+|$)")
_BULLET = re.compile(r"(?m)^([ \t]*)•")  # as pasted from a word processor


class Block(NamedTuple):
    line: int
    marker: str  # A list item's. It is empty for a paragraph, a table or code.
    lines: list[str]  # As they were written.

    @property
    def text(self) -> str:
        """Return it without its marker."""
        if not self.marker:
            return "\n".join(self.lines).strip()
        first = _ITEM.sub("", self.lines[0], count=1)
        return f"{first}\n{dedent(chr(10).join(self.lines[1:]))}".strip()


class Section(NamedTuple):
    line: int
    headings: dict[int, str]  # Its own and those above it, by their levels.
    blocks: list[Block]

    @property
    def heading(self) -> str:
        return self.headings[max(self.headings)] if self.headings else ""


def text_of(blocks: list[Block]) -> str:
    return "\n".join(line for block in blocks for line in block.lines).strip()


def sections_of(text: str) -> list[Section]:
    tokens = commonmark.for_blocks().parse(_BULLET.sub(r"\1-", text.replace("\xa0", " ")))
    lines: list[str | None] = list(text.split("\n"))
    for token in tokens:
        if token.type == "html_block" and token.map:  # Of a comment, only what follows it stays.
            start, end = token.map
            rest = token.content.partition("-->")[2].strip()
            lines[start:end] = [None] * (end - start - 1) + [rest or None]
    sections = [Section(1, {}, [])]
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        is_item = token.type == "list_item_open" and token.level == 1
        is_block = token.level == 0 and not token.type.endswith("list_open") and token.type != "hr"
        if not (token.map and (is_item or is_block)):
            continue
        start, end = token.map
        if token.type == "heading_open" and following:
            level = int(token.tag[1])
            above = {each: name for each, name in sections[-1].headings.items() if each < level}
            sections.append(Section(start + 1, above | {level: following.content}, []))
        elif written := "\n".join(each for each in lines[start:end] if each is not None).rstrip():
            item = _ITEM.match(written) if is_item else None
            is_spaced = any(not (each or "").strip() for each in lines[end - 1 : end + 1])
            block_lines = [*written.split("\n"), ""] if is_spaced else written.split("\n")
            sections[-1].blocks.append(Block(start + 1, item[2] if item else "", block_lines))
    return sections
