"""What programs can rely on, read from the real commands and API, as one line for each fact."""

import inspect
import json
import re

import strongroom
from support.agents.plugins import tally_recipe
from support.machine import ROOT
from support.publisher import without_history

# Answers as Codex does while it has no plugin, which is enough to fill a result's `hosts`.
_CODEX = """#!/bin/sh
echo '{"version": "1.0.0", "marketplaces": [], "installed": []}'
"""


def commands_and_flags(user):
    overview = user.run("--help").stdout
    facts = {f"flag {flag}" for flag in _flags_in(overview)}
    of_tools = [f"tools {name}" for name in _commands_in(user.run("tools", "--help").stdout)]
    for command in [*_commands_in(overview), *of_tools]:
        facts.add(f"command {command}")
        flags = _flags_in(user.run(*command.split(), "--help").stdout)
        facts |= {f"flag {command} {flag}" for flag in flags}
    return facts


def _commands_in(help_text):
    return re.findall(r"^  ([a-z]+) +[a-z]", help_text, re.MULTILINE)


def _flags_in(help_text):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", help_text, re.MULTILINE)


def api():
    facts = set()
    for name in strongroom.__all__:
        facts |= _signature(name, getattr(strongroom, name))
    error = strongroom.StrongroomError("usage", "text", hint="text")
    for value in (strongroom.Reporter(), error):
        owner = type(value).__name__
        for name in {*vars(value), *vars(type(value))}:
            if name.startswith("_"):
                continue
            facts.add(f"api {owner}.{name}")
            if callable(getattr(value, name)):
                facts |= _signature(f"{owner}.{name}", getattr(value, name))
    return facts


def _signature(name, function):
    facts = {f"api {name}"}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        facts.add(f"api {name}({parameter.name})")
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            facts.add(f"api {name}({parameter.name}) at position {position}")
        if parameter.default is not parameter.empty:
            facts.add(f"api {name}({parameter.name}={parameter.default!r})")
    return facts


def exit_codes():
    from strongroom.system.errors import EXIT_CODES

    return {f"error {code} exits {number}" for code, number in EXIT_CODES.items()}


def ansible_options():
    facts = set()
    for module in (ROOT / "fleet/plugins").glob("*/*.py"):
        for section, block in re.findall(
            r'^(\w+) = r?"""(.*?)"""', module.read_text(), re.M | re.S
        ):
            if section == "RETURN":
                names = re.findall(r"^(\w+):", block, re.MULTILINE)
                facts |= {f"ansible {module.stem} returns {name}" for name in names}
            elif section == "DOCUMENTATION":
                names = re.findall(r"^  (\w+):", block.partition("\noptions:")[2], re.MULTILINE)
                facts |= {f"ansible {module.stem} takes {name}" for name in names}
    return facts


def json_keys(user, publisher, programs):
    """Take an app through every command. `programs` is a folder that comes first on PATH."""
    facts = set()

    def record(label, *arguments):
        result = json.loads(user.run(*arguments, "--json").stdout)
        assert result["ok"] or label in ("error", "doctor"), result
        facts.update(f"key {label}: {path}" for path in _key_paths(result))

    (programs / "codex").write_text(_CODEX)
    (programs / "codex").chmod(0o755)
    site = user.folder / "site"
    recipe = tally_recipe(publisher)
    record("error", "status", "tally")
    record("completion", "completion", "bash")
    record("keygen", "keygen", "--out", "signing")
    record("init", "init", publisher.recipe().parent / "src/bin/demo")
    record("release", "release", recipe, "--out", site)
    pinned = ["--name", "tally", "--version", "1", "--executable", "tally-1.0.0-any/tally.py"]
    core = site / "tally-1.0.0-any.zip"
    record("lock", "lock", core, *pinned, "--interpreter", "python", "--out", "tally.toml")
    record("verify", "verify", site)
    record("install", "install", site)
    record("pack", "pack", tally_recipe(publisher, "2.0.0"), "--out", without_history(site))
    record("update --check", "update", "tally", "--check")
    record("update", "update", "tally")
    record("update --all", "update", "--all")
    record("rollback", "rollback", "tally")
    record("sbom", "sbom", "tally", "--table")
    record("backup", "backup", "tally", "--destination", "backup.zip")
    record("restore", "restore", "tally", "--backup", "backup.zip")
    record("reset", "reset", "tally", "--confirm", "RESET-TALLY")
    record("status NAME", "status", "tally")
    record("status", "status")
    record("doctor", "doctor")
    record("prune", "prune", "tally", "--confirm", "DELETE-TALLY")
    record("uninstall", "uninstall", "tally")
    record("release", "release", tally_recipe(publisher, "3.0.0"), "--out", site)
    record("withdraw", "withdraw", site, "--version", "3.0.0", "--reason", "It is broken.")
    return facts


def tools_keys(hub, project):
    facts = set()

    def record(command, *arguments):
        result = project.tools(command, *arguments)
        facts.update(f"tools-key {command}: {path}" for path in _key_paths(result))

    hub.release("demo", "v1.0.0")
    record("add", "github:acme/demo")
    hub.release("demo", "v1.1.0")
    for command in ("list", "sync", "outdated", "upgrade", "sbom"):
        record(command)
    record("remove", "demo")
    record("clean")
    return facts


def _key_paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _key_paths(item, f"{prefix}[]")
    elif isinstance(value, dict) and prefix != ".sbom":  # The SBOM's keys are CycloneDX's own.
        for key, item in value.items():
            yield f"{prefix}.{key}"
            yield from _key_paths(item, f"{prefix}.{key}")
