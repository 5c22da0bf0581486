"""Recall@5 of Daybook and of plain FTS5. Arguments go to `strongroom install`, as `--with` does."""

import random
import sys
from pathlib import Path

from daybooks import Note, PlainIndex, docstrings, installed

Questions = dict[str, list[tuple[str, str]]]  # each with the key of its answer


def as_note(number: int, title: str, body: str) -> Note:
    return {"kind": "fact", "key": f"n{number}", "title": title, "body": body}


def coding_memories() -> tuple[list[Note], Questions]:
    """Among a thousand docstrings, so that five hits are few."""
    _heading, *records = Path(__file__).with_name("memories.txt").read_text().split("\n\n")
    rows = [record.splitlines() for record in records]
    texts = [row[0].split(" | ") for row in rows] + [list(each) for each in docstrings()[:1000]]
    questions = {
        name: [(row[column], f"n{at}") for at, row in enumerate(rows)]
        for column, name in enumerate(("plain questions", "paraphrases", "exact text"), 1)
    }
    return [as_note(at, *text) for at, text in enumerate(texts)], questions


def prose(name: str, together: int) -> tuple[list[Note], Questions]:
    """A docstring's first paragraph asks for the rest of it, which needs no labels."""
    pairs = docstrings()
    notes = [
        as_note(at, "Untitled", "\n\n".join(rest for _first, rest in pairs[at : at + together]))
        for at in range(0, len(pairs), together)
    ]
    asked = random.Random(0).sample(range(len(pairs)), 600)
    return notes, {name: [(pairs[at][0], f"n{at - at % together}") for at in asked]}


def main() -> None:
    for notes, sets in (coding_memories(), prose("prose", 1), prose("long notes", 20)):
        with installed(*sys.argv[1:]) as daybook:
            peers = {name: PlainIndex(tokenizer=name) for name in ("unicode61", "porter")}
            daybook.write(notes)
            daybook.wait_for_index()
            for index in peers.values():
                index.write(notes)
            for name, questions in sets.items():
                found = dict.fromkeys(("Daybook", *peers), 0)
                for question, key in questions:
                    hits = daybook.call("memory_search", query=question, limit=5)["hits"]
                    found["Daybook"] += key in [hit["key"] for hit in hits]
                    for peer, index in peers.items():
                        found[peer] += key in index.keys(question, 5)
                shares = ", ".join(f"{who} {n / len(questions):.1%}" for who, n in found.items())
                print(f"{name} ({len(questions)}, in {len(notes)} notes): {shares}", flush=True)


if __name__ == "__main__":
    main()
