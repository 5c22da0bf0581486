"""The example plugin, released in one version or another."""

import json
import os
import shutil
import subprocess

import tomli
import tomli_w

import strongroom
from support.machine import ROOT, WINDOWS


def tally_recipe(publisher, version="1.0.0", swap=("", ""), skill="", plugin=None, **keys):
    """`swap` replaces a text in the core, and `skill` is added to the skill."""
    folder = publisher.new_folder() / "tally"
    shutil.copytree(ROOT / "examples/tally", folder)
    core, recipe = folder / "tally.py", folder / "strongroom.toml"
    assert swap[0] in core.read_text()
    core.write_text(core.read_text().replace("1.0.0", version).replace(*swap))
    with (folder / "plugin/skills/count/SKILL.md").open("a") as file:
        file.write(skill)
    values = tomli.loads(recipe.read_text()) | {"version": version, **keys}
    values["plugin"] |= plugin or {}
    recipe.write_text(tomli_w.dumps(values))
    return recipe


def tally_release(publisher, version="1.0.0", out=None, sign=None, break_updates=False, **keys):
    recipe = tally_recipe(publisher, version, **keys)
    out = out or recipe.parent / "dist"
    strongroom.build_release(recipe, out=out, sign=sign, break_updates=break_updates)
    return out


def neighbour(folder, name="other", marketplace="others"):
    """Somebody else's marketplace, with one plugin."""
    local = {"source": "local", "path": "./plugin"}
    for path, document in {
        ".agents/plugins/marketplace.json": {
            "name": marketplace,
            "plugins": [{"name": name, "source": local}],
        },
        ".claude-plugin/marketplace.json": {
            "name": marketplace,
            "owner": {"name": "others"},
            "plugins": [{"name": name, "source": "./plugin"}],
        },
        "plugin/.codex-plugin/plugin.json": {"name": name, "version": "1.0.0"},
        "plugin/.claude-plugin/plugin.json": {"name": name, "version": "1.0.0"},
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(json.dumps(document))
    return folder


def start_hook(plugin, event):
    """Run the plugin's SessionStart line as a host does: on Windows, as Codex does."""
    file = "strongroom/codex-hooks.json" if WINDOWS else "hooks/hooks.json"
    (group,) = json.loads((plugin / file).read_text())["hooks"]["SessionStart"]
    line = group["hooks"][0]["commandWindows" if WINDOWS else "command"]
    environment = {**os.environ, "CLAUDE_PLUGIN_ROOT": str(plugin), "PLUGIN_ROOT": str(plugin)}
    return subprocess.run(
        line, shell=True, env=environment, input=event, capture_output=True, text=True
    )
