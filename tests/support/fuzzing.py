"""Seeded mutations of sample files. FUZZ_SECONDS gives each loop that much processor time."""

import os
import random
import signal
import time
from contextlib import contextmanager, nullcontext, suppress

import pytest

ODD = [
    *(b"", b"\0", b"\xff" * 4, b"\xff" * 8, b"\r\n", b"\xef\xbb\xbf", b"-1", b"9" * 5000, b"1e999"),
    *(b"null", b"true", b"[]", b"{}", b"[[]]", b"[{}]", b'""', b"[" * 3000, b"nan", b"1979-05-27"),
    *(b"\\ud800", b"\\u0000", b"../", b"/", b"{", b"%", b"http://[", "İ٣".encode(), b"x" * 300),
]


@contextmanager
def caps():
    """Let one input of a long run take 10 s of the processor, and the process 4 GiB."""
    import resource

    def stop(*_):
        pytest.fail("one input took too long")

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, before[1]))
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, 10)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)


def mutants(samples):
    chance = random.Random(os.environ.get("FUZZ_SEED", "0"))
    seconds = float(os.environ.get("FUZZ_SECONDS", 0))
    deadline, count = time.process_time() + seconds, 0
    while time.process_time() < deadline if seconds else count < 150:
        data, count = chance.choice(samples), count + 1
        for _ in range(chance.choice([1, 1, 2, 4])):
            at, odd = chance.randrange(len(data) + 1), chance.choice([*ODD, chance.randbytes(1)])
            end = at + chance.choice([0, len(odd), chance.randrange(20)])
            if (
                chance.random() < 0.5
                and (start := max(data.find(b"= ", at), data.find(b": ", at))) > 0
            ):
                ends = [data.find(mark, start + 2) for mark in (b",", b"\n", b"}")]
                at, end = start + 2, min((each for each in ends if each > 0), default=len(data))
                odd = chance.choice([odd, b'"%s"' % odd])  # a whole value, so that more get far
            data = data[:at] + odd + data[end:]
        with caps() if seconds else nullcontext():
            yield data
    print(count, "inputs")


def check(samples, read, *refusals):
    read(samples[0])
    for data in mutants(samples):
        try:
            with suppress(*refusals):
                read(data)
        except Exception as error:
            raise AssertionError(data) from error
