"""What the broker does for each event of a host's hooks."""

import re
from collections.abc import Mapping
from typing import Any

from daybook import limits
from daybook.capture import clones, context, conversations, proposals, shared_files
from daybook.checkpoints import commands, nudges, reminders, turns
from daybook.meaning.service import Meaning
from daybook.protocol import events, reference, tools
from daybook.protocol.events import Event
from daybook.recall import unasked
from daybook.recall.search import Searcher
from daybook.redact import Redactor
from daybook.request import Author, Request
from daybook.store import projects
from daybook.store.entries import Content
from daybook.store.log import Log

Output = dict[str, Any] | None  # what the hook prints
_STARTS = ("SessionStart", "SubagentStart")
_AFTER_TOOL = ("PostToolUse", "PostToolUseFailure")
_HEARD_BY_THE_USER = ("SessionStart", "UserPromptSubmit", "Stop")
EVENTS = (
    *_STARTS,
    *_AFTER_TOOL,
    "UserPromptSubmit",
    "PreToolUse",
    "Stop",
    "SubagentStop",
    "SessionEnd",
)
_CLAUDE_PREFIXES = ("mcp__plugin_daybook_daybook__", "mcp__plugin_daybook-windows_daybook__")
_OWN_COMMAND = re.compile(
    r"daybook[\"']?( --)? (search|read|brief|log|export|graph|note|checkpoint"
    r"|import|share|sync|review|forget|revert|confirm|retire|redact)\b"
)
# The hosts report some of their own messages, and our reminders, as if they were prompts.
_HOSTS_OWN = re.compile(
    r"\s*<(task-notification|hook_prompt|subagent_notification|cross-session-message"
    r"|teammate-message|local-command-\w+|turn_aborted|environment_context)[\s>]"
)
_REMINDER_OPENS = "<system-reminder>"
_REMINDER_CLOSES = "</system-reminder>"


def handle(log: Log, meaning: Meaning, request: Request, event: Event) -> tuple[Request, Output]:
    """Act on one of `EVENTS`. Return the request as bound to its conversation, and the output."""
    session, agent = request.redactor.value([event.session, event.agent])
    request = request._replace(author=Author(_host_name(request.variables), session, agent))
    if event.folder:
        workspace = projects.locate(log, event.folder, request.workspace.override)
        request = request._replace(workspace=workspace)
    with log.transaction():
        request = clones.settle(log, request)
        was_known = request.project is not None
        if event.name == "SessionEnd" or (event.name == "SubagentStop" and agent):
            conversations.close(log, request.author)
        elif event.name in _STARTS:
            request = conversations.start(log, request, event.source)
        else:
            request = conversations.resume(log, request)
        request = (request if was_known else clones.settle(log, request)).with_own_settings(log)
        waiting_files = 0
        if event.name in (*_STARTS, "UserPromptSubmit"):
            request, counts = shared_files.sync(log, request, limits.HOOK_SYNC_SECONDS)
            waiting_files = counts["waiting"]
        output = None
        if event.name not in _STARTS:
            output = _respond(log, meaning, request, event)
        elif request.settings.inject:
            paragraphs = context.at_start(log, request, event.source, waiting_files)
            output = _with_context(event, paragraphs)
        if event.name in _HEARD_BY_THE_USER and not agent:
            output = _with_message(output, clones.take_news(log, request))
            output = _with_message(output, proposals.news(log, request))
        return request, output


def _host_name(variables: Mapping[str, str]) -> str:
    if "PLUGIN_ROOT" in variables:  # Codex sets Claude Code's variable too, so it comes first.
        return "codex"
    if "CLAUDE_PLUGIN_ROOT" in variables:
        return "claude"
    return "agent"


def _respond(log: Log, meaning: Meaning, request: Request, event: Event) -> Output:
    searcher = Searcher(log, meaning, request.redactor, request.visible)
    if event.name == "UserPromptSubmit":
        return _at_prompt(log, searcher, request, event)
    if event.name == "PreToolUse":
        return _before_tool(log, request, event)
    if event.name in _AFTER_TOOL:
        return _after_tool(log, searcher, request, event)
    if event.name == "Stop":
        return reminders.at_stop(log, request)
    return None


def _at_prompt(log: Log, searcher: Searcher, request: Request, event: Event) -> Output:
    prompt = _users_part(event.prompt)
    if prompt is None:
        return None
    if not event.agent and (outcome := proposals.answer(log, request, prompt)):
        turns.begin(log, request.author.session)
        told = f"Daybook has acted on this prompt, so do not run it. {outcome}"
        return _with_message(_with_context(event, [told]), [outcome])
    text = _text_to_store(request.redactor, prompt, limits.PROMPT_KEPT)
    if event.agent:  # A subagent's prompt comes from its parent, and is no request of the user's.
        nudge = []
        _observe(log, request, "prompt", {"text": text}, obligation=None)
    else:
        nudge = nudges.begin_turn(log, request)
        _observe(log, request, "prompt", {"text": text}, obligation="request")
    if not request.settings.inject:
        return None
    notes = unasked.for_text(searcher, text, limits.HOOK_MODEL_SECONDS)
    lead = "Daybook has notes that may bear on this request."
    return _with_context(event, context.recall(log, request, lead, notes, text) + nudge)


