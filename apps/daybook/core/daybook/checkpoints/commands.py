"""What a shell command was for, as far as its text and its output tell."""

import re
from collections.abc import Iterator

_STEP_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
# What may stand before a command's name, such as a variable or `uv run`.
_PREFIX = re.compile(
    r"(?:\w+=\S*|sudo|time|env|npx|timeout \S+|\w+ (?:run|exec)|\S*python[\d.]* -m)\s+"
)
_COMMIT = re.compile(r"git (?:-[Cc] \S+ )*commit(?!\S)")
_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE)
_CHECK = re.compile(
    r"(?:\S*/)?(?:pytest|unittest|tox|nox|mypy|pyright|ruff|jest|vitest|tsc|eslint|rspec"
    r"|phpunit|ctest|make|ninja|(?:run[_-])?(?:tests?|check|lint|build)(?:\.\w+|:\S+)?(?=\s*$|\s+-)"
    r"|(?:cargo|go|npm|pnpm|yarn|bun|mvnw?|gradlew?|dotnet|swift|mix|bazel|just|deno)"
    r" (?:test|check|build|clippy|vet|verify|lint))(?![\w.-])"
)
# A command that only reads is no obligation, even if it fails.
_READ_ONLY = re.compile(
    r"\s*(?:$|(?:cat|head|tail|less|sed|awk|grep|rg|ls|find|cd|pwd|wc|nl|sort|diff|which|test|\["
    r"|echo|printf|Write-\w+"
    r"|git (?:diff|log|show|status|grep|blame)|Get-\w+|Select-\w+|Test-Path)(?:\s|$))"
)
_ERROR_LINE = re.compile(
    r"^(?:\S+: ){0,2}(?:fatal error|fatal|error(?:\[\w+\]| \w+)?|panic|\w*(?:Error|Exception)):"
    r"|^(?:FAILED|FAIL|ERROR)\b|command not found|undefined reference to|Segmentation fault",
    re.MULTILINE,
)


def kind_of_command(command: str, output: str, has_failed: bool | None) -> str | None:
    """Return the kind of obligation that a shell command makes, if it makes one.

    `has_failed` is None where the host does not say. An error line is then reason enough to ask,
    though it is never recorded as a status.
    """
    if all(map(_READ_ONLY.match, _steps(command))):
        return None
    if has_failed or (has_failed is None and _ERROR_LINE.search(output)):
        return "failure"
    return "verification" if any(map(_CHECK.match, _without_prefixes(command))) else None


def program_of(command: str) -> str:
    """Return what two runs of one thing have in common, whatever their flags."""
    if check := next(filter(None, map(_CHECK.match, _without_prefixes(command))), None):
        return check[0].rpartition("/")[2]
    step = next((each for each in _steps(command) if not _READ_ONLY.match(each)), "")
    *_prefixed, bare = _without_prefixes(step)
    return " ".join([word for word in bare.split() if not word.startswith("-")][:2])


def has_committed(command: str, output: str, has_failed: bool | None) -> bool:
    if not any(map(_COMMIT.match, _without_prefixes(command))):
        return False
    return has_failed is False or bool(_COMMITTED.search(output))


def _steps(command: str) -> list[str]:
    return [step.strip()[:300] for step in _STEP_SEPARATOR.split(command)]


def _without_prefixes(command: str) -> Iterator[str]:
    """Yield each step, and then what is left of it as each prefix is taken off."""
    for step in _steps(command):
        rest = step
        yield rest
        while prefix := _PREFIX.match(rest):
            rest = rest[prefix.end() :]
            yield rest
