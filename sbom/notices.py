"""Third-party notices, from the same parts as the SBOM."""

from collections import defaultdict
from collections.abc import Iterable

from strongroom.sbom.parts import Part

FILE_NAME = "THIRD-PARTY-NOTICES.txt"
_RULE = "-" * 78
_LONGEST_LIST = 300  # in characters


def write(title: str, parts: Iterable[Part]) -> bytes:
    shipped = _shipped(parts)
    lines = [f"Third-party notices for {title}", ""]
    for part in shipped:
        unnamed = "see its text below" if part.texts else "licence unknown"
        line = f"{part.title}: {'; '.join(part.licenses) or unnamed}"
        if not part.texts:
            line += " (text not found)"
        lines.append(line)
    if not shipped:
        lines.append("No third-party component is known. That does not mean that there is none.")
    titles_by_text: dict[str, list[str]] = defaultdict(list)
    for part in shipped:
        for text in dict.fromkeys(text.strip() for text in part.texts):
            titles_by_text[text].append(part.title)
    for text, titles in titles_by_text.items():
        lines += ["", _RULE, *titles, _RULE, "", text]
    return "\n".join([*lines, ""]).encode(errors="replace")


def gaps(parts: Iterable[Part]) -> list[str]:
    """Return warnings for the publisher about parts with no licence, or no licence text."""
    # SQLite's "blessing" is no licence: its authors claim no copyright, and ask for no notice.
    textless = [
        part for part in _shipped(parts) if not part.texts and part.licenses != ("blessing",)
    ]
    kinds = {
        "No licence is known for": [part.title for part in textless if not part.licenses],
        "No licence text was found for": [part.title for part in textless if part.licenses],
    }
    return [
        f"{opening} {short_list(titles, f'more in {FILE_NAME}')}."
        for opening, titles in kinds.items()
        if titles
    ]


def short_list(names: list[str], more: str = "more") -> str:
    """Join as many names as fit in a warning, and count the rest."""
    listed = names[0][:_LONGEST_LIST]
    for count, name in enumerate(names[1:], start=1):
        if len(listed) + len(name) > _LONGEST_LIST:
            return f"{listed} and {len(names) - count} {more}"
        listed += f", {name}"
    return listed


def _shipped(parts: Iterable[Part]) -> list[Part]:
    third_party = [part for part in parts if part.is_shipped and not part.is_own]
    return sorted(third_party, key=lambda part: (part.title.lower(), part.ref))
