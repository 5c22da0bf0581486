"""A hook's event, read from the payload of either Codex or Claude Code."""

import json
import re
from typing import Any, NamedTuple

from daybook import limits
from daybook.errors import DaybookError

_SHELL_TOOLS = ("Bash", "PowerShell")
_FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_CLAUDE_EXIT = re.compile(r"Exit code (\d{1,3})\b")
_FAILURE = "PostToolUseFailure"
_FIRST_WORD = re.compile(r"^\S*")
_CUT = "\n[cut]\n"

Fields = dict[str, Any]  # A JSON object that a host sent.


class Event(NamedTuple):
    name: str
    session: str
    agent: str  # empty for the main conversation
    folder: str
    source: str  # why a conversation starts: startup, resume, clear or compact
    prompt: str
    tool: str
    arguments: Fields
    command: str | None  # for a shell call
    output: str
    exit_code: int | None
    has_failed: bool | None  # None where the host does not say
    was_interrupted: bool
    edited: list[str] | None  # for an edit


def parse(payload: bytes) -> Event:
    given = _object(payload)
    name = _text(given, "hook_event_name")
    session = _text(given, "session_id")
    if not (name and session):
        raise DaybookError("invalid", "The hook's input lacks hook_event_name or session_id.")
    tool = _text(given, "tool_name")
    arguments = given["tool_input"] if isinstance(given.get("tool_input"), dict) else {}
    output, exit_code = _output_and_exit_code(name, given)
    return Event(
        name=name,
        session=session[: limits.KEY],
        agent=_text(given, "agent_id")[: limits.KEY],
        folder=_text(given, "cwd").replace("\0", ""),
        source=_text(given, "source"),
        prompt=_text(given, "prompt"),
        tool=tool,
        arguments=arguments,
        command=_text(arguments, "command") if tool in _SHELL_TOOLS else None,
        output=output,
        exit_code=exit_code,
        has_failed=_has_failed(name, given),
        was_interrupted=bool(given.get("is_interrupt")),
        edited=_edited_paths(tool, arguments),
    )


def _output_and_exit_code(name: str, given: Fields) -> tuple[str, int | None]:
    """Read a command's result. Codex gives one text, and Claude Code two streams or an error."""
    output = _text(given, "error" if name == _FAILURE else "tool_response")
    if name == _FAILURE and (status := _CLAUDE_EXIT.match(output)):
        return output, int(status[1])
    response = given.get("tool_response")
    if isinstance(response, dict):
        streams = [_text(response, "stdout"), _text(response, "stderr")]
        return "\n".join(stream for stream in streams if stream), None
    return output, None


def _has_failed(name: str, given: Fields) -> bool | None:
    if isinstance(given.get("tool_response"), str):
        return None  # This is Codex, which gives no status.
    return name == _FAILURE and not given.get("is_interrupt")


def _edited_paths(tool: str, arguments: Fields) -> list[str] | None:
    if tool == "apply_patch":
        return _PATCHED.findall(_text(arguments, "command"))
    if tool in _FILE_TOOLS:
        paths = [_text(arguments, "file_path"), _text(arguments, "notebook_path")]
        return [path for path in paths if path]
    return None


def shortened(payload: bytes) -> bytes:
    """Make a large payload small, by dropping the content of edits and the middle of long texts."""
    given = _object(payload)
    tool = _text(given, "tool_name")
    arguments = given.get("tool_input")
    if tool.startswith("mcp__"):
        return payload  # The broker hands its arguments back to the host, so they must stay whole.
    if tool == "apply_patch" and isinstance(arguments, dict):
        headings = _PATCHED.finditer(_text(arguments, "command"))
        arguments["command"] = "\n".join(each[0] for each in headings)
    return json.dumps(_shorten(given, depth=2)).encode()


def _shorten(value: Any, depth: int) -> Any:
    """Cut long texts, and drop lists and whatever is nested deeper than `depth`."""
    if isinstance(value, dict) and depth:
        return {name: _shorten(each, depth - 1) for name, each in value.items()}
    if isinstance(value, str):
        return _cut_between_words(value, limits.HOOK_TEXT)
    return None if isinstance(value, dict | list) else value


def without_middle(text: str, most: int) -> str:
    """Keep only the two ends of a long text that is already redacted."""
    if len(text) <= most:
        return text
    return text[: most // 2] + _CUT + text[-most // 2 :]


def _cut_between_words(text: str, most: int) -> str:
    """Keep the two ends of a long text, but no half word: the redactor would miss half a secret."""
    if len(text) <= most:
        return text
    # The start is reversed, since a pattern for its last word would take quadratic time.
    start = _FIRST_WORD.sub("", text[: most // 2][::-1])[::-1]
    end = _FIRST_WORD.sub("", text[-most // 2 :])
    return start + _CUT + end


def _object(payload: bytes) -> Fields:
    try:
        return dict(json.loads(payload.decode("utf-8-sig", "replace")).items())
    except (ValueError, AttributeError, RecursionError):
        raise DaybookError("invalid", "The hook's input is not a JSON object.") from None


def _text(values: Fields, name: str) -> str:
    value = values.get(name)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
