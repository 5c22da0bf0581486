"""How `compact` grows with the observations, of which one in twenty is a commit and stays."""

import os
import random
import tempfile
import time

from daybook.store.log import Log
from daybook.store.rewriting import retention
from daybook.system.places import Places
from daybooks import sentence


def seconds_for(count: int) -> tuple[float, float]:
    """Return the time on the clock, and the CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATA_DIR", "CUSTODY_DIR", "TRANSIENT_DIR", "STORE_LOCK"):
            os.environ[f"STRONGROOM_{name}"] = folder
        log = Log(Places(), bytes(32))
        content = {"output": sentence(random.Random(0), 30)}
        with log.transaction():
            for number in range(count):
                kind = "commit" if number % 20 == 0 else "command"
                log.append("observation", kind, "p", content)
        start, cpu_start = time.perf_counter(), time.process_time()
        removed = retention.compact(log, dry_run=False)["removed"]
        assert removed == {"command": count - count // 20}
        return time.perf_counter() - start, time.process_time() - cpu_start


if __name__ == "__main__":
    times = zip(("clock", "CPU"), seconds_for(100_000), seconds_for(1_000_000), strict=True)
    for name, few, many in times:
        both = f"{few:.1f} s for 100,000, {many:.1f} s for 1,000,000"
        print(f"compact, {name} time: {both}; {many / few:.1f}x")
