"""A first backup and a restore against restic, on real mixed files, and their peak memory."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, Command, paired, peak_mib, report, seconds

import strongroom
from strongroom.system.filesystem import trees

TARGET_BYTES = 400_000_000
# Source, bytecode, compressed documents and native programs, in this order until there is enough.
SOURCES = {
    sysconfig.get_path("purelib"): 0.4,
    "/usr/share/doc": 0.55,
    "/usr/bin": 0.8,
    "/usr/lib": 1.0,
}
RECIPE = 'name = "demo"\nversion = "1"\nplatforms.any = { from = "demo" }\n'


def fill(data: Path) -> None:
    """Copy about TARGET_BYTES of this machine's files into the folder."""
    total = count = 0
    for number, (source, share) in enumerate(SOURCES.items()):
        for path in sorted(Path(source).rglob("*")):
            if total >= share * TARGET_BYTES:
                break
            if path.is_file() and not path.is_symlink() and path.stat().st_size < TARGET_BYTES / 8:
                copy = data / str(number) / path.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
                total += path.stat().st_size
                count += 1
    print(f"{total / 1e6:.0f} MB in {count:,} files")


def main(folder: Path) -> None:
    os.environ.update(HOME=str(folder), STRONGROOM_HOME=str(folder / "home"))
    os.environ.update(
        RESTIC_PASSWORD="x", RESTIC_REPOSITORY=str(folder / "repo"), STRONGROOM_PASSPHRASE="x"
    )
    (folder / "demo").write_text("#!/bin/sh\n")
    (folder / "strongroom.toml").write_text(RECIPE)
    data = Path(str(strongroom.install(folder)["data_dir"]))
    fill(data / "0")
    file = folder / "backup"
    backup: Command = [BIN / "strongroom", "backup", "demo", "--destination", file]
    restore: Command = [BIN / "strongroom", "restore", "demo", "--backup", file]

    def after_removing(path: Path, command: Command) -> float:
        trees.remove(str(path))
        if path.name == "repo":
            subprocess.run(["restic", "init", "--quiet"], check=True, stdout=subprocess.DEVNULL)
        os.sync()
        return seconds(command)

    recovery = data.parents[1] / "recovery"
    their_backup = partial(after_removing, folder / "repo", ["restic", "backup", "--quiet", data])
    their_restore = partial(
        after_removing, folder / "out", ["restic", "restore", "latest", "--target", folder / "out"]
    )
    for label, flags in (("Plain", []), ("Encrypted", ["--encrypt"])):
        ours = partial(after_removing, file, [*backup, *flags])
        report(f"{label} backup", paired(3, {"ours": ours, "restic": their_backup}), "restic", 1)
        ratio = file.stat().st_size / trees.size_of(str(folder / "repo"))
        print(f"  size: {ratio:.2f}x the repository")
        ours = partial(after_removing, recovery, restore)
        report(f"{label} restore", paired(3, {"ours": ours, "restic": their_restore}), "restic", 1)
        file.unlink()
        print(f"  peak memory: {peak_mib([*backup, *flags]):.0f} and {peak_mib(restore):.0f} MiB")
    if "--large" in sys.argv:
        for number in range(1, 10):
            shutil.copytree(data / "0", data / str(number))
        file.unlink()
        print(
            f"Peak memory at ten times that: {peak_mib(backup):.0f} and {peak_mib(restore):.0f} MiB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
