#!/usr/bin/python
from ..module_utils.target import Target

DOCUMENTATION = """
module: rollback
short_description: Take a Strongroom app back to its previous version
description: Runs C(strongroom rollback), unless O(version) is active already.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  name:
    description: The app.
    required: true
    type: str
  version:
    description: The version to end at. It must be the active or the previous one.
    required: true
    type: str
  with_data:
    description: Bring back the data as O(version) left it. The data that it replaces is kept.
    type: bool
    default: false
  backup:
    description:
      - A backup or a recovery copy on the target.
      - It is restored only if O(version) cannot read the store. The store that it replaces is kept.
    type: path
  passphrase:
    description: For an encrypted O(backup).
    type: str
"""
EXAMPLES = """
- name: Go back
  strongroom.fleet.rollback:
    name: daybook
    version: 0.2.0
"""
RETURN = """
restored:
  description: Whether O(backup) was needed.
  returned: success
  type: bool
"""


def main() -> None:
    target = Target(
        {
            "name": {"required": True},
            "version": {"required": True},
            "with_data": {"type": "bool", "default": False},
            "backup": {"type": "path"},
            "passphrase": {"no_log": True},
        }
    )
    module = target.module
    name = target.given["name"]
    version = target.given["version"]
    status = target.ask("status", name)
    if status["version"] == version:
        module.exit_json(changed=False, version=version, restored=False)
    if status["previous"] != version:
        module.fail_json(msg=f"The previous version is {status['previous']}, not {version}.")
    # If the old version cannot read the store, a backup can still make the rollback possible.
    allowed = ["store_format"] if target.given["backup"] else []
    rollback = ["rollback", name, *target.flags("with_data")]
    answer = target.change(*rollback, allow=[*allowed, "withdrawn"])
    if answer.get("error", {}).get("code") == "withdrawn":  # The play names that very version.
        rollback.append("--allow-withdrawn")
        answer = target.change(*rollback, allow=allowed)
    needs_backup = "error" in answer
    if needs_backup:
        target.use_passphrase()
        target.change("restore", name, *target.flags("backup"))
        answer = {"changed": True} if module.check_mode else target.change(*rollback)
    module.exit_json(**answer, restored=needs_backup)


if __name__ == "__main__":
    main()
