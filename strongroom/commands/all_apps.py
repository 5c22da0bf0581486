"""What the commands that take NAME or --all have in common."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from typing import Any

from strongroom.commands import nothing_installed
from strongroom.system.errors import StrongroomError


def add_name_or_all(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the app")
    parser.add_argument("--all", action="store_true", help="every app; one failure stops no other")


def require_name_or_all(options: Namespace) -> None:
    if options.all and options.name:
        raise StrongroomError("usage", "--all goes without a NAME.", hint="Leave one of them out.")
    if not options.all and options.name is None:
        raise StrongroomError("usage", "NAME is required.", hint="Name an app, or add --all.")


def failure(result: Mapping[str, Any], _options: Namespace) -> StrongroomError | None:
    """Return an error if any app failed, with the first one's exit code."""
    failed = [each for each in result.get("apps", []) if not each["ok"]]
    if not failed:
        return None
    names = ", ".join(each["name"] for each in failed)
    message = f"It failed for {names}, and went on with the rest."
    return StrongroomError(failed[0]["error"]["code"], message, hint="See each one's own error.")


def render(result: Mapping[str, Any], render_one: Callable[[Any, str], str], home: str) -> str:
    """Word one app's result, or those of all."""
    if "apps" not in result:
        return render_one(result, home)
    texts = [render_one(each, home) if each["ok"] else _failed(each) for each in result["apps"]]
    return "\n".join(texts) or nothing_installed(home)


def _failed(result: Mapping[str, Any]) -> str:
    error = result["error"]
    return f"{result['name']}: error ({error['code']}): {error['message']}\nNext: {error['hint']}"
