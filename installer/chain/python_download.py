"""Fetch the bundled Python that a release's index pins, where the home has none that will do."""

import os

from strongroom.installer.chain.fetch import fetch_pinned
from strongroom.installer.chain.layout import Layout
from strongroom.installer.chain.unpacking import Unpacker
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.installed.runtimes.bundled_pythons import KeptPython
from strongroom.installer.launch.home import Runtime
from strongroom.installer.sources.source import OfferedPython
from strongroom.locks.lock import Archive, Sha256
from strongroom.system import machine
from strongroom.system.archives import registry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


def fetch(offered: OfferedPython, home: str, parent: str, reporter: Reporter) -> KeptPython:
    """Download it below `parent`, and keep it in the home. The caller holds `in_use`."""
    pin = offered.pin
    reporter.note(f"Fetching Python {pin.version}, which comes with this version")
    archive = Archive(pin.name, pin.size, Sha256(pin.sha256))
    with trees.scratch_folder(parent) as scratch:
        unpacked = Runtime(scratch)
        with fetch_pinned(archive, offered.places, f"{scratch}/download", reporter) as pinned:
            entries = registry.of_file(pinned.file, pin.name).read_entries(pinned.file, "")
            Unpacker(unpacked, Layout(system=machine.this_machine().os)).add(entries)
        python = bundled_pythons.at(os.path.join(unpacked.files, bundled_pythons.ARCHIVE_TOP))
        if python is None or python.description.version != pin.version:
            message = f"{pin.name} is not the Python that the index describes."
            raise StrongroomError("unsafe_layout", message, hint="Tell the publisher.")
        return bundled_pythons.keep(home, python)