def _users_part(prompt: str) -> str | None:
    """Return what the user wrote, or None if all of it is the host's."""
    if prompt.lstrip().startswith(_REMINDER_OPENS):
        _reminders, is_closed, prompt = prompt.rpartition(_REMINDER_CLOSES)
        prompt = prompt.strip()
        if not (is_closed and prompt):
            return None
    if _HOSTS_OWN.match(prompt) or prompt.startswith(reminders.HEADING):
        return None
    return prompt


def _before_tool(log: Log, request: Request, event: Event) -> Output:
    if event.edited is not None and (reason := reminders.reason_to_hold_edit(log, request)):
        return _output(event, permissionDecision="deny", permissionDecisionReason=reason)
    if not event.tool.startswith(_CLAUDE_PREFIXES):
        return _with_context(event, _notes_on_edited_files(log, request, event))
    # Claude Code does not tell an MCP server which conversation calls, so add that to the input.
    # Give no permission decision with it, or Claude Code would skip the user's approval.
    stamp = {"session": event.session, "agent": event.agent}
    return _output(event, updatedInput=event.arguments | {tools.STAMP: stamp})


def _after_tool(log: Log, searcher: Searcher, request: Request, event: Event) -> Output:
    redactor = request.redactor
    if event.edited and not event.has_failed:
        _observe(log, request, "edit", {"paths": _edited_paths(request, event)}, "change")
        nudges.after_edit(log, request)
        # A host may report an edit only afterwards.
        return _with_context(event, _notes_on_edited_files(log, request, event))
    if event.command is None or _OWN_COMMAND.search(event.command):
        return None  # What Daybook printed must not come back as something that was observed.
    output = redactor.text(reference.removed_from(event.output))
    content: Content = {
        "command": _text_to_store(redactor, event.command, limits.COMMAND_KEPT),
        "output": events.without_middle(output, limits.OUTPUT_KEPT),
    }
    if event.has_failed:
        content["failed"] = True
    if event.exit_code is not None:
        content["exit_code"] = event.exit_code
    kind = commands.kind_of_command(content["command"], content["output"], event.has_failed)
    _observe(log, request, "command", content, obligation=kind)
    nudge = nudges.after_command(log, request, event, content["command"], kind)
    if not request.settings.inject:
        return None
    notes = unasked.for_symptom(searcher, output)
    recalled = context.recall(log, request, "Daybook has met this error before.", notes, output)
    if not recalled and kind == "failure":
        notes = unasked.for_names_in_errors(searcher, content["output"])
        lead = "Daybook has notes on a name in this error."
        recalled = context.recall(log, request, lead, notes, output)
    return _with_context(event, recalled + nudge)


def _notes_on_edited_files(log: Log, request: Request, event: Event) -> list[str]:
    if not (event.edited and request.settings.inject):
        return []
    return context.for_first_edit(log, request, _edited_paths(request, event))


def _edited_paths(request: Request, event: Event) -> list[str]:
    paths = (event.edited or [])[: limits.PATHS]
    relative = {
        request.workspace.relative_path(path[: limits.PATH], request.redactor) for path in paths
    }
    return list(request.redactor.value(sorted(relative)))


def _text_to_store(redactor: Redactor, text: str, most: int) -> str:
    return events.without_middle(redactor.text(reference.removed_from(text)), most)


def _observe(
    log: Log, request: Request, kind: str, content: Content, obligation: str | None
) -> None:
    """Append an observation, unless the user has switched capture off."""
    if not (request.settings.capture and request.project):
        return
    content = content | request.author.as_content()
    if obligation in reminders.kinds_of_obligation(request.settings):
        content["obligation"] = obligation
    log.append("observation", kind, request.project, content, session=request.author.session)


def _output(event: Event, **fields: object) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event.name, **fields}}


def _with_context(event: Event, paragraphs: list[str]) -> Output:
    return _output(event, additionalContext="\n".join(paragraphs)) if paragraphs else None


def _with_message(output: Output, lines: list[str]) -> Output:
    """Add lines that the host shows to the user, and not to its model."""
    if not lines:
        return output
    output = output or {}
    said = [output.get("systemMessage"), *(f"Daybook: {line}" for line in lines)]
    return output | {"systemMessage": "\n".join(filter(None, said))}
