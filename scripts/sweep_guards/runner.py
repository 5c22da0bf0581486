"""The part of a sweep that runs in the sandbox: a plugin that takes over pytest's loop.

pytest collects once. Each run without a guard gets a fork, so that no fixture or cache outlives it.
"""

import hashlib
import inspect
import json
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import probes
import pytest
from results import Attempt, Results, Survey

_LONGEST_SURVEY_SECONDS = 900


class Sweep:
    def __init__(self, folder: Path) -> None:
        plan = json.loads((folder / "plan.json").read_text("utf-8"))
        self._folder = folder
        self._guards = [probes.Guard(*each) for each in plan["guards"]]
        self._keys_by_file: dict[str, list[str]] = plan["keys_by_file"]
        self._most_tests: int = plan["most_tests"]
        self._failure: str | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not self._failure:
            crash = getattr(report.longrepr, "reprcrash", report.longrepr)
            self._failure = str(crash)[:500]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("Some tests could not be collected.")
        items = {item.nodeid: item for item in session.items}
        known = Results(self._folder).surveys
        new = [item for name, item in items.items() if self._is_stale(known.get(name), item)]
        _say(f"Learning which guards fire in {len(new)} of {len(items)} tests")
        _in_a_fork(partial(self._survey, new))
        results = Results(self._folder)
        for guard in self._guards:
            reaching = [each for each in results.reaching(guard.key) if each.test in items]
            quickest = reaching[: self._most_tests]
            untried = [each for each in quickest if not results.attempt(guard.key, each)]
            if untried and not results.is_proven(guard.key):
                _say(f"Removing {guard.path}:{guard.line}")
            for survey in untried:
                if not results.is_proven(guard.key):
                    self._try_without(guard, survey, items[survey.test], results)
        return True

    def _is_stale(self, survey: Survey | None, item: pytest.Item) -> bool:
        """Return True if a test is new or changed, or if a guard that fired in it has changed."""
        if survey is None or survey.failure or survey.version != _version_of(item):
            return True
        return any(
            path not in survey.watched
            or any(
                key.startswith(probes.key_prefix(path)) and key not in keys for key in survey.fired
            )
            for path, keys in self._keys_by_file.items()
        )

    def _survey(self, items: list[pytest.Item]) -> None:
        results, fired = Results(self._folder), probes.fired_folder(self._folder)
        for item, following in zip(items, [*items[1:], None], strict=False):
            for path in fired.iterdir():
                path.unlink()
            start = time.monotonic()
            failure = self._run(item, following, _LONGEST_SURVEY_SECONDS)
            seconds = round(time.monotonic() - start, 3)
            watched, keys = list(self._keys_by_file), os.listdir(fired)
            results.add(Survey(item.nodeid, _version_of(item), watched, keys, seconds, failure))

    def _try_without(
        self, guard: probes.Guard, survey: Survey, item: pytest.Item, results: Results
    ) -> None:
        """Run a test without the guard. A failure counts only if the test passes with it again."""
        run = partial(self._run, item, None, 60 + 10 * survey.seconds)
        switch = probes.removed_folder(self._folder) / guard.key
        switch.touch()
        failure = _in_a_fork(run)
        switch.unlink()
        if failure and (own_failure := _in_a_fork(run)):
            results.add(survey._replace(failure=own_failure))
        else:
            results.add(Attempt(survey.test, survey.version, guard.key, failure))

    def _run(self, item: pytest.Item, following: pytest.Item | None, seconds: float) -> str | None:
        """Run a test, and return how it failed. Without its guard, a loop may never end."""
        self._failure = None
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The test did not end."))
        signal.alarm(round(seconds))
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        except pytest.fail.Exception as late:  # pytest was still describing an endless recursion.
            return str(late)
        signal.alarm(0)
        return self._failure


def _version_of(item: pytest.Item) -> str:
    assert isinstance(item, pytest.Function)
    return hashlib.sha256(inspect.getsource(item.function).encode()).hexdigest()[:10]


def _in_a_fork(work: Callable[[], str | None]) -> str | None:
    """Do the work in a child, whose tests get a new temporary folder. Return what it returns."""
    folder = tempfile.mkdtemp(prefix="")
    with tempfile.TemporaryFile("w+") as answer:
        if not (child := os.fork()):
            try:
                os.environ["PYTEST_DEBUG_TEMPROOT"] = folder
                print(json.dumps(work()), file=answer, flush=True)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            pytest.exit("A run of tests ended too early.")
        shutil.rmtree(folder, ignore_errors=True)  # A failed test may have left a mount there.
        answer.seek(0)
        result: str | None = json.load(answer)
    return result


def _say(text: str) -> None:
    print(f"\n{text} ", end="", flush=True)


if __name__ == "__main__":
    _OPTIONS = ["-qq", "--tb=native", "-o", "tmp_path_retention_policy=failed"]
    sys.exit(pytest.main([*_OPTIONS, *sys.argv[2:]], plugins=[Sweep(Path(sys.argv[1]))]))
