"""The part of a long note that bears on a query: a snippet to show, or a passage to judge."""

from daybook.recall import views
from daybook.store.indexes import terms

_SNIPPET = 240
_PASSAGE = 800


def best(text: str, words: list[str]) -> str:
    """Return the passage with most of the words. One that every passage has counts least."""
    starts = range(0, max(1, len(text) - _PASSAGE // 2), _PASSAGE // 4)
    passages = [text[start : start + _PASSAGE] for start in starts]
    folded = [terms.folded(passage) for passage in passages]
    scores = [0.0] * len(passages)
    for word in words:
        holders = [at for at, passage in enumerate(folded) if word in passage]
        for at in holders:
            scores[at] += 1 / len(holders)
    return passages[scores.index(max(scores))]


def snippet(text: str, words: list[str]) -> str:
    """Return the stretch of the text where most of the words first appear."""
    start = _snippet_start(text, words)
    shown = views.clipped(" ".join(text[start : start + 2 * _SNIPPET].split()), _SNIPPET)
    return f"…{shown}" if start else shown


def _snippet_start(text: str, words: list[str]) -> int:
    positions = terms.first_positions(text, words)

    def words_shown_from(start: int) -> int:
        return sum(1 for position in positions if start <= position < start + _SNIPPET - 60)

    best = max(positions, key=words_shown_from, default=0)
    if best <= 60:
        return 0
    space = text.find(" ", best - 40, best)  # Begin with a few whole words of context.
    return best if space == -1 else space + 1
