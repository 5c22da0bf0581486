"""The one place that orders versions: of apps, of glibc, of hosts and of Strongroom itself.

An app's version is turned into one sort key, whichever scheme it is written in, so the order stays
consistent when a publisher changes schemes. Where a spelling is both PEP 440 and SemVer and the two
disagree, PEP 440 decides, except that `2.0.0-1` is a pre-release, and `3.5a` follows `3.5`.
"""

import re
from collections.abc import Iterable

ANY_VERSION = ("*", "")

_LONGEST_VERSION = 256
_NUMBERS = r"[0-9]+(?:\.[0-9]+)*"
_DATE = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
_VERSION = (
    rf"[vV]?(?:(?P<epoch>[0-9]+)!)?(?P<release>{_DATE}|{_NUMBERS})"
    r"(?P<suffix>[A-Za-z0-9._~-]*)(?:\+(?P<build>[A-Za-z0-9._+~-]+))?"
)
_PEP_440_SUFFIX = (
    r"(?i)(?:[-_.]?(?P<stage>alpha|a|beta|b|preview|pre|c|rc)[-_.]?(?P<pre>[0-9]*))?"
    r"(?:-(?P<bare_post>[0-9]+)|[-_.]?(?:post|rev|r)[-_.]?(?P<post>[0-9]*))?"
    r"(?:[-_.]?dev[-_.]?(?P<dev>[0-9]*))?"
)
_GIT_DESCRIBE_SUFFIX = r"-[0-9]+-g[0-9a-f]{7,}(-dirty)?"
_SEMVER_RELEASE = r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}"
_YEAR_FIRST = r"(19|20)[0-9]{2}\."
_STAGES = {
    "a": "alpha",
    "alpha": "alpha",
    "b": "beta",
    "beta": "beta",
    "c": "rc",
    "pre": "rc",
    "preview": "rc",
    "rc": "rc",
}

# A suffix is compared token by token. These are the kinds of token, from the lowest.
_TILDE, _DEV, _END, _NUMBER, _WORD = range(5)
# A suffix puts its version before or after the plain release.
_BEFORE, _PLAIN, _AFTER = range(3)

_Token = tuple[int, int, str]  # Its kind, then its value as a number or as a word.
_Release = tuple[int, list[int]]  # The epoch and the release numbers.
_Place = tuple[int, list[_Token], list[_Token]]  # The side, the suffix and the build metadata.


class Unordered(Exception):
    """Two versions follow no scheme that says which is higher."""


def release_numbers(version: str) -> tuple[int, ...]:
    """Return the numbers that a version starts with, as a sort key: (2, 17) for "2.17-beta"."""
    found = re.match(_NUMBERS, version)
    return tuple(int(number) for number in found[0].split(".")) if found else ()


def is_at_least(version: str, lowest: str) -> bool:
    """Compare two plain releases, such as glibc's."""
    return release_numbers(version) >= release_numbers(lowest)


def is_lower(version: str, other: str) -> bool:
    """Compare two versions of an app, pre-releases included. Raises Unordered."""
    if version == other:
        return False
    release, place = _parse(version)
    other_release, other_place = _parse(other)
    if release != other_release:
        return release < other_release
    if place is None or other_place is None:
        raise Unordered
    return place < other_place


def is_surely_lower(version: str, other: str) -> bool:
    """Return True if a version is lower, and False also if the two cannot be ordered."""
    try:
        return is_lower(version, other)
    except Unordered:
        return False


def sort_text(version: str) -> str:
    """Return digits that sort, as text, in the versions' order. Shell scripts compare these.

    The text is empty if the version has no known form.
    """
    return _as_digits(_parse(version)) if is_orderable(version) else ""


def _as_digits(key: object) -> str:
    if isinstance(key, str):
        return _as_digits(list(key.encode()))
    if isinstance(key, list | tuple):
        return "".join(f"1{_as_digits(item)}" for item in key) + "0"
    return f"{len(str(key)):03}{key}"  # With its length in front, 9 sorts before 10.


def highest(oldest_first: Iterable[str]) -> str | None:
    """Return the highest version. Of two that cannot be ordered, the later release wins."""
    best = None
    for version in oldest_first:
        if best is None or not is_surely_lower(version, best):
            best = version
    return best


def starts_with(version: str, start: str) -> bool:
    """Return True if a version is in a range such as "1" or "1.2"."""
    numbers = release_numbers(start)
    return (*release_numbers(version), 0)[: len(numbers)] == numbers


def is_orderable(version: str) -> bool:
    """Say whether a version has a known form. Any two such versions can be compared."""
    try:
        _release, place = _parse(version)
    except Unordered:
        return False
    return place is not None


