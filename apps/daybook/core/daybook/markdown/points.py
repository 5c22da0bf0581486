"""Split a document into notes: one for each point or section, or one for a decision record."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from daybook import scopes
from daybook.markdown import decision_records, front_matter, outline
from daybook.markdown.front_matter import Fields
from daybook.markdown.note_files import Draft
from daybook.markdown.outline import Block, Section

RECORDS_FOLDER = r"(docs?/)?(architecture/)?(adrs?|decisions|decision-records)/"
_LONGEST_TITLE = 200
_KEY_WORDS = 5
_LONGEST_SLUG = 48
_FEWEST_WORDS_OF_A_POINT = 3  # on average. Shorter items are a list of things, such as a stack.
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?](?=\s+[A-Z`*])|。")
_LINK_ALONE = re.compile(r"\[[^\]]*\]\([^):]*\.md\)( [—–-] .*)?|@\S+")
# Hosts open the instruction files that they generate with this sentence.
_GENERATED_OPENING = re.compile(
    r"This file provides guidance to [^\n]{1,60} when working with code in this repository\."
)
_TASK = re.compile(r"\[([ xX])\]\s+")
# Below such a heading, a point may mean the opposite of what it says alone. A heading in a script
# that we cannot judge counts as one.
_NEGATIVE = re.compile(
    r"(?i)\b(don.?ts?|not|no|never|avoid\w*|ask|approval|forbidden|prohibited|banned|disallowed"
    r"|anti-?patterns?|mistakes|pitfalls|bad|wrong|deprecated|out of scope|non-goals"
    r"|nicht|nie|verboten|pas|jamais|interdit\w*|nunca|evitar|prohibido|não)\b"
    r"|[❌🚫⛔]|[^\W\x00-\u024f]"
)
_RULES = re.compile(r"(?i)\b(rules|guidelines|principles|conventions|constraints|standards)\b")
_KINDS = (
    (
        "constraint",
        re.compile(r"(?i)\b(must|never|always|don.?ts?|do not|required?|forbidden|shall|only)\b"),
    ),
    ("decision", re.compile(r"(?i)\b(decided|decisions?|we chose|we use)\b")),
    (
        "preference",
        re.compile(r"(?i)\b(prefer\w*|avoid|should|favou?r|style|conventions?)\b|^use\b"),
    ),
)
_KIND_OF_MEMORY = {
    "user": "preference",
    "feedback": "preference",
    "project": "fact",
    "reference": "fact",
}
_FILLERS = ("a", "an", "the", "to", "of", "is", "are", "in", "for", "and", "be")


class Point(NamedTuple):
    line: int
    note: Draft  # As memory_note takes it. Its key is below the document's own.


def of_file(text: str, path: str) -> list[Point]:
    """Split a document into points. If it has no heading, the file's name is used."""
    name, is_among_records = os.path.basename(path), re.match(RECORDS_FOLDER, path)
    fields, text = front_matter.split(text)
    sections = outline.sections_of(text)
    has_text = any(section.blocks for section in sections)
    if has_text and (is_among_records or decision_records.is_one(fields, sections)):
        line, note = decision_records.note_of(fields, sections, name)
        return [Point(line, _titled(note, _plain(note["title"])))]
    if "name" in fields and "description" in fields and (kind := _kind_of_memory(fields)):
        body = text.strip()
        line = len(text) - len(text.lstrip("\n")) + 1
        note = {"kind": kind, "key": "", "body": body}
        return [Point(line, _titled(note, str(fields["description"])))]
    # A lone top heading is the document's title, and says nothing in a key.
    has_title = sum(list(section.headings) == [1] for section in sections) == 1
    description = str(fields.get("description") or "")
    found = [
        point for section in sections for point in _of_section(section, description, has_title)
    ]
    patterns = scopes.in_file("", _patterns_of(fields, name))
    is_named = patterns and patterns != [scopes.ON_REQUEST]
    lead = f"For `{', '.join(patterns)}`: " if is_named else ""
    return [
        Point(line, _titled(note, f"{lead}{note['title'] or name}") | {"applies_to": patterns})
        for line, note in found
    ]


def _patterns_of(fields: Fields, name: str) -> list[str]:
    """Return the paths that a rule file is limited to, or that it applies only on request."""
    always = str(fields.get("alwaysapply")).lower()
    named = fields.get("paths") or fields.get("globs") or fields.get("applyto") or []
    if always == "true":
        return []
    if not named and always == "false" and name.lower().endswith(".mdc"):
        return [scopes.ON_REQUEST]
    return (
        scopes.split(re.sub(r"^\[(.*)\]$", r"\1", named))
        if isinstance(named, str)
        else list(filter(None, named))
    )


def _titled(note: Draft, title: str) -> Draft:
    """Give a note its title. If that must be cut, the body starts with all of it."""
    if len(title) <= _LONGEST_TITLE:
        return note | {"title": title}
    body = f"{title}\n{note['body']}".strip()
    return note | {"title": f"{title[: _LONGEST_TITLE - 1]}…", "body": body}


