"""Remove one guard at a time, and list the guards that no test misses. See CONTRIBUTING.md."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import probes
from probes import Guard
from results import Results

HERE = Path(__file__).resolve().parent
_SCRATCH_BYTES = 4 * 2**30


def main() -> int:
    parser = argparse.ArgumentParser(prog="sweep_guards", description=__doc__)
    parser.add_argument("sources", nargs="+", help="a folder, a file, or FILE::FUNCTION")
    parser.add_argument("--most-tests", type=int, default=30, help="to try for each guard")
    parser.add_argument("--report", action="store_true", help="run nothing; list what is known")
    parser.add_argument(
        "--tests", nargs=argparse.REMAINDER, default=[], help="the rest goes to pytest"
    )
    options = parser.parse_args()
    root = Path.cwd()
    folder = root / "build/guards"
    folder.mkdir(parents=True, exist_ok=True)
    names = _files_of_clone()
    probed: dict[str, str] = {}
    keys_by_file = {}
    guards: dict[Guard, None] = {}
    for source in options.sources:
        path, _, function = source.partition("::")
        chosen = []
        for name in (each for each in names if each.endswith(".py")):
            if Path(name).is_relative_to(path):
                probed[name], found = probes.add_to(Path(name).read_text("utf-8"), name, folder)
                keys_by_file[name] = [each.key for each in found]
                chosen += [each for each in found if function in ("", each.function)]
        if not chosen:
            parser.error(f"{source} has no guards. Give a path from the top of the clone.")
        guards |= dict.fromkeys(chosen)
    if not options.report:
        if not shutil.which("bwrap"):
            parser.error("The sweep needs bubblewrap. Install it, then run this again.")
        plan = {"guards": [*guards], "keys_by_file": keys_by_file, "most_tests": options.most_tests}
        (folder / "plan.json").write_text(json.dumps(plan), "utf-8")
        _update_copy(folder / "copy", names, probed)
        if _run_in_sandbox(root, folder, options.tests):
            print("The sweep stopped early. The same command resumes it.", file=sys.stderr)
            return 2
    return _report(list(guards), Results(folder))


def _files_of_clone() -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return sorted(filter(os.path.isfile, listed.split("\0")))


def _update_copy(copy: Path, names: list[str], probed: dict[str, str]) -> None:
    """Write only the files that differ, so that the others keep their cached bytecode."""
    wanted = {copy / name for name in names}
    for path in list(copy.rglob("*")):
        if path.is_file() and path not in wanted and path.parent.name != "__pycache__":
            path.unlink()
    for name in names:
        content = probed[name].encode() if name in probed else Path(name).read_bytes()
        path = copy / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            shutil.copymode(name, path)


def _run_in_sandbox(root: Path, folder: Path, tests: list[str]) -> int:
    """Run the tests with the copy in the clone's place, where the virtual environment looks.

    Without its guard, the code may delete or fetch anything. So the network is loopback alone, and
    only the sweep's folder and a new /tmp can be written to.
    """
    for switches in (probes.fired_folder(folder), probes.removed_folder(folder)):
        shutil.rmtree(switches, ignore_errors=True)
        switches.mkdir()
    command: list[object] = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent"]
    command += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"]
    command += ["--perms", "1777", "--size", _SCRATCH_BYTES, "--tmpfs", "/tmp"]
    command += ["--bind", folder / "copy", root, "--bind", folder, folder]
    for needed in (sys.prefix, HERE, root / ".git", root / "build/tools"):
        command += ["--ro-bind-try", needed, needed]
    command += ["--unsetenv", "PYTHONDONTWRITEBYTECODE", "--unsetenv", "TMPDIR", "--chdir", root]
    command += [sys.executable, HERE / "runner.py", folder, *tests]
    return subprocess.call(list(map(str, command)))


def _report(guards: list[Guard], results: Results) -> int:
    for survey in results.surveys.values():
        if survey.failure:
            print(f"Left out, since it fails with every guard in place: {survey.test}")
    counts: Counter[str] = Counter()
    for guard in guards:
        reaching, tried = results.reaching(guard.key), results.attempts(guard.key)
        verdict = (
            "proven" if results.is_proven(guard.key) else "survived" if reaching else "unreached"
        )
        counts[verdict] += 1
        if verdict != "proven":
            how = f" {len(tried)} of {len(reaching)} tests" if reaching else ""
            print(f"{guard.path}:{guard.line}: {verdict}{how}: {guard.text}")
    parts = (f"{counts[each]} {each}" for each in ("proven", "survived", "unreached"))
    print(f"{len(guards)} guards: {', '.join(parts)}")
    return 0 if counts["proven"] == len(guards) else 1


if __name__ == "__main__":
    sys.exit(main())
