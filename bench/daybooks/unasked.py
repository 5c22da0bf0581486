"""What Daybook says unasked, and what that costs. Arguments go to `strongroom install`.

The weights were tuned on the requests in each project's file, and on requests.txt and everyday.txt.
Those in held-out.txt and the cues were written apart from each other, from the notes alone. With
CUES=none no note gets its cues. With CUES=half every other does, and only the rest are asked for.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from daybooks import Daybook, Note, installed

SETS = Path(__file__).with_name("sets")
PROJECTS = ("shop", "sync", "forecast")
CUES = os.environ.get("CUES", "all")
_SESSIONS = count()


def lines_of(name: str) -> list[str]:
    lines = (SETS / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def project(name: str) -> tuple[list[Note], list[tuple[str, str]]]:
    """Return a project's notes, and its requests, each with the key that it should recall."""
    notes: list[Note] = []
    requests = []
    for line in lines_of(name):
        if line.startswith("> "):
            requests.append((line[2:], notes[-1]["key"]))
        else:
            fields = ("kind", "key", "title", "body", "outcome")
            notes.append(dict(zip(fields, line.split(" | "), strict=False)))
    rows = (line.split(" | ") for line in lines_of("cues"))
    cues = {key: text.split(", ") for owner, key, text in rows if owner == name}
    for note in {"all": notes, "half": notes[1::2], "none": []}[CUES]:
        note["cues"] = cues[note["key"]]
    return notes, requests


def requests_in(file: str, name: str) -> list[tuple[str, str]]:
    rows = [line.split(" | ") for line in lines_of(file)]
    return [(request, key) for owner, key, request in rows if owner in (name, "any")]


def context(daybook: Daybook, name: str, prompt: str = "") -> str:
    """Return what a hook adds to a new conversation."""
    event = {"hook_event_name": name, "session_id": str(next(_SESSIONS)), "prompt": prompt}
    output = daybook.run(daybook.command, "hook", input_=json.dumps(event).encode())
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"]) if output else ""


def outcomes(daybook: Daybook, name: str) -> Iterator[tuple[str, str, bool]]:
    """Ask a project's own requests, and all the everyday prompts."""
    notes, own = project(name)
    passed_over = {note["key"] for note in notes if "cues" in note and CUES == "half"}
    everyday = [(prompt, "-") for prompt in lines_of("everyday")]
    tuned_on = own + everyday + requests_in("requests", name)
    for part, requests in (("tuned on", tuned_on), ("held out", requests_in("held-out", name))):
        for request, key in (each for each in requests if each[1] not in passed_over):
            recalled = context(daybook, "UserPromptSubmit", request)
            if key == "-":
                yield "everyday prompts that recall", part, bool(recalled)
            else:
                yield "the right note", part, f" {key}: " in recalled


def own_share(brief: str, notes: list[Note]) -> float:
    """Count titles and bodies, and neither keys nor punctuation, against all that the hook adds."""
    texts = [note.get(name, "") for note in notes for name in ("title", "body", "outcome")]
    return sum(len(text) for text in texts if text in brief) / len(brief)


def tokens(text: str) -> int:
    """Estimate as the hosts' makers advise, at four characters each."""
    return round(len(text) / 4)


def costs(daybook: Daybook, notes: list[Note]) -> None:
    names = ("name", "description", "inputSchema")
    tools = [{name: tool[name] for name in names} for tool in daybook.ask("tools/list")["tools"]]
    print(f"the tools: {tokens(json.dumps(tools, separators=(',', ':')))} tokens")
    arguments = {"notes": [note | {"key": f"again/{at}"} for at, note in enumerate(notes[:6])]}
    receipt = daybook.ask("tools/call", name="memory_note", arguments=arguments)
    as_json = json.dumps(receipt["structuredContent"], separators=(",", ":"))
    text = receipt["content"][0]["text"]
    print(f"a receipt for six notes: {tokens(text)} tokens as text, {tokens(as_json)} as JSON")


def main() -> None:
    hits: Counter[tuple[str, str]] = Counter()
    asked: Counter[tuple[str, str]] = Counter()
    for name in PROJECTS:
        notes, _requests = project(name)
        with installed(*sys.argv[1:]) as daybook:
            daybook.write(notes)
            daybook.wait_for_index()
            for measure, part, is_hit in outcomes(daybook, name):
                asked[measure, part] += 1
                hits[measure, part] += is_hit
            brief = context(daybook, "SessionStart")
            shown = len(re.findall("^- ", brief, re.MULTILINE))
            share = own_share(brief, notes)
            print(f"{name}'s brief: {len(brief)} characters, {shown} notes, {share:.0%} own text")
            costs(daybook, project(PROJECTS[PROJECTS.index(name) - 1])[0])
    for (measure, part), total in asked.items():
        print(f"{measure}, {part}: {hits[measure, part] / total:.1%} of {total}")


if __name__ == "__main__":
    main()
