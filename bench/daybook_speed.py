"""Daybook's hooks against a bare Python start, and its search against plain FTS5."""

import json
import random
import sys
from collections.abc import Callable
from functools import partial
from timeit import timeit

from daybooks import Daybook, PlainIndex, generated, installed, sentence
from measure import paired, report

CHANCE = random.Random(0)


def timed(work: Callable[[], object]) -> Callable[[], float]:
    return partial(timeit, work, number=1)


def hook(daybook: Daybook, name: str) -> None:
    """By the line that a host runs."""
    event = {
        "hook_event_name": name,
        "session_id": "s",
        "prompt": sentence(CHANCE, 20),
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "tool_response": f"{sentence(CHANCE, 300)}\nerror: {sentence(CHANCE, 7)}",
    }
    line = ["/bin/sh", "-c", 'test ! -x "$0" || exec "$0" hook', str(daybook.app / "hook")]
    daybook.run(*line, input_=json.dumps(event).encode())


def hooks(daybook: Daybook) -> None:
    python = f"{sys.base_prefix}/bin/python3"
    for name in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        contenders = {
            "ours": timed(partial(hook, daybook, name)),
            "bare Python": timed(partial(daybook.run, python, "-c", "")),
        }
        report(f"{name}, 10,000 notes", paired(60, contenders), "bare Python")
    assert daybook.json("doctor")["failures"] == []


def search(daybook: Daybook, plain: PlainIndex, count: int) -> None:
    # Without the commonest words, which Daybook drops and the peer would have to score.
    questions = [" ".join(w for w in sentence(CHANCE, 14).split() if len(w) > 4) for _ in range(20)]
    contenders = {
        "ours": timed(lambda: [daybook.call("memory_search", query=each) for each in questions]),
        "plain FTS5": timed(lambda: [plain.keys(each, 8) for each in questions]),
    }
    report(f"20 searches, {count:,} notes", paired(10, contenders), "plain FTS5")


def main() -> None:
    with installed() as daybook:
        plain = PlainIndex(daybook.home / "plain.db")
        for numbers in (range(10_000), range(10_000, 100_000)):
            print(f"writing: {timeit(lambda: daybook.write(generated(numbers)), number=1):.0f} s")  # noqa: B023
            plain.write(generated(numbers))
            search(daybook, plain, numbers.stop)
            if not numbers.start:
                hooks(daybook)
        print(f"verify: {timeit(lambda: daybook.json('verify'), number=1):.1f} s")
        print(f"the broker's peak: {daybook.broker_peak_mib():.0f} MiB")


if __name__ == "__main__":
    main()
