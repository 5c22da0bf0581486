"""A decision record, in Nygard's or MADR's form, as one note."""

import re

from daybook.markdown import outline
from daybook.markdown.front_matter import Fields
from daybook.markdown.note_files import Draft
from daybook.markdown.outline import Section

_DECISION = re.compile(r"(?i)[\d. ]*(the )?decision( outcome)?:?")
_STATUS_LINE = re.compile(r"(?im)^[-*| ]*status[:*| ]+(.*)")
# A date or a sign may stand before the word.
_STATUS = re.compile(
    r"(?im)^[\W\d]*(accepted|approved|super[sc]eded|deprecated|rejected|withdrawn|obsolete"
    r"|proposed|draft|on hold|deferred|postponed|suspended|reverted|reversed|declined|abandoned)\b"
)
_IN_FORCE = re.compile(
    r"(?i)(accepted|approved|adopted|agreed|decided|active|implemented|final|done|complete|amend"
    r"|supersedes|akzeptiert|angenommen|accept|acept|aceit)"
)
_FIRST_WORDS = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){0,2}")


def is_one(fields: Fields, sections: list[Section]) -> bool:
    has_context = any(section.heading.lower().startswith("context") for section in sections)
    decisions = [section for section in sections if _DECISION.fullmatch(section.heading)]
    return len(decisions) == 1 and (has_context or bool(_status_text(fields, sections)))


def note_of(fields: Fields, sections: list[Section], name: str) -> tuple[int, Draft]:
    """Return its line too. The decision comes first, since a brief shows only a note's start."""
    top = next((each for each in sections if list(each.headings) == [1]), None)
    title = str(fields.get("title") or (top.heading if top else "")).strip("* ") or name
    title = re.sub(r"(?i)^(adr[- ]?)?[0-9]+[.:)]?\s+(- )?(?=\w)", "", title)
    decision = next((each for each in sections if _DECISION.fullmatch(each.heading)), None)
    parts = [outline.text_of(decision.blocks)] if decision else []
    for section in sections:
        if section.blocks and section is not decision:
            label = f"{section.heading}: " if section.heading and section is not top else ""
            parts.append(label + outline.text_of(section.blocks))
    note = {"kind": "decision", "key": "", "title": title, "body": "\n\n".join(parts).strip()}
    stated = _status_text(fields, sections)
    # The last of several counts. One that we do not know is quoted, and not taken for a yes.
    status = (_STATUS.findall(stated)[-1:] or _FIRST_WORDS.findall(stated)[:1] or [""])[0]
    if status and not _IN_FORCE.match(status):
        # It stays searchable, but no brief gives it as what holds.
        note |= {"kind": "fact", "title": f"{status.capitalize()} decision: {title}"}
    return (top or decision or sections[0]).line, note


def _status_text(fields: Fields, sections: list[Section]) -> str:
    if fields.get("status"):
        return str(fields["status"])
    for section in sections:
        text = outline.text_of(section.blocks)
        if section.heading.lower().startswith("status"):
            return f"{section.heading[len('status') :]}\n{text}"
        if stated := _STATUS_LINE.search(text):
            return stated[1]
    return ""
