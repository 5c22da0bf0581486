"""What a sweep has learnt so far. Each fact is appended as a line, so a sweep can resume."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Survey(NamedTuple):
    """One test's run with every guard in place."""

    test: str
    version: str  # A digest of the test's source.
    watched: list[str]  # The files that had probes.
    fired: list[str]
    seconds: float
    failure: str | None


class Attempt(NamedTuple):
    """One test's run without one guard."""

    test: str
    version: str
    guard: str
    failure: str | None


class Results:
    def __init__(self, folder: Path) -> None:
        self.surveys: dict[str, Survey] = {}
        self._attempts: dict[tuple[str, str, str], Attempt] = {}
        self._path = folder / "results.jsonl"
        self._path.touch()
        for line in self._path.read_text("utf-8").splitlines():
            with suppress(ValueError):  # A sweep was killed in the middle of this line.
                fields = json.loads(line)
                self._note(Attempt(**fields) if "guard" in fields else Survey(**fields))

    def add(self, fact: Survey | Attempt) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(fact._asdict()))
        self._note(fact)

    def _note(self, fact: Survey | Attempt) -> None:
        if isinstance(fact, Survey):
            self.surveys[fact.test] = fact
        else:
            self._attempts[fact.guard, fact.test, fact.version] = fact

    def reaching(self, guard: str) -> list[Survey]:
        """Return the passing tests in which a guard fires, quickest first."""
        found = (each for each in self.surveys.values() if guard in each.fired and not each.failure)
        return sorted(found, key=lambda each: each.seconds)

    def attempt(self, guard: str, survey: Survey) -> Attempt | None:
        return self._attempts.get((guard, survey.test, survey.version))

    def attempts(self, guard: str) -> list[Attempt]:
        return [made for each in self.reaching(guard) if (made := self.attempt(guard, each))]

    def is_proven(self, guard: str) -> bool:
        return any(each.failure for each in self.attempts(guard))
