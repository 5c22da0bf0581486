"""Debian packages, built by `dpkg-deb`."""

from collections.abc import Sequence
from pathlib import Path

from strongroom.installer.plain import tree
from strongroom.locks.index import Package
from strongroom.release.packages import linux_root
from strongroom.release.packages.job import Built, Job, run_tool
from strongroom.release.packages.linux_root import Root
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import trees

TOOLS = {
    "dpkg-deb": "dpkg",
}
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", None: "all"}


def default_name(job: Job) -> str:
    return job.lock.name.replace("_", "-")


def build(job: Job) -> list[Built]:
    version = linux_root.version_of(job)
    built = []
    for root in linux_root.roots(job):
        # GitHub would rename a file that has a tilde in its name.
        name = f"{job.name}_{version.replace('~', '.')}_{_ARCHITECTURES[root.processor]}.deb"
        with trees.scratch_folder() as scratch:
            folder = Path(scratch, "root")
            linux_root.write(folder, job, root, "vendor-completions")
            control = _control(job, root, version, trees.size_of(str(folder))).encode()
            tree.write(str(folder), [Entry("DEBIAN/control", "file", len(control), [control])])
            command = ["dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build"]
            run_tool([*command, str(folder), str(job.folder / name)], Path(scratch))
        built.append(Built(job.folder / name, job.name, version))
    return built


def _control(job: Job, root: Root, version: str, size: int) -> str:
    glibc = root.core.lock.requires.glibc
    depends = [
        *([f"libc6 (>= {glibc})"] if glibc else []),
        *(["python3 (>= 3.10)"] if root.needs_python else []),
        *(["nodejs"] if root.needs_node else []),
    ]
    fields = {
        "Package": job.name,
        "Version": version,
        "Architecture": _ARCHITECTURES[root.processor],
        "Maintainer": job.settings.maintainer or f"The publisher of {job.lock.name}",
        "Installed-Size": str(size // 1024 + 1),
        "Depends": ", ".join(depends),
        "Section": "utils",
        "Priority": "optional",
        "Homepage": job.homepage,
        "Description": job.summary,
    }
    return "".join(f"{key}: {' '.join(value.split())}\n" for key, value in fields.items() if value)


def upload_commands(_packages: Sequence[Package], _site: Path, _channel: str) -> list[str]:
    return []  # `publish` puts them on the release's page.


def how_to_take_back(packages: Sequence[Package], _reason: str) -> list[str]:
    return [f"delete {each.path} from any apt repository that you put it in" for each in packages]
