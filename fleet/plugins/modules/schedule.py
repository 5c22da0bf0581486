#!/usr/bin/python
from ..module_utils.target import Target

DOCUMENTATION = """
module: schedule
short_description: Have a target back up and update its Strongroom apps regularly
description: Runs C(strongroom schedule), which adds one job to the user's own scheduler.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  state:
    description: Whether there is a job.
    choices: [present, absent]
    default: present
    type: str
  backup:
    description: The restic repository to back every app up into.
    type: str
  keep:
    description: How many of this home's backups of each app the repository keeps.
    type: int
  passphrase:
    description: The repository's. It is kept on the target, in an owner-only file.
    type: str
  update:
    description: Update every app, after any backup.
    type: bool
    default: false
  every:
    description: Such as C(6h), C(1d) or C(1w).
    type: str
    default: 1d
"""
EXAMPLES = """
- name: Back up each day
  strongroom.fleet.schedule:
    backup: sftp:backups@example.com:strongroom
    keep: 30
    passphrase: "{{ vault_passphrase }}"
"""
RETURN = """
schedule:
  description: The job, with its last run.
  returned: success
  type: dict
"""


def main() -> None:
    target = Target(
        {
            "state": {"choices": ["present", "absent"], "default": "present"},
            "backup": {"type": "str"},
            "keep": {"type": "int"},
            "passphrase": {"no_log": True},
            "update": {"type": "bool", "default": False},
            "every": {"default": "1d"},
        }
    )
    target.use_passphrase()
    flags = target.flags("backup", "keep", "update", "every")
    if target.given["state"] == "absent":
        flags = ["--remove"]
    target.module.exit_json(**target.change("schedule", *flags))


if __name__ == "__main__":
    main()
