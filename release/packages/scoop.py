"""A Scoop manifest, which pins the Windows cores."""

import json
from collections.abc import Sequence
from pathlib import Path

from strongroom.installer.plain import tree
from strongroom.locks.index import Package
from strongroom.release.packages.job import Built, Core, Job, Unsuited
from strongroom.release.site.install_scripts import machines

TOOLS: dict[str, str] = {}
_ARCHITECTURES = {"windows-x86_64": "64bit", "windows-aarch64": "arm64"}


def default_name(job: Job) -> str:
    return job.lock.name


def windows_cores(job: Job) -> list[Core]:
    """Return the Windows cores, whose commands must need nothing but their programs."""
    job.require_public_addresses()
    cores = list(
        {core.lock.platform: core for core in job.native_by_machine("windows").values()}.values()
    )
    for lock in (core.lock for core in cores):
        if lock.env or any(program.args for program in lock.all_programs):
            raise Unsuited("it cannot give a command variables or arguments of its own")
    return cores


def build(job: Job) -> list[Built]:
    version = job.lock.version.replace("~", "-").replace("!", "-")
    manifest = {
        "version": version,
        "description": job.summary,
        "homepage": job.homepage,
        "license": (job.settings.license or "Unknown").replace(" OR ", "|").replace(" AND ", ","),
        "architecture": {
            _ARCHITECTURES[core.lock.platform]: _download(core) for core in windows_cores(job)
        },
    }
    path = job.site / f"{job.lock.name}-{job.lock.version}-scoop.json"
    path.write_bytes(json.dumps(manifest, indent=4).encode() + b"\n")
    return [Built(path, job.name, version)]


def _download(core: Core) -> dict[str, object]:
    lock = core.lock
    paths = {
        name: tree.below(core.top, tree.program_of(lock, name).path) for name in lock.command_names
    }
    address = machines.encoded(lock.archive.url)
    return {
        # Scoop knows an archive by its name, which a fragment can give it.
        "url": address if address.endswith(".zip") else f"{address}#/core.zip",
        "hash": lock.archive.sha256,
        "extract_dir": core.top,
        "bin": [[path.replace("/", "\\"), name] for name, path in paths.items()],
    }


def upload_commands(_packages: Sequence[Package], _site: Path, _channel: str) -> list[str]:
    return []  # `publish --bucket` commits it.


def how_to_take_back(_packages: Sequence[Package], _reason: str) -> list[str]:
    return ["run `strongroom publish` with --bucket, which puts the newest version's manifest back"]
