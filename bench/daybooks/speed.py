"""Daybook's hooks against a bare Python start, and its searches against their plain parts."""

import json
import os
import random
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from timeit import timeit

from measure import BIN, hyperfine, paired, report

from daybooks import Daybook, PlainIndex, generated, installed, sentence

CHANCE = random.Random(0)
PYTHON = f"{sys.base_prefix}/bin/python3"


def timed(work: Callable[[], object]) -> Callable[[], float]:
    return partial(timeit, work, number=1)


def hook(daybook: Daybook, name: str) -> float:
    """Time a hook by the same command line as a host runs it."""
    event = {
        "hook_event_name": name,
        "session_id": str(CHANCE.random()),
        "cwd": str(daybook.home),
        "prompt": sentence(CHANCE, 20),
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "tool_response": f"{sentence(CHANCE, 300)}\nerror: {sentence(CHANCE, 7)}",
    }
    (stdin := daybook.home / "event.json").write_text(json.dumps(event))
    line = ["/bin/sh", "-c", 'test ! -x "$0" || exec "$0" hook', str(daybook.app / "hook")]
    return hyperfine(line, daybook.environment, 1, stdin)


def bare_python(daybook: Daybook) -> float:
    return hyperfine([PYTHON, "-c", ""], daybook.environment, 1)


def hooks(daybook: Daybook) -> None:
    for name in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        contenders = {
            "ours": partial(hook, daybook, name),
            "bare Python": partial(bare_python, daybook),
        }
        report(f"{name}, 10,000 notes", paired(60, contenders), "bare Python", 2.5)
    assert daybook.json("doctor")["failures"] == []


def git_hooks(daybook: Daybook) -> None:
    """Time what Daybook adds to a Git hook, beyond a bridge that only asks Git."""
    git = ["git", "-c", "user.name=B", "-c", "user.email=b@example.test"]
    daybook.run(*git, "init")
    daybook.run(*git, "commit", "--allow-empty", "-m", "first")
    daybook.json("hooks-install", "--enforce-checkpoints")
    note = daybook.json("note", "--key", "bench", "--title", "Bound")["receipts"][0]["id"]
    daybook.json("checkpoint", "--prepare-commit", note)
    bridge = daybook.home / ".git/daybook-bridge"
    script = bridge.read_text()

    def run(name: str, text: str) -> float:
        bridge.write_text(text)
        return timeit(partial(daybook.run, f".git/hooks/{name}"), number=1)

    def added(name: str) -> float:
        return run(name, script) - run(name, script.replace('exec "$hook"', "exit 0"))

    for name in ("pre-commit", "post-commit"):
        bare = timed(partial(daybook.run, PYTHON, "-c", ""))
        report(
            name, paired(40, {"ours": partial(added, name), "bare Python": bare}), "bare Python", 5
        )


def some_questions() -> list[str]:
    """Leave out the commonest words, which Daybook drops and the peer would have to score."""
    return [" ".join(w for w in sentence(CHANCE, 14).split() if len(w) > 4) for _ in range(20)]


def fused_search(daybook: Daybook) -> None:
    """The notes' vectors are random, since making 100,000 real ones takes a quarter of an hour."""
    daybook.run(BIN / "strongroom", "update", "daybook", "--with", "embedding=minilm")
    daybook.json("doctor")
    daybook.json("stop")
    libraries, model = sorted(daybook.app.glob("components/*/files"))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in Daybook
    sys.path.insert(0, str(libraries))
    sys.dont_write_bytecode = True  # Bytecode would make the component count as changed.
    import numpy as np

    from daybook.meaning.models import Embedder
    from daybook.store.indexes.index import row_number

    with closing(sqlite3.connect(daybook.app / "store/data/daybook.db")) as database, database:
        # The last vector tells Daybook how far its index goes.
        query = "SELECT seq, project FROM entries WHERE type = 'note' ORDER BY seq"
        notes = database.execute(query).fetchall()
        matrix = np.random.default_rng(0).standard_normal((len(notes), 384), np.float32) / 384**0.5
        vectors = (row.astype("<f2").tobytes() for row in matrix)
        database.execute("DELETE FROM vectors")
        rows = zip((row_number(*note) for note in notes), vectors, strict=True)
        database.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
    daybook.wait_for_index()
    embedder = Embedder(model)
    questions = some_questions()
    peer = "embedding and a matrix product"
    contenders = {
        "ours": timed(lambda: [daybook.call("memory_search", query=each) for each in questions]),
        peer: timed(lambda: [matrix @ embedder.embed_question(each) for each in questions]),
    }
    report("20 fused searches, 100,000 notes", paired(10, contenders), peer, 3)
    print(f"the peak of the broker and the model: {daybook.broker_peak_mib():.0f} MiB")


def search(daybook: Daybook, plain: PlainIndex, count: int) -> None:
    questions = some_questions()
    contenders = {
        "ours": timed(lambda: [daybook.call("memory_search", query=each) for each in questions]),
        "plain FTS5": timed(lambda: [plain.keys(each, 8) for each in questions]),
    }
    target = 2 if count == 100_000 else None
    report(f"20 searches, {count:,} notes", paired(10, contenders), "plain FTS5", target)


def main() -> None:
    with installed() as daybook:
        plain = PlainIndex(daybook.home / "plain.db")
        for numbers in (range(10_000), range(10_000, 100_000)):
            seconds = timeit(partial(daybook.write, generated(numbers)), number=1)
            print(f"writing: {seconds:.0f} s")
            plain.write(generated(numbers))
            search(daybook, plain, numbers.stop)
            if numbers.stop == 10_000:
                hooks(daybook)
        print(f"verify: {timeit(lambda: daybook.json('verify'), number=1):.1f} s")
        print(f"the broker's peak: {daybook.broker_peak_mib():.0f} MiB")
        fused_search(daybook)
        git_hooks(daybook)


if __name__ == "__main__":
    main()