def slug(text: str, most_words: int = _KEY_WORDS) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"\]\([^)]*\)|['’]", "", text).lower())
    telling = [word for word in words if word not in _FILLERS] or words
    joined = "-".join(telling[:most_words])
    if len(joined) <= _LONGEST_SLUG:
        return joined
    return joined[: _LONGEST_SLUG + 1].rpartition("-")[0] or joined[:_LONGEST_SLUG]


def _of_section(section: Section, description: str, has_title: bool) -> Iterator[Point]:
    headings = [text for level, text in section.headings.items() if level > 1 or not has_title]
    topic = "/".join(filter(None, map(slug, headings[-2:])))
    blocks = [block for block in section.blocks if not _says_nothing(block)]
    context = next(filter(_NEGATIVE.search, reversed(headings)), "")
    if not _is_list_of_points(blocks, section.heading):
        if blocks:
            yield _prose(section, blocks, topic, description, context)
        return
    prose: list[Block] = []
    lead = context
    for position, block in enumerate(blocks):
        is_before_a_list = any(each.marker for each in blocks[position + 1 : position + 2])
        if block.marker:
            yield _point(block, topic, lead, section.heading)
        elif is_before_a_list and _is_a_lead(block.text):
            lead = ": ".join(filter(None, [context, _plain(block.text).rstrip(".:")]))
        else:
            prose.append(block)
            lead = context
    if prose:
        yield _prose(section, prose, topic, description, context)


def _is_a_lead(text: str) -> bool:
    """Say whether a paragraph before a list is the start of each of its points."""
    if len(text) >= _LONGEST_TITLE // 2 or text.startswith(("`", "~", "|")):
        return False
    is_a_label = text.rstrip("*_").endswith(":") or re.fullmatch(r"\W*\*\*[^*]+\*\*", text)
    points_below = _NEGATIVE.search(text) and re.search(r"(?i)these|following|below", text)
    return bool(is_a_label or points_below)


def _says_nothing(block: Block) -> bool:
    """Return True for a line of an index of other files, or for a generated file's opening."""
    return bool(_LINK_ALONE.fullmatch(block.text) or _GENERATED_OPENING.fullmatch(block.text))


def _is_list_of_points(blocks: list[Block], heading: str) -> bool:
    """Return True if each item stands alone. Numbered items are mostly steps, and do not."""
    items = [block for block in blocks if block.marker]
    if not items:
        return False
    if all(_TASK.match(item.text) for item in items):
        return True
    is_numbered = any(item.marker[0].isdigit() for item in items)
    are_mostly_rules = 2 * sum(_kind_of(item.text) == "constraint" for item in items) > len(items)
    if is_numbered and not are_mostly_rules and not _RULES.search(heading):
        return False
    words = sum(
        max(len(item.text.split()), len(item.text) // 6 if not item.text.isascii() else 0)
        for item in items
    )
    return words >= _FEWEST_WORDS_OF_A_POINT * len(items)


def _prose(
    section: Section, blocks: list[Block], topic: str, description: str, context: str
) -> Point:
    body = outline.text_of(blocks)
    title = _plain(section.heading) or description or _first_sentence(blocks[0].text)[0]
    if context and context != section.heading:
        title = f"{_plain(context)}: {title}"
    note = {
        "kind": _kind_of(f"{section.heading}\n{body}"),
        "key": topic or "about",
        "title": title,
        "body": body,
    }
    return Point(section.line if section.headings else blocks[0].line, note)


def _point(item: Block, topic: str, lead: str, heading: str) -> Point:
    text = item.text
    task = _TASK.match(text)
    text = text[task.end() :] if task else text
    title, body = _first_sentence(text)
    key = "/".join(filter(None, [topic, slug(title) or "point"]))
    title = f"{_plain(lead).rstrip(':')}: {title}" if lead else title
    if task:
        kind = "open_loop" if task[1] == " " else "milestone"
    else:
        kind = _kind_of(f"{title} {body.partition(chr(10))[0]}", _kind_of(heading))
    return Point(item.line, {"kind": kind, "key": key, "title": title or heading, "body": body})


def _first_sentence(text: str) -> tuple[str, str]:
    """Return it without its emphasis, and then all the rest."""
    first, *rest = re.split(r"\n(?=\s*(?:\n|[-*+]\s|\d+[.)]\s|```|~~~))", text, maxsplit=1)
    paragraph = " ".join(first.split())
    end = _SENTENCE_END.search(paragraph, 20)
    at = end.end() if end else len(paragraph)
    return _plain(paragraph[:at]), "\n".join([paragraph[at:].strip(), *rest]).strip()


def _kind_of(text: str, otherwise: str = "fact") -> str:
    return next((kind for kind, pattern in _KINDS if pattern.search(text)), otherwise)


def _kind_of_memory(fields: Fields) -> str | None:
    """Return the kind of note for a memory file of Claude Code, from its `type` field."""
    written = re.search(r"type: (\w+)", str(fields.get("metadata", "")))
    return _KIND_OF_MEMORY.get(written[1] if written else str(fields.get("type")))


def _plain(text: str) -> str:
    """Take emphasis off, but leave code as it is."""
    return " ".join(re.sub(r"(`[^`]*`)|\*\*", lambda found: found[1] or "", text).split())
