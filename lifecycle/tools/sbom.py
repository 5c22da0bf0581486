"""`tools sbom`: one CycloneDX file for a project's tools, and for what is built into them."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from packageurl import PackageURL

from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.tools import obtaining, projects, sync
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.locks import urls
from strongroom.locks.lock import Lock
from strongroom.locks.tools_file import Tool
from strongroom.release.recipes import binaries
from strongroom.sbom import cargo, distributions, document, go, npm, supplied
from strongroom.sbom.check import BadSbom
from strongroom.sbom.parts import Part
from strongroom.system import limits
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

_ON_GITHUB = "https://github.com/"


class ToolsSbom(TypedDict):
    file: str
    sbom: dict[str, Any]
    warnings: list[str]


def sbom_of(tool_paths: ToolPaths, project: Project, reporter: Reporter) -> ToolsSbom:
    """Return the project's SBOM. Each tool's build for this machine is fetched and read."""
    listed: list[Part] = []
    libraries: dict[str, Part] = {}
    unmatched = []
    with projects.held(tool_paths, project, reporter) as contents:
        runnable = sync.runnable_locks(contents)
        needed = [contents.tools[name] for name in runnable]
        sync.apply(tool_paths, project, contents, contents, needed, Fetching(), reporter)
        for tool in contents.tools.values():
            tool.require_version_as_pinned()
            lock = runnable.get(tool.name)
            runtime = obtaining.find_intact(tool_paths, lock) if lock else None
            inside = _parts_in(runtime, lock) if runtime and lock else []
            purls = {part.purl: part for part in inside if part.purl and part.is_shipped}
            for purl, part in purls.items():
                libraries[purl] = part._replace(ref=purl, depends_on=None, is_own=False)
            if lock and not any(part.version for part in purls.values()):
                unmatched.append(tool.name)
            listed.append(_part_for(tool, lock)._replace(depends_on=tuple(purls) or None))
    name = os.path.basename(project.folder) or "project"
    written = document.write_for_project(name, listed, list(libraries.values()))
    warnings = (
        [f"No scanner can match {', '.join(unmatched)}: no packages are listed inside."]
        if unmatched
        else []
    )
    reporter.warn_all(warnings)
    return ToolsSbom(file=project.file, sbom=json.loads(written), warnings=warnings)


def _part_for(tool: Tool, lock: Lock | None) -> Part:
    source = tool.upstream.source
    if source.startswith(_ON_GITHUB) and tool.upstream.tag and source.count("/") == 4:
        owner, repository = source.removeprefix(_ON_GITHUB).split("/")
        purl = PackageURL("github", owner.lower(), repository.lower(), tool.upstream.tag)
    else:
        qualifiers = {"download_url": urls.shown(lock.archive.url)} if lock else {}
        purl = PackageURL("generic", None, tool.name, tool.version, qualifiers)
    return Part(
        ref=f"tool:{tool.name}",
        name=tool.name,
        version=tool.version,
        purl=purl.to_string(),
        sha256=lock.archive.sha256 if lock else None,
        source=urls.shown(source),
        is_own=True,
    )


def _parts_in(runtime: Runtime, lock: Lock) -> list[Part]:
    top = Path(runtime.files)
    files = {
        name: top / name for name, found in trees.walk(runtime.files) if stat.S_ISREG(found.st_mode)
    }
    main = lock.executable.path
    parts = [
        *(_with_version(part, lock) for part in go.find(files, main, top).parts),
        *distributions.find(files).parts,
        *npm.find(files, main).parts,
    ]
    for name in {program.path for program in lock.all_programs}:
        with suppress(binaries.NotRunnable, BadSbom):
            crates = binaries.inspect_executable(files[name], None).auditable
            parts += cargo.from_auditable(crates).parts if crates else []
    for name, path in files.items():
        if name.endswith(".cdx.json") and path.stat().st_size <= limits.SBOM_BYTES:
            with suppress(BadSbom):
                parts += supplied.read(path.read_bytes(), lock.executable.sha256).parts
    return parts


def _with_version(part: Part, lock: Lock) -> Part:
    """Give a Go program's own module the pin's version, since most builds record none."""
    if not part.is_own or part.version or part.purl is None:
        return part
    version = f"v{lock.version}"
    purl = PackageURL.from_string(part.purl)._replace(version=version).to_string()
    return part._replace(version=version, purl=purl)
