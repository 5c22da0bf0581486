"""Each of Daybook's features through the command, the hooks and MCP, in a small and a large store.

The store looks used: notes cite observations, name files, and were revised and confirmed. A time
is CPU time, the client's and the broker's together, so it leaves out the wait for the disk.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count

from daybook.store.log import Log
from daybook.system import keys
from daybook.system.places import Places
from daybooks import Daybook, Note, generated, installed, sentence

_FILES = 200
_OBSERVATIONS_FOR_A_NOTE = 5
_CONVERSATION_LENGTH = 100
_CHANCE = random.Random(1)
_NUMBERS = count()
Work = dict[str, Callable[[], object]]


def _path(number: int) -> str:
    return f"src/module{number % _FILES}.py"


def _observe(daybook: Daybook, number: int) -> list[str]:
    """Append observations straight to the log, since a hook for each would take too long."""
    project = daybook.json("doctor")["project"]
    daybook.json("stop")
    for name, path in (("DATA", "store/data"), ("CUSTODY", "store/custody"), ("TRANSIENT", "")):
        os.environ[f"STRONGROOM_{name}_DIR"] = str(daybook.app / path)
    os.environ["STRONGROOM_STORE_LOCK"] = ""
    places = Places()
    log = Log(places, keys.read(places.key))
    with closing(log.database):
        with log.transaction():
            for at in range(number):
                kind = ("prompt", "edit", "command", "command", "command")[at % 5]
                contents: dict[str, Note] = {
                    "prompt": {"text": sentence(_CHANCE, 25)},
                    "edit": {"paths": [_path(at)]},
                    "command": {"command": "make test", "output": sentence(_CHANCE, 80)},
                }
                content = contents[kind] | {"author": "agent"}
                session = f"s{at // _CONVERSATION_LENGTH}"
                log.append("observation", kind, project, content, session=session)
        log.publish_head()
        return [row[0] for row in log.rows("SELECT id FROM entries WHERE kind = 'command'")]


def fill(daybook: Daybook, number: int) -> None:
    (daybook.home / "src").mkdir()
    for at in range(_FILES):
        (daybook.home / _path(at)).write_text(sentence(_CHANCE, 1000))
    git = ["git", "-c", "user.name=B", "-c", "user.email=b@example.test"]
    for arguments in (["init"], ["add", "src"], ["commit", "-m", "first"]):
        daybook.run(*git, *arguments)
    daybook.json("note", "--key", "first", "--title", "The first note")
    evidence = _observe(daybook, _OBSERVATIONS_FOR_A_NOTE * number)
    notes = [
        note | {"paths": [_path(at)], "cites": [evidence[at]]} if at % 3 == 0 else note
        for at, note in enumerate(generated(range(number)))
    ]
    daybook.write(each | {"cues": sentence(_CHANCE, 6).split()} for each in notes)
    daybook.write(
        each | {"body": sentence(_CHANCE, 50), "supersedes": [each["key"]]} for each in notes[::5]
    )
    _command(daybook, "confirm", *(f"t{topic}/" for topic in range(5)))


def _command(daybook: Daybook, *arguments: str) -> None:
    """Run a command at a terminal. Each {} in an argument becomes a new number."""
    line = [str(daybook.command), *(each.format(next(_NUMBERS)) for each in arguments)]
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        subprocess.run(
            line,
            env=daybook.environment,
            cwd=daybook.home,
            stdin=terminal,
            check=True,
            capture_output=True,
        )


def _hook(daybook: Daybook, name: str, tool: str = "") -> None:
    output = f"{sentence(_CHANCE, 2000)}\nerror: {sentence(_CHANCE, 7)}"
    event = {
        "hook_event_name": name,
        "session_id": f"new {next(_NUMBERS)}" if name.endswith("Start") else "long",
        "cwd": str(daybook.home),
        "prompt": sentence(_CHANCE, 40),
        "tool_name": tool,
        "tool_input": {"command": "make"}
        if tool == "Bash"
        else {"file_path": _path(next(_NUMBERS))},
        "error" if name.endswith("Failure") else "tool_response": output,
    }
    daybook.run(daybook.app / "hook", "hook", input_=json.dumps(event).encode())


def _hooks(daybook: Daybook) -> Work:
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse Edit", "PostToolUse Edit"]
    events += ["PostToolUse Bash", "PostToolUseFailure Bash", "Stop", "SessionEnd"]
    return {f"hook {each}": partial(_hook, daybook, *each.split()) for each in events}


def _tools(daybook: Daybook) -> Work:
    call, words = daybook.call, partial(sentence, _CHANCE)
    new = generated(range(10**6, 10**7))
    return {
        "memory_brief": lambda: call("memory_brief", task=words(12)),
        "memory_search": lambda: call("memory_search", query=words(8)),
        "memory_search, blank": lambda: call("memory_search", query=""),
        "memory_search, filtered": lambda: call("memory_search", query=words(8), kinds=["goal"]),
        "memory_search, blank and filtered": lambda: call("memory_search", query="", work="X-1"),
        "memory_search, observations": lambda: call("memory_search", query="zq", observations=True),
        "memory_read": lambda: call("memory_read", ids=["t15/n15"]),
        "memory_read, a topic": lambda: call("memory_read", ids=["t7/"]),
        "memory_note": lambda: call("memory_note", notes=[next(new)]),
        "memory_checkpoint": lambda: call("memory_checkpoint"),
    }


def _commands(daybook: Daybook) -> Work:
    lines = (
        *("version", "doctor", "brief", "search file name", "read t15/n15", "log"),
        *("log --kind goal", "note --key k{} --title Title", "review --list", "graph"),
        *("graph --html page.html", "export", "export --format json --private", "verify"),
        *("projects", "checkpoint", "share --confirmed", "sync", "confirm t7/"),
        *("forget --matching zq --dry-run", "forget --project --dry-run", "compact --dry-run"),
    )
    work: Work = {line: partial(_command, daybook, *line.split()) for line in lines}
    keys_ = (f"t{number}/n{number}" for number in count(30))
    work["retire KEY"] = lambda: _command(daybook, "retire", next(keys_))
    work["forget KEY"] = lambda: _command(daybook, "forget", next(keys_))
    return work


def _cpu_seconds(processes: list[int]) -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    clocks = (~pid << 3 | 2 for pid in processes)  # as clock_getcpuclockid gives them on Linux
    return children.ru_utime + children.ru_stime + sum(map(time.clock_gettime, clocks))


def timings(notes: int) -> Iterator[tuple[str, float]]:
    with installed() as daybook:
        fill(daybook, notes)
        processes = [daybook.json("doctor")["broker_pid"], daybook.server.pid]
        for name, work in (_hooks(daybook) | _tools(daybook) | _commands(daybook)).items():
            taken = []
            for _ in range(3):
                before = _cpu_seconds(processes)
                work()
                taken.append(_cpu_seconds(processes) - before)
            yield name, statistics.median(taken)
        assert daybook.json("doctor")["failures"] == []


def main(large: int = 10_000) -> None:
    small = dict(timings(100))
    print(f"{'CPU time':36}{'100 notes':>12}{f'{large:,} notes':>15}")
    for name, seconds in timings(large):
        print(f"{name:36}{1000 * small[name]:9.0f} ms{1000 * seconds:12.0f} ms", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
