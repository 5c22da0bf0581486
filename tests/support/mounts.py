"""Real filesystems, mounted for one test. This needs root."""

import os
import shutil
from contextlib import contextmanager

from support.machine import WINDOWS, missing, run


def _succeed(*command):
    if WINDOWS or os.geteuid() or not shutil.which(command[0]):
        missing(f"{command[0]}, run as root,")
    done = run(*command)
    assert done.returncode == 0, done
    return done.stdout.strip()


@contextmanager
def mounted(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    _succeed("mount", *arguments, folder)
    try:
        yield folder
    finally:
        _succeed("umount", folder)


def _image(folder, *make):
    image = folder.with_suffix(".img")
    image.parent.mkdir(parents=True, exist_ok=True)
    with image.open("wb") as file:
        file.truncate(256 * 2**20)
    _succeed(*make, image)
    return image


def whole_seconds(folder):
    """ext4 with small inodes, whose file times have no fractions."""
    return mounted(folder, "-o", "loop", _image(folder, "mkfs.ext4", "-q", "-I", "128"))


def btrfs(folder):
    return mounted(folder, "-o", "loop", _image(folder, "mkfs.btrfs", "-q"))


@contextmanager
def exfat(folder):
    device = _succeed("losetup", "--find", "--show", _image(folder, "mkfs.exfat"))
    try:
        with mounted(folder, "-t", "exfat-fuse", device):
            yield folder
    finally:
        _succeed("losetup", "--detach", device)
