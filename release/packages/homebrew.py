"""A Homebrew formula, which pins the plain copies' tarballs."""

import re
from collections.abc import Sequence
from pathlib import Path

from strongroom.installer.plain import tree
from strongroom.locks.index import Package
from strongroom.release.packages.job import Built, Core, Job, Unsuited
from strongroom.release.site.install_scripts import machines
from strongroom.system.filesystem import digests

TOOLS: dict[str, str] = {}
_LONGEST_DESCRIPTION = 80
_PROCESSORS = {"aarch64": ":arm64", "x86_64": ":x86_64"}


def default_name(job: Job) -> str:
    return job.lock.name


def build(job: Job) -> list[Built]:
    job.require_public_addresses()
    cores = job.native_by_machine("macos", "linux")
    systems = [each for each in ("macos", "linux") if _processors(cores, each)]
    if not systems:
        raise Unsuited("there is no core for macOS, or for Linux with glibc")
    main = next(core for name, core in cores.items() if not name.endswith("-musl"))
    class_name = re.sub(r"[-_.]+(.?)", lambda found: found[1].upper(), job.name.capitalize())
    lines = [
        f"desc {_text(_description(job))}",
        f"homepage {_text(job.homepage or '')}",
        f"version {_text(job.lock.version)}",
        *_license(job.settings.license or ""),
        *(["", f"depends_on :{systems[0]}"] if len(systems) == 1 else []),
        *_downloads("macos", cores, main),
        *_downloads("linux", cores, main),
        "",
        *_block("def install", _install(cores)),
        "",
        *_block("test do", [_test(main)]),
    ]
    path = job.site / f"{job.lock.name}-{job.lock.version}-homebrew.rb"
    formula = ["# Made by Strongroom.", *_block(f"class {class_name} < Formula", lines)]
    path.write_bytes("".join(f"{line}\n" for line in formula).encode())
    return [Built(path, job.name, job.lock.version)]


def _processors(cores: dict[str, Core], system: str) -> list[str]:
    return [each for each in _PROCESSORS if f"{system}-{each}" in cores]


def _downloads(system: str, cores: dict[str, Core], main: Core) -> list[str]:
    """Give every machine an address, or Homebrew cannot load the tap. `depends_on` refuses some."""
    processors = _processors(cores, system)
    arm, intel = (_pin(cores.get(f"{system}-{each}", main)) for each in _PROCESSORS)
    lines = [f"depends_on arch: {_PROCESSORS[processors[0]]}"] if len(processors) == 1 else []
    lines += ["if Hardware::CPU.arm?", *_indented(arm), "else", *_indented(intel), "end"]
    return ["", *_block(f"on_{system} do", lines)]


def _pin(core: Core) -> list[str]:
    if core.tarball is None:
        raise Unsuited(f"{core.lock.platform} has no tarball. Release that platform again")
    address = machines.encoded(machines.addresses_beside(core.lock, core.tarball.name)[0])
    return [f"url {_text(address)}", f'sha256 "{digests.sha256_of_file(str(core.tarball))}"']


def _install(cores: dict[str, Core]) -> list[str]:
    folders = {
        place.rpartition("/")[0] for core in cores.values() for place in tree.places(core.lock)
    }
    lines = ['libexec.install(buildpath.children - [buildpath/".brew_home"])']
    for folder in sorted(folders):
        target = folder.replace("share/bash-completion/completions", "etc/bash_completion.d")
        links = f'libexec.glob("{tree.OWN_FOLDER}/{folder}/*")'
        lines.append(f'(prefix/"{target}").install_symlink {links}')
    return lines


def _test(core: Core) -> str:
    lock, name = core.lock, core.lock.command_names[0]
    if lock.profile and tree.program_of(lock, name) == lock.executable:
        return ", ".join([f"system bin/{_text(name)}", *map(_text, lock.profile.args)])
    return f"assert_path_exists bin/{_text(name)}"


def _description(job: Job) -> str:
    """Word the description as `brew audit` wants it: short, with no article and no full stop."""
    text = re.sub(
        r"(?i)^(the|an?) ", "", job.summary if job.settings.description else "command-line program"
    )
    if len(text) > _LONGEST_DESCRIPTION:
        text = text[: _LONGEST_DESCRIPTION + 1].rpartition(" ")[0] or text[:_LONGEST_DESCRIPTION]
    return (text[:1].upper() + text[1:]).rstrip(". ") or "Command-line program"


def _license(expression: str) -> list[str]:
    """Translate a plain SPDX expression. One with brackets or exceptions is left out."""
    for word, key in ((" OR ", "any_of"), (" AND ", "all_of")):
        names = expression.split(word)
        if all(re.fullmatch(r"[\w.+-]+", name) for name in names):
            listed = ", ".join(map(_text, names))
            return [f"license {key}: [{listed}]" if len(names) > 1 else f"license {listed}"]
    return []


def _block(start: str, lines: list[str]) -> list[str]:
    return [start, *_indented(lines), "end"]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in lines]


def _text(value: str) -> str:
    """Quote a text for Ruby, which would otherwise run whatever follows a `#`."""
    escaped = re.sub(r'["\\]|#(?=[{$@])', r"\\\g<0>", value)
    return '"' + re.sub(r"[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def upload_commands(_packages: Sequence[Package], _site: Path, _channel: str) -> list[str]:
    return []  # `publish --tap` commits it.


def how_to_take_back(_packages: Sequence[Package], _reason: str) -> list[str]:
    return [
        "run `strongroom publish` with --tap, which puts the formula of the newest version back"
    ]
