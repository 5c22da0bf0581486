"""A release's tag, as the series that it belongs to and a version."""

import re
from typing import NamedTuple

# The version is the first number that starts a word, or else the one that ends a short prefix.
_FORMS = (
    r"(?P<series>|.*?[-_/@ ])[vV]?\.?(?P<version>[0-9]+(?:[._-][0-9].*)?)",
    r"(?P<series>[A-Za-z]*?)[vV]?(?P<version>[0-9]+(?:[._-].*)?)",
)


class Tag(NamedTuple):
    series: str  # "cli" for cli/v1.2.3, and "" for v1.2.3. A repository may release several.
    version: str


def split(tag: str) -> Tag:
    """Split a tag into its series and version. A tag such as `nightly` is all version."""
    found = [each for form in _FORMS if (each := re.fullmatch(form, tag))]
    first = min(found, key=lambda each: each.start("version"), default=None)
    series, version = (first["series"], first["version"]) if first else ("", tag)
    if re.fullmatch(r"[0-9]+(_[0-9]+)+", version):
        version = version.replace("_", ".")
    version = re.sub(r"[^A-Za-z0-9._+~-]", "-", version).lstrip("._+~-")[:64]
    return Tag(series.strip("-_/@ ").lower(), version or "0")
