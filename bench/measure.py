"""Paired timing: each round runs every contender once, in a shuffled order."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

BIN = Path(sys.executable).parent
Command = Sequence[str | Path]
Times = dict[str, list[float]]


def seconds(command: Command, environment: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_mib(command: Command, environment: Mapping[str, str] | None = None) -> float:
    # Through GNU time, since a child of this process would inherit our own peak.
    with tempfile.NamedTemporaryFile() as report:
        seconds(["/usr/bin/time", "--format=%M", f"--output={report.name}", *command], environment)
        return int(report.read()) / 1024


def paired(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> Times:
    """The first round only warms the caches."""
    times: Times = {name: [] for name in contenders}
    order = random.Random(0)
    for _ in range(rounds + 1):
        for name in order.sample(list(contenders), len(contenders)):
            times[name].append(contenders[name]())
    return {name: taken[1:] for name, taken in times.items()}


def report(work: str, times: Times, peer: str, *, as_difference: bool = False) -> None:
    """Print the median of the rounds' ratios, or differences, with its quartiles."""
    pairs = zip(times["ours"], times[peer], strict=True)
    values = [1000 * (ours - theirs) if as_difference else ours / theirs for ours, theirs in pairs]
    low, middle, high = statistics.quantiles(values, n=4)
    ours, theirs = (1000 * statistics.median(times[name]) for name in ("ours", peer))
    result = f"{middle:+.1f} ms" if as_difference else f"{middle:.2f}x"
    print(
        f"{work}: {ours:.1f} ms; {peer}: {theirs:.1f} ms; {result} ({low:.2f} to {high:.2f})",
        flush=True,
    )
