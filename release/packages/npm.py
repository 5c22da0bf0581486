"""npm packages: one for each platform, and one that selects among them with no install script."""

import json
import shlex
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from strongroom.locks.index import STABLE, Package
from strongroom.release.packages.job import Built, Core, Job, Unsuited, split_version
from strongroom.release.projects.node import PROCESSORS, SYSTEMS
from strongroom.system.archives import tar_writer
from strongroom.system.archives.entries import Entry

TOOLS: dict[str, str] = {}
_STARTER = r"""'use strict';
// Start a command from whichever of the platforms' packages npm has installed.
const { spawn } = require('child_process');
const path = require('path');
const own = require('./package.json');

function installed() {
  const found = Object.keys(own.optionalDependencies).flatMap((name) => {
    try {
      const file = require.resolve(name + '/package.json');
      return [{ ...require(file), core: path.join(path.dirname(file), 'core') }];
    } catch {
      return [];
    }
  }).filter((each) => each.os.includes(process.platform) && each.cpu.includes(process.arch));
  if (found.length < 2) return found[0];
  // An old npm ignores `libc`, and installs both.
  const libc = process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl';
  return found.find((each) => (each.libc || []).includes(libc)) || found[0];
}

module.exports = (name) => {
  const chosen = installed();
  const command = chosen && chosen.commands[name];
  if (!command) {
    console.error(`${own.name} has no ${name} for ${process.platform} on ${process.arch}, ` +
      'or it was installed without its optional dependencies.');
    process.exit(126);
  }
  const fill = (text) => text.split('{runtime}').join(chosen.core);
  const env = { ...process.env };
  for (const [variable, value] of Object.entries(command.env)) env[variable] = fill(value);
  const words = [...command.args.map(fill), ...process.argv.slice(2)];
  const child = spawn(path.join(chosen.core, command.path), words, { env, stdio: 'inherit' });
  // A terminal sends Ctrl-C to the program too, which must not get it twice.
  process.on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'));
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('error', (error) => {
    console.error(`${name}: ${error.message}`);
    process.exit(126);
  });
  child.on('exit', (code, signal) => {
    process.exitCode = signal ? 128 + require('os').constants.signals[signal] : code;
  });
};
"""


def default_name(job: Job) -> str:
    return job.lock.name


def build(job: Job) -> list[Built]:
    version = _version_of(job)
    cores = job.native_by_machine(*SYSTEMS)
    about = {
        "version": version,
        "description": job.summary,
        "license": job.settings.license,
        "homepage": job.homepage,
    }
    built = []
    for platform, core in {core.lock.platform: core for core in cores.values()}.items():
        machines = [name for name in cores if cores[name] is core]
        manifest = {"name": f"{job.name}-{platform}", **about, **_runs_on(core, machines)}
        files = (each._replace(name=f"core/{each.name}") for each in core.without_links())
        built.append(_write(job, manifest, files))
    commands = sorted({name for core in cores.values() for name in core.lock.command_names})
    manifest = {
        "name": job.name,
        **about,
        "bin": {name: f"bin/{name}.js" for name in commands},
        "optionalDependencies": {each.name: version for each in built},
    }
    own = {
        "start.js": _STARTER.encode(),
        **{f"bin/{name}.js": _command(name) for name in commands},
        **{name.replace("/", "-"): text for name, text in job.cores[0].licenses().items()},
    }
    entries = (_file(name, content) for name, content in own.items())
    return [*built, _write(job, manifest, entries)]  # It comes last, since it needs the others.


def _runs_on(core: Core, machines: list[str]) -> dict[str, object]:
    on_linux = [name for name in machines if name.startswith("linux")]
    libcs = sorted({"musl" if name.endswith("-musl") else "glibc" for name in on_linux})
    return {
        "os": sorted({SYSTEMS[name.split("-")[0]] for name in machines}),
        "cpu": sorted({PROCESSORS[name.split("-")[1]] for name in machines}),
        "libc": libcs if len(libcs) == 1 and on_linux == machines else None,
        "preferUnplugged": True,  # Yarn must not leave a program inside a ZIP.
        "commands": core.commands(),
    }


def _command(name: str) -> bytes:
    return f"#!/usr/bin/env node\nrequire('../start.js')({json.dumps(name)});\n".encode()


def _file(name: str, content: bytes) -> Entry:
    return Entry(name, "file", len(content), [content], content.startswith(b"#!"))


def _write(job: Job, manifest: dict[str, object], entries: Iterable[Entry]) -> Built:
    name, version = str(manifest["name"]), str(manifest["version"])
    path = job.folder / f"{name.removeprefix('@').replace('/', '-')}-{version}.tgz"
    stated = {key: value for key, value in manifest.items() if value is not None}
    everything = chain([_file("package.json", json.dumps(stated, indent=2).encode())], entries)
    with path.open("xb") as file:
        tar_writer.write(file, (each._replace(name=f"package/{each.name}") for each in everything))
    return Built(path, name, version)


def _version_of(job: Job) -> str:
    numbers, rest, is_beta = split_version(job.lock.version)
    parts = [str(int(number)) for number in numbers.split(".")]
    if len(parts) > 3 or (rest and not is_beta):
        raise Unsuited(f"its versions have three numbers, which {job.lock.version} does not fit")
    words = (str(int(word)) if word.isdigit() else word for word in rest.split("."))
    return ".".join([*parts, "0", "0"][:3]) + (f"-{'.'.join(words)}" if rest else "")


def upload_commands(packages: Sequence[Package], site: Path, channel: str) -> list[str]:
    tag = [] if channel == STABLE else ["--tag", channel]
    return [
        shlex.join(["npm", "publish", str(site / each.path), "--access", "public", *tag])
        for each in packages
    ]


def how_to_take_back(packages: Sequence[Package], reason: str) -> list[str]:
    main = packages[-1]
    return [shlex.join(["npm", "deprecate", "--", f"{main.name}@{main.version}", reason])]
