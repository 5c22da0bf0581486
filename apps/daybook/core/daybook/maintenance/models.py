"""The command that tries the installed models, in a process of its own."""

from daybook.clients.commands.command import Command, Result
from daybook.meaning import process


def _render(result: Result) -> list[str]:
    if not result["tested"]:
        return ["No model is installed."]
    return [f"Passed: {folder}" for folder in result["tested"]]


SELF_TEST = Command(
    "self-test",
    "run a real inference with each installed model",
    lambda _options: {"tested": process.self_test()},
    _render,
)
COMMANDS = (SELF_TEST,)
