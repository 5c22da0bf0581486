"""Nothing that a released Daybook offered may go: scripts, agents and Git hooks rely on it.

`frozen/daybook-interface.json` is what `interface_of` saw in each release. Additions are allowed.
"""

import json
import re

from support.agents.daybook import ERROR, FIX, SAME_ERROR, event, git, note, repository
from support.machine import ROOT, posix

FROZEN = ROOT / "tests/frozen/daybook-interface.json"
# CHANGELOG.md tells of these.
DROPPED = {
    f"result of memory_note: {name}"
    for name in (
        "notice",
        *(f"receipts.{name}" for name in ("masked", "note", "revision", "state", "title")),
        *(f"receipts.similar.{name}" for name in ("id", "kind", "state", "title", "trust")),
    )
} | {"flags of graph: --out"}
HOST_TOOL = "mcp__plugin_daybook_daybook__memory_search"


def key_paths(value, prefix=""):
    """Yield the dotted path of every key in a JSON value, such as `hits.source.time`."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield prefix + name
            yield from key_paths(each, f"{prefix}{name}.")
    elif isinstance(value, list):
        for each in value:
            yield from key_paths(each, prefix)


def schema_paths(schema, prefix=""):
    """Yield the dotted path of every argument in a JSON Schema, and each of its choices."""
    schema = schema.get("items", schema)
    for choice in schema.get("enum", []):
        yield f"{prefix.rstrip('.')}={choice}"
    for name, each in schema.get("properties", {}).items():
        yield prefix + name
        yield from schema_paths(each, f"{prefix}{name}.")


class Observer:
    """Uses the installed Daybook, and collects the names that it sees under headings."""

    def __init__(self, daybook):
        self.daybook = daybook
        self.seen = {}

    def add(self, heading, names):
        self.seen[heading] = sorted({*self.seen.get(heading, []), *names})

    def command(self, name, *arguments, **options):
        result = self.daybook.json(name, *arguments, **options)
        self.add(f"result of {name}", key_paths(result))
        return result

    def command_at_terminal(self, name, *arguments):
        self.add(f"result of {name}", key_paths(self.daybook.at_terminal(name, *arguments)))

    def hook(self, name, **fields):
        output = self.daybook.hook(event(name, self.daybook.folder, **fields))
        self.add(f"output of the hook {name}", key_paths(json.loads(output or "{}")))


def observe_help(observer):
    overview = observer.daybook.run("--help").stdout
    commands = re.findall(r"^    ([a-z][\w-]*)", overview, re.MULTILINE)
    observer.add("commands", commands)
    observer.add("flags", re.findall(r"^  (?:-h, )?(--[\w-]+)", overview, re.MULTILINE))
    for name in commands:
        text = observer.daybook.run(name, "--help").stdout
        entries = " ".join(re.findall(r"^  (\S.*?)(?:  |$)", text, re.MULTILINE))
        observer.add(f"flags of {name}", re.findall(r"--[\w-]+", entries))
        for choices in re.findall(r"\{(.+?)\}", entries):
            observer.add(f"choices of {name}", choices.split(","))


def observe_hooks(observer):
    shell = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    edit = {"tool_name": "Write", "tool_input": {"file_path": "a.c"}}
    observer.hook("SessionStart")
    observer.hook("UserPromptSubmit", session="other", prompt="missing headers")
    observer.hook("UserPromptSubmit", prompt="go")
    observer.hook("PreToolUse", tool_name=HOST_TOOL, tool_input={"query": "a"})
    observer.hook("PreToolUse", **edit)
    observer.hook("PostToolUse", **edit)
    observer.hook("PostToolUse", **shell, tool_response=SAME_ERROR)
    observer.hook("SubagentStart", agent_id="a")
    observer.hook("PostToolUseFailure", agent_id="a", **shell, error=f"Exit code 2\n{ERROR}")
    for _ in range(3):
        observer.hook("Stop")


def observe_tools(observer):
    server = observer.daybook.server()

    def call(tool, **arguments):
        result = server.call(tool, _meta={"sessionId": "s"}, **arguments)["structuredContent"]
        observer.add(f"result of {tool}", key_paths(result))
        return result

    for tool in server.ask("tools/list")["tools"]:
        observer.add("tools", [tool["name"]])
        observer.add(f"arguments of {tool['name']}", schema_paths(tool["inputSchema"]))
    first, *others = [each["id"] for each in call("memory_checkpoint")["obligations"]]
    old = call("memory_note", notes=[note("c/full", "Missing headers again")])["receipts"][0]["id"]
    texts = dict.fromkeys(("body", "symptom", "fix", "outcome", "work"), "Some words")
    full = note("c/full", paths=["a.c"], supersedes=[old], cites=others, **texts)
    new = call("memory_note", notes=[full])["receipts"][0]["id"]
    (observer.daybook.folder / "a.c").write_text("changed")
    call("memory_checkpoint", waive=[{"id": first, "reason": "Chatter"}], prepare_commit=[new])
    call("memory_brief", task="some words")
    call("memory_search", query="words")
    call("memory_read", ids=[old, new])
    server.close()
    return [old, new]


def observe_git(observer, id_):
    """Bridges that are already in users' repositories go on passing these arguments."""
    daybook, folder = observer.daybook, observer.daybook.folder
    observer.command("hooks-install", "--enforce-checkpoints")
    git(folder, "add", "a.c")
    head, tree = git(folder, "rev-parse", "HEAD"), git(folder, "write-tree")
    refusal = daybook.run("git-hook", "gate", head, tree)
    observer.command("checkpoint", "--prepare-commit", id_)
    if (refusal.returncode, daybook.run("git-hook", "gate", head, tree).returncode) == (1, 0):
        observer.add("Git hook arguments", ["git-hook gate PARENT TREE"])
    daybook.run("git-hook", "commit", head, f"{'1' * 40} {tree} {head}\nA subject")
    if [each["cites"] for each in daybook.json("log", "--kind", "commit")["entries"]]:
        observer.add("Git hook arguments", ["git-hook commit BEFORE 'SHA TREE PARENTS\\nSUBJECT'"])
    observer.command("hooks-status")
    observer.command("hooks-remove")


