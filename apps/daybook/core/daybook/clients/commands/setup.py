"""The commands that set Daybook up and examine it."""

import getpass
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from daybook import VERSION, journal
from daybook.clients import streams
from daybook.clients.commands import printing
from daybook.clients.commands.command import Command, Result, ask, client, flag, option
from daybook.errors import DaybookError
from daybook.repository import git
from daybook.repository.git_setup import Repository, gate_problem
from daybook.system import native

_DAY_SECONDS = 24 * 60 * 60
_ALLOW_RULES = {
    "Claude Code": 'add "mcp__plugin_daybook_daybook" to permissions.allow in its settings.json, '
    "or pass that to --allowedTools",
    "Codex": 'put default_tools_approval_mode = "approve" under [plugins."daybook@daybook-local"'
    ".mcp_servers.daybook] in its config.toml; for a marketplace's plugin, leave -local out",
}
_OTHER_HOME = (
    "This repository's Git hooks were set up from another Strongroom home, and may still use it. "
    "Run `daybook hooks-install`."
)


def _doctor(_options: Namespace) -> Result:
    try:
        result = ask("health")
    except DaybookError as error:
        result = {"problems": [f"{error.message} {error.hint}"]}
    with suppress(DaybookError):  # This folder may be in no repository.
        if Repository(client().folder).names_another_home():
            result["problems"].append(_OTHER_HOME)
    if problem := gate_problem(git.checkout_of(client().folder)):
        result["problems"].append(problem)
    places = client().places
    yesterday = journal.now(seconds_ago=_DAY_SECONDS)
    # Each line starts with its time, so comparing texts compares times.
    failures = [line for line in journal.recent(places.failures, 10) if line > yesterday]
    about = {"version": VERSION, "logs": places.transient, "allow_rules": _ALLOW_RULES}
    return result | about | {"failures": failures}


def _render_doctor(result: Result) -> Iterator[str]:
    yield f"daybook {result['version']}, with logs in {result['logs']}"
    if "broker_pid" in result:
        yield from _render_health(result)
    yield "If a host refuses the memory_ tools, as a headless run does, you may allow them:"
    yield from (f"    {host}: {rule}" for host, rule in result["allow_rules"].items())
    yield from (f"Failed in the last day: {line}" for line in result["failures"])
    yield from (f"Problem: {each}" for each in result["problems"])


def _render_health(health: Result) -> Iterator[str]:
    yield f"The broker answers, as process {health['broker_pid']}."
    yield f"This folder's project: {health['project'] or 'none yet'}"
    yield f"Settings: {', '.join(printing.settings(health['settings']))}"
    model = health["model"]
    if model["unindexed"]:
        yield f"Model: {model['state']}, with {model['unindexed']:,} notes to index"
    else:
        yield f"Model: {model['state']}"
    for host, time in health["last_conversations"].items():
        yield f"Hooks last began a conversation of {host} at {time}."
    if not health["last_conversations"]:
        yield "No hook has run yet. `strongroom doctor daybook` shows what each host lacks."


def _redact(options: Namespace) -> Result:
    if native.has_terminal():
        literal = getpass.getpass("Text to keep out of Daybook: ")
    else:
        literal = streams.standard_input().readline(4096).decode("utf-8-sig", "replace")
    return ask("redact", literal=literal, for_project=options.project, remove=options.remove)


def _render_redact(result: Result) -> Iterator[str]:
    if result["removed"]:
        yield "Daybook will stop masking that text. Entries that it has already masked stay masked."
        return
    yield "Daybook will replace that text with [redacted] before it stores a note or a prompt."
    count = len(result["already_in"])
    if not count:
        yield "It did not find the text in any stored entry."
        return
    yield f"It replaced the text in {count:,} stored {'entry' if count == 1 else 'entries'}."
    yield "Daybook cannot mask the copies outside its store. The text may still be in:"
    yield from printing.files_with_copies(result["copies"])
    yield "    your backups, recovery copies, exports and pages, and the hosts' own history"
    if result["copies"]["shared_files"]:
        yield "To mask it in a shared file, run `daybook share` for that note again."


def _render_projects(result: Result) -> Iterator[str]:
    if result.get("merged"):
        yield f"Notes that this checkout brought along: {result['merged']:,}"
    for key in result.get("renamed", []):
        yield f"Its key was taken, so one is now {key}"
    for each in result["projects"]:
        here = "*" if each["id"] == result["current"] else " "
        yield f"{here} {each['id']}  {each['created'][:10]} {each['notes']:6} notes  {each['name']}"
    if not result["projects"]:
        yield "There is no project yet."


DOCTOR = Command(
    "doctor",
    "show what works and what failed",
    _doctor,
    _render_doctor,
    error_code="problems_found",
)
REDACT = Command(
    "redact",
    "mask a text of your own, also in what is stored",
    _redact,
    _render_redact,
    (flag("--project", "for this project alone"), flag("--remove", "stop masking it")),
    text_hint="Run `daybook redact` with no text. It asks for the text, so that your shell's "
    "history does not record it.",
)
PROJECTS = Command(
    "projects",
    "list the projects",
    lambda options: ask("projects", adopt=options.adopt),
    _render_projects,
    (
        option(
            "--adopt",
            metavar="ID",
            help="make this checkout that project, and merge its notes into it",
        ),
    ),
)
COMMANDS = (DOCTOR, REDACT, PROJECTS)
