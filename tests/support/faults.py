"""Run a command under strace, which kills it or fails one of its system calls."""

import ctypes
import io
import os
import re
import subprocess
import sys
from collections import Counter
from importlib import import_module

from strongroom import cli

NEEDS_SPACE = [
    "open",
    "openat",
    "write",
    "mkdir",
    "mkdirat",
    "rename",
    "renameat",
    "renameat2",
    "link",
    "linkat",
    "symlink",
    "symlinkat",
]
SYNCS = ["fsync", "syncfs"]
OTHER_CHANGES = [
    "unlink",
    "unlinkat",
    "rmdir",
    "chmod",
    "fchmod",
    "fchmodat",
    "utimensat",
    "ftruncate",
]
_PR_SET_PTRACER, _ANYONE = 0x59616D61, -1


def traced(strace, arguments, log, injection=None):
    """The exit code. The command is a fork of this process, which spares it Python's start."""
    wait_end, go_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        code = 99
        try:
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(_ANYONE))
            sys.stdout = sys.stderr = io.StringIO()
            # Other processes come and go, which would shift the numbers of the calls to `openat`.
            import_module("strongroom.system.posix.processes")._listed_in_proc = lambda _matches: []
            os.read(wait_end, 1)
            code = cli.main(list(map(str, arguments)))
        finally:
            os._exit(code)
    calls = ",".join(f"?{call}" for call in NEEDS_SPACE + SYNCS + OTHER_CHANGES)
    command = [
        strace,
        "-y",
        "-o",
        log,
        "-e",
        f"trace={calls}",
        *(["-e", f"inject={injection}"] if injection else []),
        "-p",
        str(pid),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as tracer:
        said = tracer.stderr.readline()
        os.write(go_end, b"x")
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(wait_end)
    os.close(go_end)
    assert b"attached" in said
    return code


def disk_changes(log):
    """Each call that changes the disk: its name, its number among calls of that name, its line."""
    seen = Counter()
    for line in log.read_text().splitlines():
        if call := re.match(r"(\w+)\(", line):
            seen[call[1]] += 1
            only_opens = call[1].startswith("open") and not re.search("O_CREAT|O_TMPFILE", line)
            if not only_opens and "= -1" not in line and "<pipe:" not in line:
                yield call[1], seen[call[1]], line