def observe_commands(observer, ids):
    command = observer.command
    command("note", "--key", "c/third", "--title", "Missing headers once more")
    command("note", "--key", "c/third", "--title", "Other content", code=6)
    command("search", "words")
    command("read", *ids)
    command("read", "nothing", code=2)
    command("brief", "some words")
    command("graph", "--history")
    command("graph", "--html", "page.html")
    command("export", "--observations")
    command("export", "--out", "notes.json")
    command("checkpoint")
    command("checkpoint", "--waive-all", "--reason", "Chatter")
    command("compact", "--why", ids[0])
    command("compact", "--dry-run")
    command("redact", input="a secret word\n")
    for name in ("log", "verify", "store-status", "migrate", "doctor", "projects", "self-test"):
        command(name)
    observer.add("settings", command("config")["settings"])
    observer.command_at_terminal("confirm", ids[1])
    observer.command_at_terminal("forget", ids[1])
    command("version")
    command("stop")


def interface_of(daybook, monkeypatch):
    monkeypatch.setenv("DAYBOOK_MODE", "enforce")  # It has the hooks say all that they can.
    folder = repository(daybook.folder)
    (folder / "a.c").write_text("first")
    git(folder, "commit", "--allow-empty", "--message", "First")
    daybook.write(FIX)
    observer = Observer(daybook)
    observe_help(observer)
    observe_hooks(observer)
    ids = observe_tools(observer)
    observe_git(observer, ids[1])
    observe_commands(observer, ids)
    return observer.seen


@posix("it has no pseudo-terminal files")
def test_nothing_of_the_released_interface_has_gone(daybook, monkeypatch):
    found = interface_of(daybook, monkeypatch)
    gone = [
        f"{heading}: {name}"
        for heading, names in json.loads(FROZEN.read_text()).items()
        for name in names
        if name not in found.get(heading, [])
    ]
    assert set(gone) == DROPPED
