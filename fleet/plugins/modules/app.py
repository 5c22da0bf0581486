#!/usr/bin/python
import glob
import os
import sys
import zipfile

from ..module_utils.target import Answer, Target

DOCUMENTATION = """
module: app
short_description: Install, update or remove a Strongroom app
description:
  - Runs C(strongroom install) or C(strongroom uninstall), with all of their checks and guards.
  - In check mode it applies the guards, and does not fetch or check the core.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  state:
    description: C(present) needs O(bundle) or O(source), and C(absent) needs O(name).
    choices: [present, absent]
    default: present
    type: str
  bundle:
    description:
      - A bundle on the controller, by its path from the working folder or from C(files/).
      - It is pushed, and leaves a C(strongroom) command too.
    type: str
  source:
    description: A lock, or a folder or URL that holds locks, as the target reaches it.
    type: str
  key:
    description: The line of a minisign public key to pin.
    type: str
  version:
    description: The version to take from O(source), and to hold. Quote it, so that 1.10 stays 1.10.
    type: str
  channel:
    description: The channel of O(source) to follow, such as C(beta). It ends a hold.
    type: str
  options:
    description: The choices among the app's options, by name.
    type: dict
    default: {}
  data_paths:
    description: Files and folders on the target that count as the app's data from now on.
    type: list
    elements: path
    default: []
  hosts:
    description: Where to register a plugin. By default, with each host that is found.
    type: list
    elements: str
    choices: [codex, claude, none]
    default: []
  allow_downgrade:
    description: Accept a version that is not above the installed one.
    type: bool
    default: false
  replace_publisher:
    description: Accept a lock from another origin or key, or one that pins less.
    type: bool
    default: false
  github_token:
    description: For a private GitHub release.
    type: str
  name:
    description: The app to remove.
    type: str
  remove_marketplace:
    description: Remove its plugin's marketplace from the hosts too.
    type: bool
    default: false
  purge_data:
    description: Delete its data, keys and recovery copies for good. Needs O(confirm).
    type: bool
    default: false
  purge_runtime:
    description: Delete its installed versions. Needs O(confirm).
    type: bool
    default: false
  confirm:
    description: The token C(DELETE-NAME), with the app's name in upper case.
    type: str
"""
EXAMPLES = """
- name: Install Daybook
  strongroom.fleet.app:
    bundle: daybook-0.3.0-any-bundle.zip
"""
RETURN = """
version:
  description: The active version. The other keys of the command's JSON result are returned too.
  returned: when O(state=present)
  type: str
"""
_INSTALL_SWITCHES = ("allow_downgrade", "replace_publisher")
_REMOVE_SWITCHES = ("remove_marketplace", "purge_data", "purge_runtime")
_OPTIONS = {
    "state": {"choices": ["present", "absent"], "default": "present"},
    "key": {"no_log": False},
    "options": {"type": "dict", "default": {}},
    "data_paths": {"type": "list", "elements": "path", "default": []},
    "hosts": {
        "type": "list",
        "elements": "str",
        "choices": ["codex", "claude", "none"],
        "default": [],
    },
    "github_token": {"no_log": True},
    **{
        name: {"type": "str"}
        for name in ("bundle", "source", "version", "channel", "name", "confirm")
    },
    **{name: {"type": "bool", "default": False} for name in _INSTALL_SWITCHES + _REMOVE_SWITCHES},
}


def install(target: Target) -> Answer:
    given = target.given
    flags = target.flags("key", "version", "channel", "bin_dir", *_INSTALL_SWITCHES)
    flags += [f"--with={name}={choice}" for name, choice in given["options"].items()]
    flags += [f"--host={host}" for host in given["hosts"]]
    flags += [f"--data-path={path}" for path in given["data_paths"]]
    if given["github_token"]:
        target.secrets["GH_TOKEN"] = given["github_token"]
    if given["source"]:
        return target.change("install", given["source"], *flags)
    had_command = target.command() is not None
    # If this Python is too old, the script finds another, or unpacks the bundle's own.
    start = ["env", f"STRONGROOM_PYTHON={sys.executable}", "sh", script_in_bundle(target)]
    answer = target.change(*flags, start=start)
    return answer | {"changed": answer["changed"] or not had_command}


def script_in_bundle(target: Target) -> str:
    folder = os.path.join(target.module.tmpdir, "bundle")
    try:
        with zipfile.ZipFile(target.given["bundle"]) as bundle:
            bundle.extractall(folder)
        (script,) = glob.glob(os.path.join(glob.escape(folder), "*", "install.sh"))
    except (zipfile.BadZipFile, ValueError):
        target.module.fail_json(
            msg="That is damaged, or is no bundle for this system. Name a ...-bundle.zip."
        )
    return script


def remove(target: Target) -> Answer:
    if target.command() is None:
        target.module.warn("The target has no strongroom command, so nothing was looked for.")
        return {"changed": False}
    flags = target.flags("confirm", *_REMOVE_SWITCHES)
    return target.change("uninstall", target.given["name"], *flags)


def main() -> None:
    target = Target(
        _OPTIONS,
        required_if=[
            ("state", "present", ("bundle", "source"), True),
            ("state", "absent", ["name"]),
        ],
        mutually_exclusive=[("bundle", "source")],
    )
    answer = install(target) if target.given["state"] == "present" else remove(target)
    target.module.exit_json(**answer)


if __name__ == "__main__":
    main()
