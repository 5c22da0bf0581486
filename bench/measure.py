"""Paired timing: each round runs every contender once, in a shuffled order."""

import json
import os
import random
import shlex
import shutil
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


def hyperfine(
    command: Command, environment: Mapping[str, str], runs: int, stdin: Path | None = None
) -> float:
    """Time a short command. Starting it from Python would add milliseconds to it and its peer."""
    with tempfile.NamedTemporaryFile() as result:
        options = ["-N", f"--runs={runs}", f"--export-json={result.name}"]
        options += [f"--input={stdin}"] if stdin else []
        line = [shutil.which("hyperfine") or "hyperfine", *options, shlex.join(map(str, command))]
        subprocess.run(line, env=environment, check=True, capture_output=True)
        return float(json.loads(Path(result.name).read_bytes())["results"][0]["median"])


def peak_mib(command: Command, environment: Mapping[str, str] | None = None) -> float:
    # Measure through GNU time, since a child of this process would inherit our own peak.
    with tempfile.NamedTemporaryFile() as report:
        seconds(
            [shutil.which("time") or "time", "--format=%M", f"--output={report.name}", *command],
            environment,
        )
        return int(report.read()) / 1024


def paired(
    rounds: int,
    contenders: Mapping[str, Callable[[], float]],
    before_each: Callable[[], object] = lambda: None,
) -> Times:
    """Time each contender in each round. An extra first round only warms the caches."""
    times: Times = {name: [] for name in contenders}
    order = random.Random(0)
    for _ in range(rounds + 1):
        before_each()
        for name in order.sample(list(contenders), len(contenders)):
            times[name].append(contenders[name]())
    return {name: taken[1:] for name, taken in times.items()}


def report(
    work: str, times: Times, peer: str, target: float | None = None, *, as_difference: bool = False
) -> None:
    """Print the median of the rounds' ratios, or differences, with its quartiles."""
    pairs = zip(times["ours"], times[peer], strict=True)
    values = [1000 * (ours - theirs) if as_difference else ours / theirs for ours, theirs in pairs]
    low, middle, high = statistics.quantiles(values, n=4)
    ours, theirs = (1000 * statistics.median(times[name]) for name in ("ours", peer))
    result = f"{middle:+.1f} ms" if as_difference else f"{middle:.2f}x"
    result += f" ({low:.2f} to {high:.2f})"
    if target is not None:
        result += f"; {'within' if middle <= target else 'MISSES'} the target of {target:.3g}"
    print(f"{work}: {ours:.1f} ms; {peer}: {theirs:.1f} ms; {result}", flush=True)
    if target and not as_difference and "BENCH_ROWS" in os.environ:  # for the chart
        with open(os.environ["BENCH_ROWS"], "a") as rows:
            print(json.dumps([f"{work}, against {peer}", low, middle, high]), file=rows)
