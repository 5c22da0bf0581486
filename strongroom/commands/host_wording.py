"""How the commands word a plugin's status in its hosts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.launch import advice
from strongroom.system.errors import StrongroomError

if TYPE_CHECKING:
    from strongroom.hosts.status import HostStatus


def title_of(status: HostStatus) -> str:
    title = HOSTS[status["host"]].title
    return f"{title} ({status['config_dir']})" if status["config_dir"] else title


def describe_host(status: HostStatus) -> str:
    if not status["checked"]:
        return f"{title_of(status)}: not checked, since it is not on PATH"
    if status["registered"]:
        facts = ["registered", "enabled" if status["enabled"] else "disabled"]
        if not status["current"]:
            facts.append("outdated")
    else:
        facts = ["no answer" if status["problem"] else "not registered"]
    if status["hooks"] is not None:
        facts.append(f"hooks {status['hooks']}")
    if status["handshake"] is not None:
        facts.append("handshake passed" if status["handshake"] else "handshake FAILED")
    return f"{title_of(status)}: {', '.join(facts)}"


def how_to_allow(status: HostStatus) -> list[str]:
    lead = "If it refuses the plugin's tools, as a headless run may,"
    return [f"    {lead} {status['allow_rule']}."] if status["allow_rule"] else []


def next_steps(home: str, name: str, statuses: Iterable[HostStatus]) -> list[str]:
    lines = []
    for status in statuses:
        title = title_of(status)
        if not status["checked"]:
            lines.append(f"{title}: the plugin was not checked, since the host is not on PATH.")
        elif status["problem"] or not status["registered"]:
            lines.append(f"{title}: the plugin is not set up.")
        elif not status["enabled"]:
            lines.append(f"{title}: the plugin is disabled, and was left so.")
        elif not status["current"]:
            lines.append(
                f"{title}: an open conversation keeps the earlier skills and hooks. "
                f"Once it is closed, run `{advice.command(home, 'update', name)}`."
            )
        elif status["changed"] or status["hooks"] in ("untrusted", "modified"):
            step = "start a new task"
            if status["hooks"] is not None:
                step = f"{HOSTS[status['host']].how_to_review_hooks}, then {step}"
            lines.append(f"{title} has {status['plugin']}: {step}.")
            lines += how_to_allow(status)
    return lines


def host_failure(statuses: Iterable[HostStatus], untouched: str) -> StrongroomError | None:
    problems = [status["problem"] for status in statuses if status["problem"]]
    if not problems:
        return None
    hint = "Fix that, then run the command again."
    error = StrongroomError("host_failed", "\n".join(problems), hint=hint)
    error.untouched = untouched
    return error
