"""The ranking that passes weak matches over is the same as one that scores every match."""

import random
from itertools import islice

from daybook.store.indexes import index, ranking, terms
from daybook.store.log import Log
from daybook.store.projects import Visible

WORDS = [f"w{number}" for number in range(60)]
FREQUENCIES = [1 / (rank + 1) ** 1.3 for rank in range(60)]
OURS = Visible("ours", "ours", "user")


def test_the_best_notes_and_their_scores_are_those_of_plain_bm25(memory):
    chance = random.Random(0)

    def text(most):
        return " ".join(chance.choices(WORDS, FREQUENCIES, k=chance.randint(1, most)))

    log = Log(memory.places, bytes(32))
    with log.transaction():
        for number in range(1500):
            # A word that is repeated comes near the most that it can add to a score.
            note = {"key": "k", "title": text(2), "body": f"{text(6)} " * chance.choice([1, 1, 9])}
            project = "ours" if number % 4 else "theirs"
            index.add(log, log.append("note", "fact", project, note), project, note)
    plain = (
        "SELECT rowid >> 16, -bm25(words, 2.0, 1.0, 1.0) FROM words WHERE words MATCH ?"
        " AND rowid >> 16 IN (SELECT seq FROM entries WHERE project = 'ours')"
        " ORDER BY 2 DESC, 1 DESC LIMIT ?"
    )
    shortened = 0
    for _ in range(150):
        words = terms.of_query(text(16))
        first = chance.choice([3, 10, 40])
        expected = [tuple(row) for row in log.rows(plain, terms.any_of(words), first + 5)]
        assert list(islice(ranking.by_words(log, words, OURS, first), first + 5)) == expected
        shortened += bool(ranking._best_of_likely(log, words, OURS, first))
    log.database.close()
    assert 30 < shortened < 150, "both ways were taken"
