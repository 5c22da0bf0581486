"""Secrets as people hand them over in a sentence, and random values of any variable."""

import re
from collections.abc import Iterator

from daybook.redact import shapes

_VALUE = r"""["'`]?(?P<value>[^\s"'`]{6,200}?)["'`]?(?=[.,;:!?)]*(?:\s|$))"""
# Such as: log in as admin / Sunflower-91
_LOGIN = re.compile(
    r"(?i)(?:(?:log|sign)(?:g?ed)?[ -]?(?:in|on)|cred(?:ential)?s|account|user\w{0,4}/pass\w{0,4})"
    r"\b(?::? [\w.:/'-]{1,60}){0,10}?:? [\w.@-]{2,60}(?: / |(?P<tight>[:/]))"
    r"(?=[^\s/]{0,200}[0-9])" + _VALUE
)
# Such as: the token for it: 0123abcd, or: with the password Sunflower-91
_TOLD = re.compile(
    r"(?i)\b(?:(?P<password>pass(?:word|phrase)|pw)|token|secret|key)"
    r"(?P<between>(?: (?:for|to|of|on|in|at)(?: [\w.@'-]{1,40}){1,4}?)?)"
    r"(?P<separator>(?: is| was)?(?::| =| -)?) " + _VALUE
)
_VARIABLE = re.compile(r"""=(?<=[A-Z0-9]=)["']?(?P<value>[A-Za-z0-9_-]{24,200})(?![\w./+-])""")
_NAME_AT_END = re.compile(r"(?<![\w-])[A-Z][A-Z0-9_]*$")
_NO_SECRET = re.compile(
    r"(?i)(?<![a-z])(?:sha\d*|md5|commit|hash|digest|checksum|sum|fingerprint|ids?|[gu]uid|rev"
    r"|revision|ref|head|tree|version|tag|branch|etag|cache|public|seed|name|image|build|trace"
    r"|base|from|to|old|new|good|bad)(?![a-z])"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each secret starts and ends, in no order."""
    for found in _LOGIN.finditer(text):
        if _is_a_password(found["value"], is_sure=not found["tight"]):
            yield found.span("value")
    for found in _TOLD.finditer(text):
        value = found["value"]
        if found["password"]:
            is_secret = _is_a_password(value, is_sure=bool(found["separator"]))
        else:
            is_about_it = _NO_SECRET.search(found["between"].replace(" to ", " "))
            is_said = found["separator"] or not found[0].lower().startswith("key")
            is_secret = bool(is_said) and not is_about_it and _is_a_key(value)
        if is_secret:
            yield found.span("value")
    for found in _VARIABLE.finditer(text):
        name = _NAME_AT_END.search(text[max(0, found.start() - 60) : found.start()])
        is_candidate = name and "_" in name[0] and not _NO_SECRET.search(name[0])
        if name and is_candidate and _is_a_key(found["value"], is_named="API" in name[0]):
            yield found.span("value")


def _is_a_password(value: str, *, is_sure: bool) -> bool:
    """Return True if a word has both cases and a digit, where its sentence leaves a doubt."""
    if shapes.is_placeholder(value) or shapes.is_code(value) or re.search(r"[/=(]|\.[a-z]", value):
        return False
    has_both_cases = value not in (value.lower(), value.upper())
    has_letters_and_digits = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return has_letters_and_digits and (is_sure or has_both_cases)


def _is_a_key(value: str, *, is_named: bool = True) -> bool:
    if len(value) < 20 or "/" in value or _UUID.fullmatch(value) or not shapes.is_random(value):
        return False
    is_one_run = max(map(len, re.split(r"[^A-Za-z0-9]", value))) >= 16
    return is_one_run and (is_named or not shapes.is_digest(value))
