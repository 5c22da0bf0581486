"""Which entries go into a page, in the form that its script reads."""

from collections import Counter
from typing import NamedTuple

from daybook.clients.commands import outgoing
from daybook.clients.commands.command import Result
from daybook.markdown import display

_PROSE = ("body", "fix", "outcome")


class Content(NamedTuple):
    entries: list[Result]
    private: Counter[str]  # what it holds, by outgoing.PRIVATE
    left_out: Counter[str]  # likewise, and `history`


def choose(notes: list[Result], cited: list[Result], *, private: bool, history: bool) -> Content:
    everything = notes + cited
    if private:
        marked = [each | {"private": outgoing.kind_of_private(each)} for each in everything]
        return Content(
            list(map(_for_display, marked)), outgoing.count_private(everything), Counter()
        )
    left_out = outgoing.count_private(everything)
    open_notes = [each for each in notes if not outgoing.kind_of_private(each)]
    kept = [each for each in open_notes if history or each["state"] != "superseded"]
    left_out["history"] = len(open_notes) - len(kept)
    evidence = {id_ for note in kept for id_ in note.get("cites", [])}
    kept += [
        each for each in cited if each["id"] in evidence and not outgoing.kind_of_private(each)
    ]
    gone = {each["id"] for each in everything} - {each["id"] for each in kept}
    # A note stays about another when that one is revised.
    current = {each["id"].partition(".")[0]: each["id"] for each in kept}
    shown = []
    for entry in kept:
        about = [
            current.get(each.partition(".")[0], each) if each in gone else each
            for each in entry.get("about", [])
        ]
        copy = outgoing.without_traces(entry | {"about": about}, gone)
        copy["source"] = _public_source(entry["source"])
        shown.append(_for_display(copy))
    return Content(shown, Counter(), left_out)


def notice(private: dict[str, int], left_out: dict[str, int]) -> str:
    """Return what both the command and the page say about what is private."""
    if held := outgoing.as_phrases(private):
        return f"Private in this page: {held}. To share it, write it again without --private."
    omitted = outgoing.as_phrases(left_out)
    holds = "This page holds no user-scope notes, private files' notes, prompts or commands."
    return f"{holds} Left out: {omitted}." if omitted else holds


def _public_source(source: Result) -> Result:
    hidden = ["conversation", "agent"]
    if source.get("file", "").startswith(("/", "~")) or ":" in source.get("file", ""):
        hidden += ["file", "line"]
    return {name: value for name, value in source.items() if name not in hidden}


def _for_display(entry: Result) -> Result:
    trees = {name: tree for name in _PROSE if (tree := display.tree_of(entry.get(name, "")))}
    return entry | {"markdown": trees} if trees else entry
