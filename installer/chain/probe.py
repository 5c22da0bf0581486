"""Check 9: run the private copy for the first time, and hold it to the lock's build profile."""

import re
from typing import NamedTuple

from strongroom.installer.chain.staging import StagedRuntime
from strongroom.installer.chain.trial import Trial
from strongroom.installer.launch.home import Runtime
from strongroom.locks.lock import Lock
from strongroom.locks.sections import Profile
from strongroom.system.report import Reporter


class ProvenRuntime(NamedTuple):
    """A runtime that has passed every check, now or in an earlier install."""

    lock: Lock
    runtime: Runtime
    checks: tuple[str, ...] = ()  # Those that it passed just now.
    warnings: tuple[str, ...] = ()


def probe(staged: StagedRuntime, reporter: Reporter) -> ProvenRuntime:
    lock, runtime = staged.lock, staged.runtime
    checks = list(staged.checks)
    if lock.profile:
        _check_profile(runtime, lock.profile)
        reporter.passed(
            "profile", "; ".join(lock.profile.expect + lock.profile.mentions) or "exit code 0"
        )
        checks.append("profile")
    if lock.plugin and lock.plugin.mcp is not None:
        from strongroom.installer.chain import handshake

        count = handshake.require_pinned_tools(lock, runtime, runtime.folder)
        noun = "tool" if count == 1 else "tools"
        reporter.passed("handshake", f"MCP, with the {count} pinned {noun}")
        checks.append("handshake")
    return ProvenRuntime(lock, runtime, tuple(checks), staged.warnings)


def unmet_expectation(profile: Profile, stdout: str, stderr: str) -> str | None:
    """Describe the first thing that the profile expects and a program did not print."""
    output = f"{stdout}\n{stderr}"
    lines = [line.removesuffix("\r") for line in output.split("\n")]
    for wanted in profile.expect:
        if not any(_matches(line, wanted) for line in lines):
            return f"the line {wanted!r}"
    for wanted in profile.mentions:
        # "1.2" is found in "v1.2," but not in "11.2" or "1.2.1".
        if not re.search(rf"(?<![\w.])v?{re.escape(wanted)}(?!\w|\.\w)", output):
            return f"the word {wanted!r}"
    return None


def _check_profile(runtime: Runtime, profile: Profile) -> None:
    trial = Trial(runtime, profile.args, "profile_mismatch")
    answer = trial.output(runtime.folder)
    if wanted := unmet_expectation(profile, answer.stdout, answer.stderr):
        printed = (answer.stdout + answer.stderr).strip()[:600]
        found = f"this output:\n{printed}" if "\n" in printed else repr(printed)
        raise trial.refusal(wanted, found)


def _matches(line: str, wanted: str) -> bool:
    if not wanted.endswith(" *"):
        return line == wanted
    # The space counts, so that "demo 1.2 *" does not accept "demo 1.20".
    return f"{line} ".startswith(wanted.removesuffix("*"))
