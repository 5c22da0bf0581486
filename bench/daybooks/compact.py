"""How `compact` grows with the observations, of which one in twenty is a commit and stays."""

import os
import random
import tempfile
import time

from daybook.store.log import Log
from daybook.store.rewriting import retention
from daybook.system.places import Places
from daybooks import sentence


def seconds_for(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATA_DIR", "CUSTODY_DIR", "TRANSIENT_DIR", "STORE_LOCK"):
            os.environ[f"STRONGROOM_{name}"] = folder
        log = Log(Places(), bytes(32))
        content = {"output": sentence(random.Random(0), 30)}
        with log.transaction():
            for number in range(count):
                kind = "commit" if number % 20 == 0 else "command"
                log.append("observation", kind, "p", content)
        start = time.perf_counter()
        removed = retention.compact(log, dry_run=False)["removed"]
        assert removed == {"command": count - count // 20}
        return time.perf_counter() - start


if __name__ == "__main__":
    few = seconds_for(100_000)
    many = seconds_for(1_000_000)
    print(f"compact: {few:.1f} s for 100,000, {many:.1f} s for 1,000,000; {many / few:.1f}x")
