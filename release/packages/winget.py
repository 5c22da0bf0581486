"""The three manifests that winget's repository wants for one version."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from strongroom.installer.plain import tree
from strongroom.locks.index import Package
from strongroom.release.packages import scoop
from strongroom.release.packages.job import Built, Core, Job, Unsuited
from strongroom.release.site.install_scripts import machines
from strongroom.system.shell.scripts import shell

TOOLS: dict[str, str] = {}
_SCHEMA = "1.10.0"
_ARCHITECTURES = {"windows-x86_64": "x64", "windows-aarch64": "arm64"}
_LONGEST_ALIAS = 40


def default_name(job: Job) -> str:
    return ".".join(re.sub(r"[^\w-]", "-", word)[:32] for word in (job.owner, job.lock.name))


def build(job: Job) -> list[Built]:
    version = job.lock.version
    installers = [line for core in scoop.windows_cores(job) for line in _installer(core)]
    about = {
        "PackageLocale": "en-US",
        "Publisher": job.name.partition(".")[0].ljust(2),
        "PackageName": job.lock.name.ljust(2),
        "PackageUrl": job.homepage or "",
        "License": (job.settings.license or "Unknown")[:512].ljust(3),
        "ShortDescription": job.summary[:256].ljust(3),
    }
    bodies = {
        "": ("version", ['DefaultLocale: "en-US"']),
        ".installer": ("installer", ["InstallerType: zip", "Installers:", *installers]),
        ".locale.en-US": (
            "defaultLocale",
            [f"{key}: {_text(each)}" for key, each in about.items()],
        ),
    }
    folder = job.folder.joinpath("manifests", job.name[0].lower(), *job.name.split("."), version)
    folder.mkdir(parents=True)
    built = []
    for ending, (kind, body) in bodies.items():
        schema = f"https://aka.ms/winget-manifest.{kind}.{_SCHEMA}.schema.json"
        lines = [
            f"# yaml-language-server: $schema={schema}",
            f"PackageIdentifier: {_text(job.name)}",
            f"PackageVersion: {_text(version)}",
            *body,
            f"ManifestType: {kind}",
            f"ManifestVersion: {_SCHEMA}",
        ]
        path = folder / f"{job.name}{ending}.yaml"
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        built.append(Built(path, job.name, version))
    return built


def _installer(core: Core) -> list[str]:
    lock = core.lock
    lines = [
        f"- Architecture: {_ARCHITECTURES[lock.platform]}",
        f"  InstallerUrl: {_text(machines.encoded(lock.archive.url))}",
        f"  InstallerSha256: {_text(lock.archive.sha256.upper())}",
        "  NestedInstallerType: portable",
        "  NestedInstallerFiles:",
    ]
    paths = {name: tree.program_of(lock, name).path for name in lock.command_names}
    for name, path in paths.items():
        is_shared = list(paths.values()).count(path) > 1
        if is_shared or not path.lower().endswith(".exe") or len(name) > _LONGEST_ALIAS:
            raise Unsuited(f"each command needs an .exe of its own and a short name, unlike {name}")
        lines.append(f"  - RelativeFilePath: {_text(path.replace('/', chr(92)))}")
        lines.append(f"    PortableCommandAlias: {_text(name)}")
    # Through winget's link, a program would not find the libraries beside it.
    if any(entry.name.lower().endswith(".dll") for entry in core.entries()):
        lines.append("  ArchiveBinariesDependOnPath: true")
    return lines


def _text(value: str) -> str:
    """Quote a text for YAML."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", value)
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def upload_commands(packages: Sequence[Package], site: Path, _channel: str) -> list[str]:
    return [shell.line("wingetcreate", "submit", str((site / packages[0].path).parent))]


def how_to_take_back(packages: Sequence[Package], _reason: str) -> list[str]:
    folder = posixpath.dirname(packages[0].path).removeprefix("packages/winget/")
    return [f"delete {folder} from winget-pkgs, in a pull request"]
