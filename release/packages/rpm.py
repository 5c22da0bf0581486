"""RPM packages, built by `rpmbuild`."""

import posixpath
import shutil
from collections.abc import Sequence
from pathlib import Path

from strongroom.locks.index import Package
from strongroom.release.packages import linux_root
from strongroom.release.packages.job import Built, Job, run_tool
from strongroom.release.packages.linux_root import Root
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees

TOOLS = {"rpmbuild": "rpm (rpm-build on Fedora)", "rpm": "rpm"}
# The first two keep rpmbuild from stripping or rewriting any file. The rest fix its bytes.
_MACROS = """\
%global __spec_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _binary_filedigest_algorithm 8
%global _buildhost strongroom
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global build_mtime_policy clamp_to_source_date_epoch
"""


def default_name(job: Job) -> str:
    return job.lock.name


def build(job: Job) -> list[Built]:
    version = linux_root.version_of(job)
    built = []
    for root in linux_root.roots(job):
        processor = root.processor or "noarch"
        path = job.folder / f"{job.name}-{version.replace('~', '.')}-1.{processor}.rpm"
        with trees.scratch_folder() as scratch:
            folder = Path(scratch)
            links = linux_root.write(folder / "root", job, root, "site-functions")
            (folder / "app.spec").write_bytes(_spec(job, root, version, links).encode())
            command = ["rpmbuild", "-bb", "--target", f"{processor}-linux", "app.spec"]
            places = ["--define", f"_topdir {scratch}", "--define", f"_tmppath {scratch}"]
            run_tool([*command, *places], folder, {"PAYLOAD": str(folder / "root")})
            (made,) = folder.glob("RPMS/*/*.rpm")
            _require_same_programs(made, root)
            shutil.move(made, path)
        built.append(Built(path, job.name, version))
    return built


def _spec(job: Job, root: Root, version: str, links: list[str]) -> str:
    glibc = root.core.lock.requires.glibc
    requires = [
        *([f"glibc >= {glibc}"] if glibc else []),
        *(["python3 >= 3.10"] if root.needs_python else []),
        *(["nodejs"] if root.needs_node else []),
    ]
    tags = {
        "Name": job.name,
        "Version": version,
        "Release": "1",
        "Summary": job.summary,
        "License": job.settings.license or "Unknown",
        "URL": job.homepage,
        "Packager": job.settings.maintainer,
        "Requires": ", ".join(requires),
        "AutoReqProv": "no",
    }
    # Only our own folders are named, since a file's name would be read as a pattern.
    patterns = sorted({f"{posixpath.dirname(link)}/*" for link in links})
    lines = [
        *(f"{tag}: {_text(value)}" for tag, value in tags.items() if value),
        "%description",
        f"{job.name}: {_text(job.summary)}",
        "%install",
        'cp -a "$PAYLOAD/." "$RPM_BUILD_ROOT"',
        "%files",
        "%defattr(-, root, root, -)",
        *(f"/usr/lib/{job.name}", f"/usr/share/doc/{job.name}", *patterns),
    ]
    return _MACROS + "".join(f"{line}\n" for line in lines)


def _text(value: str) -> str:
    """Keep a recipe's text from being read as a macro, or as going on in the next line."""
    return " ".join(value.split()).replace("%", "%%").rstrip("\\")


def _require_same_programs(package: Path, root: Root) -> None:
    """Refuse a package in which a distribution's own macros have changed a program."""
    query = ["rpm", "--query", "--package", "--queryformat", "[%{FILEDIGESTS}\n]", str(package)]
    sha256s = run_tool(query, package.parent).split()
    for program in root.core.lock.all_programs:
        if program.sha256 not in sha256s:
            message = f"rpmbuild has changed {program.path}."
            hint = "Build on a machine without macros of its own, such as Debian."
            raise StrongroomError("executable_mismatch", message, hint=hint)


def upload_commands(_packages: Sequence[Package], _site: Path, _channel: str) -> list[str]:
    return []  # `publish` puts them on the release's page.


def how_to_take_back(packages: Sequence[Package], _reason: str) -> list[str]:
    return [f"delete {each.path} from any rpm repository that you put it in" for each in packages]