def is_pre_release(version: str) -> bool:
    """Say whether a version comes before its plain release, as 1.4.0-rc1 and 1.4.dev2 do."""
    try:
        _release, place = _parse(version)
    except Unordered:
        return False
    return place is not None and place[0] == _BEFORE


def is_within(version: str, allowed: str) -> bool:
    """Say whether a version lies in a range such as ">=1.2,<2"."""
    if allowed in ANY_VERSION:
        return True
    from packaging.specifiers import SpecifierSet

    return SpecifierSet(allowed).contains(version)


def _parse(version: str) -> tuple[_Release, _Place | None]:
    """Return a version's release and its place among that release's versions, if that is known."""
    found = re.fullmatch(_VERSION, version) if len(version) <= _LONGEST_VERSION else None
    if not found:
        raise Unordered
    numbers = [int(number) for number in re.split("[.-]", found["release"])]
    place = _place(found["release"], found["suffix"], found["build"] or "")
    if place is None and len(numbers) == 1:
        raise Unordered  # A commit's hash can start with a digit too.
    while numbers and numbers[-1] == 0:
        numbers.pop()
    return (int(found["epoch"] or 0), numbers), place


def _place(release: str, suffix: str, build: str) -> _Place | None:
    suffix, tilde, after_tilde = suffix.partition("~")
    pep_440 = re.fullmatch(_PEP_440_SUFFIX, suffix)
    if tilde and not suffix:
        return _BEFORE, [*_tokens(after_tilde), (_END, 0, "")], _build_tokens(build)
    if re.fullmatch(f"{_GIT_DESCRIBE_SUFFIX}|[a-z]", suffix):  # Or a letter, as in tmux's 3.5a.
        side, tokens = _AFTER, _tokens(suffix)
    elif pep_440 and not _is_numbered_pre_release(release, suffix):
        side, tokens = _read_pep_440(pep_440)
    elif re.match("-.", suffix):
        side, tokens = _BEFORE, _read_semver(suffix)
    else:
        return None
    tokens += [*_tokens(tilde + after_tilde), (_END, 0, "")]
    # PEP 440 orders by what follows the "+", and SemVer ignores it.
    return side, tokens, _build_tokens(build) if pep_440 else []


def _is_numbered_pre_release(release: str, suffix: str) -> bool:
    """Tell SemVer's `2.0.0-1` from `2.0-1` and `2026.3.1-1`, which follow their release."""
    if not re.match("-[0-9]", suffix) or re.match(_YEAR_FIRST, release):
        return False
    return re.fullmatch(_SEMVER_RELEASE, release) is not None


def _read_pep_440(suffix: re.Match[str]) -> tuple[int, list[_Token]]:
    post = suffix["bare_post"] or suffix["post"]
    tokens: list[_Token] = []
    if suffix["stage"]:
        tokens += [(_WORD, 0, _STAGES[suffix["stage"].lower()]), _number(suffix["pre"])]
        if post is not None:
            tokens.append((_WORD, 0, "post"))
    if post is not None:
        tokens.append(_number(post))
    if suffix["dev"] is not None:
        tokens += [(_DEV, 0, ""), _number(suffix["dev"])]
    if not tokens:
        return _PLAIN, tokens
    if post is not None and not suffix["stage"]:
        return _AFTER, tokens
    return _BEFORE, tokens


def _read_semver(suffix: str) -> list[_Token]:
    """Read a pre-release. Its first word means what it does in PEP 440, so that the two can mix."""
    tokens = _tokens(suffix)
    first_word = tokens[0][2].lower() if tokens else ""
    if first_word == "dev":
        tokens[0] = (_DEV, 0, "")
    elif first_word in _STAGES:
        tokens[0] = (_WORD, 0, _STAGES[first_word])
    return tokens


def _tokens(text: str) -> list[_Token]:
    """Split digits from letters, so that `rc2` comes before `rc10`."""
    tokens: list[_Token] = []
    for piece in re.findall("[0-9]+|[A-Za-z]+|~", text):
        if piece == "~":
            tokens.append((_TILDE, 0, ""))
        elif piece.isdigit():
            tokens.append(_number(piece))
        else:
            tokens.append((_WORD, 0, piece))
    return tokens


def _build_tokens(build: str) -> list[_Token]:
    """Order build metadata as PEP 440 orders a local version: any word is below any number."""
    pieces = re.findall("[a-z0-9]+", build.lower())
    return [(1, int(piece), "") if piece.isdigit() else (0, 0, piece) for piece in pieces]


def _number(digits: str) -> _Token:
    return _NUMBER, int(digits or 0), ""
