#!/usr/bin/python
from ..module_utils.target import Target

DOCUMENTATION = """
module: restore
short_description: Install a Strongroom app from its backup, with its data
description:
  - Runs C(strongroom restore --install).
  - If the app is installed already, it changes nothing, unless O(force) is set.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  name:
    description: The app.
    required: true
    type: str
  repository:
    description: A restic repository. It needs restic on the target.
    type: str
  snapshot:
    description: The id of one backup in O(repository). By default, the latest.
    type: str
  backup:
    description: A backup on the target, in place of O(repository).
    type: path
  passphrase:
    description: For the repository, or for an encrypted O(backup).
    type: str
  force:
    description: Replace the data of an installed app. The data that it replaces is kept.
    type: bool
    default: false
"""
EXAMPLES = """
- name: Bring Daybook to a new machine
  strongroom.fleet.restore:
    name: daybook
    repository: sftp:backups@example.com:strongroom
    passphrase: "{{ vault_passphrase }}"
"""
RETURN = """
recovery:
  description: Where the replaced data went.
  returned: changed
  type: str
"""


def main() -> None:
    target = Target(
        {
            "name": {"required": True},
            "repository": {"type": "str"},
            "snapshot": {"type": "str"},
            "backup": {"type": "path"},
            "passphrase": {"no_log": True},
            "force": {"type": "bool", "default": False},
        },
        required_one_of=[("backup", "repository")],
        mutually_exclusive=[("backup", "repository")],
    )
    name = target.given["name"]
    status = target.ask("status", name, allow=["not_installed"])
    if status.get("installed") and not target.given["force"]:
        target.module.exit_json(changed=False)
    target.use_passphrase()
    flags = target.flags("repository", "snapshot", "backup")
    target.module.exit_json(**target.change("restore", name, "--install", *flags))


if __name__ == "__main__":
    main()
