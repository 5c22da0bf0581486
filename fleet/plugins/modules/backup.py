#!/usr/bin/python
import os

from ..module_utils.target import Target

DOCUMENTATION = """
module: backup
short_description: Save a Strongroom app's data and keys in a file or a repository
description:
  - Runs C(strongroom backup). If O(dest) is a file already, it changes nothing.
  - With O(repository), each run adds a backup.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  name:
    description: The app.
    required: true
    type: str
  dest:
    description: A path on the target, in an existing folder outside Strongroom's home.
    type: path
  repository:
    description: A restic repository, in place of O(dest). It needs restic on the target.
    type: str
  keep:
    description: How many of this home's backups of the app the repository keeps.
    type: int
  passphrase:
    description: Encrypt with this. For O(dest), it needs C(cryptography) on the target.
    type: str
"""
EXAMPLES = """
- name: Back Daybook up once a day
  strongroom.fleet.backup:
    name: daybook
    dest: "~/daybook-{{ now(fmt='%F') }}.zip"
"""
RETURN = """
destination:
  description: The backup's path.
  returned: success
  type: str
"""


def main() -> None:
    target = Target(
        {
            "name": {"required": True},
            "dest": {"type": "path"},
            "repository": {"type": "str"},
            "keep": {"type": "int"},
            "passphrase": {"no_log": True},
        },
        required_one_of=[("dest", "repository")],
        mutually_exclusive=[("dest", "repository")],
    )
    given = target.given
    if given["dest"] and os.path.isfile(given["dest"]):
        target.module.exit_json(changed=False, destination=given["dest"])
    target.use_passphrase()
    flags = target.flags("repository", "keep")
    if given["dest"]:
        flags.append(f"--destination={given['dest']}")
    if given["passphrase"]:
        flags.append("--encrypt")
    target.module.exit_json(**target.change("backup", given["name"], *flags))


if __name__ == "__main__":
    main()
