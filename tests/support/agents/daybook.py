"""Daybook in this process, for its rules, and installed, for everything between processes."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from itertools import count

import pytest

from daybook.broker.service import Service
from daybook.errors import DaybookError
from daybook.system.places import Places
from support.agents.mcp import Lines
from support.machine import EXE, ROOT, WINDOWS, missing, run

RECIPE = ROOT / "apps/daybook/strongroom.toml"
ERROR = "/srv/a/src/main.c:3:10: fatal error: zlib.h: No such file or directory"
SAME_ERROR = "cc -c util.c\n../lib/util.c:41:7: fatal error: zlib.h: No such file or directory\n"
MARKUP = "</script><img src=x onerror=\"document.title='pwned'\"><!-- $js ```\n# Heading"


def note(key="build/zlib", title="A title", kind="fact", **fields):
    return {"kind": kind, "key": key, "title": title, **fields}


FIX = note(kind="attempt", title="Missing headers", symptom=ERROR, fix="Install zlib1g-dev")


def git(folder, *arguments, code=0, **options):
    shutil.which("git") or missing("git")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    done = run("git", *identity, "-C", folder, *arguments, **options)
    assert (done.returncode == 0) == (code == 0), done
    return (done.stderr if code else done.stdout).strip()


def commit(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-qm", text)


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    return folder


@contextmanager
def fails(code, *texts):
    with pytest.raises(DaybookError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert all(text in caught.value.message for text in texts), caught.value


def event(name, folder, session="s", **fields):
    return json.dumps(
        {"hook_event_name": name, "session_id": session, "cwd": str(folder), **fields}
    )


class Memory:
    """The broker's service, without its socket."""

    def __init__(self, root):
        self.root, self.folder, self.variables = root, root / "project", {}
        with pytest.MonkeyPatch.context() as launcher:
            for name in ("data", "custody", "transient", "project"):
                (root / name).mkdir(parents=True, exist_ok=True)
                launcher.setenv(f"STRONGROOM_{name.upper()}_DIR", str(root / name))
            launcher.setenv("STRONGROOM_STORE_LOCK", str(root / "lock"))
            self.places = Places()
        self.service = Service(self.places, b"k" * 32)
        self._sessions = count()

    def reopen(self, key=b"k" * 32):
        self.service.close()
        self.service = Service(self.places, key)

    def _send(self, operation, text):
        answer = self.service.answer(operation, text.encode(), str(self.folder), self.variables)
        self.service.tidy()
        return json.loads(answer or "null")

    def ask(self, operation, by="agent", **arguments):
        return self._send(operation, json.dumps({"arguments": arguments, "author": by}))

    def confirmed(self, *values, **fields):
        return self.ask("confirm", ids=[self.note(*values, **fields)["id"]])["notes"][0]

    def brief(self, **fields):
        """That of a new conversation."""
        return self.context("SessionStart", session=f"new {next(self._sessions)}", **fields)

    def edit(self, name, **fields):
        arguments = {"file_path": str(self.folder / name)}
        return self.context("PreToolUse", tool_name="Edit", tool_input=arguments, **fields)

    def talks_to(self, host):
        self.variables = {"PLUGIN_ROOT" if host == "codex" else "CLAUDE_PLUGIN_ROOT": "here"}

    def write(self, *notes):
        return self.ask("memory_note", notes=list(notes))["receipts"][0]

    def note(self, *values, **fields):
        return self.write(note(*values, **fields))

    def search(self, query, **options):
        return self.ask("memory_search", query=query, **options)["hits"]

    def keys(self, query, **options):
        return [hit["key"] for hit in self.search(query, **options)]

    def read(self, id_):
        return self.ask("memory_read", ids=[id_])["entries"][0]

    def forget(self, *ids, with_evidence=False, **selection):
        return self.ask("forget", ids=ids, with_evidence=with_evidence, **selection)

    def put(self, name, text):
        """Write a file into the project."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def take_in(self, *names, dry_run=False):
        return self.ask(
            "import", paths=[str(self.folder / name) for name in names], dry_run=dry_run
        )

    def share(self, *ids, confirmed=False):
        return self.ask("share", ids=ids, confirmed=confirmed, dry_run=False)

    def titles(self, **options):
        """Those of all notes that stand, with their states where they are not plain candidates."""
        hits = self.search("", limit=100, **options)
        marks = {"confirmed": "!", "proposed": "?"}
        return sorted(
            each["title"] + marks.get(each["trust"], marks.get(each["state"], "")) for each in hits
        )

    def observations(self):
        return self.ask("page", after=0, types=["observation"])["entries"]

    def problems(self):
        return " ".join(self.ask("verify", accept=False)["problems"])

    def hook(self, name, **fields):
        return self._send("hook", event(name, self.folder, **fields))

    def context(self, name, **fields):
        output = self.hook(name, **fields)
        return output["hookSpecificOutput"]["additionalContext"] if output else ""

    def shell(self, output, command="make", **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output}
        return self.context("PostToolUse", **call, **fields)

    def tamper(self, script):
        self.reopen()
        with closing(sqlite3.connect(self.places.database)) as database:
            database.executescript(script)

    def bytes_on_disk(self):
        return b"".join(path.read_bytes() for path in self.root.rglob("*") if path.is_file())


class Installed:
    def __init__(self, user):
        self.user = user
        self.command = user.folder / f".local/bin/daybook{EXE}"
        self.app = user.home / "apps/daybook"
        self.folder = user.folder / "work"
        self.folder.mkdir(exist_ok=True)

    def run(self, *arguments, **options):
        return run(self.command, *arguments, **{"cwd": self.folder, **options})

    def json(self, *arguments, code=0, **options):
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == code, done
        return json.loads(done.stdout)

    def at_terminal(self, *arguments, code=0):
        if WINDOWS:
            pytest.skip("not on Windows: it has no pseudo-terminal files")
        ours, theirs = os.openpty()
        with open(ours), open(theirs) as terminal:
            return self.json(*arguments, code=code, input=None, stdin=terminal)

    def typing(self, answers, *arguments):
        ours, theirs = os.openpty()
        with open(ours, "w") as keyboard, open(theirs) as terminal:
            print(answers, end="", file=keyboard, flush=True)
            done = self.run(*arguments, input=None, stdin=terminal)
        assert done.returncode == 0, done
        return done

    def write(self, *notes):
        return self.json("note", "--file", "-", input=json.dumps(notes))["receipts"][0]

    def keys(self, query, **options):
        return [hit["key"] for hit in self.json("search", query, **options)["hits"]]

    def hook(self, text, **options):
        done = self.run("hook", input=text, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def server(self):
        return Lines(self.user.start(self.command, "mcp", cwd=self.folder))

    def broker(self):
        return self.json("doctor")["broker_pid"]

    def stop(self):
        if self.command.exists():
            self.run("stop")
