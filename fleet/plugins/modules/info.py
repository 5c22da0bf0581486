#!/usr/bin/python
from ..module_utils.target import Target

DOCUMENTATION = """
module: info
short_description: Describe a Strongroom app
description: Returns what C(strongroom status) does, and changes nothing.
author: Strongroom
extends_documentation_fragment: strongroom.fleet.target
options:
  name:
    description: The app.
    required: true
    type: str
  verify:
    description: Also hash the runtime, and fail if it has changed or is not installed.
    type: bool
    default: false
"""
EXAMPLES = """
- name: Ask for Daybook's version
  strongroom.fleet.info:
    name: daybook
  register: daybook
"""
RETURN = """
installed:
  description: Whether it is. If so, the other keys of C(strongroom status) are returned too.
  returned: success
  type: bool
"""


def main() -> None:
    target = Target({"name": {"required": True}, "verify": {"type": "bool", "default": False}})
    name = target.given["name"]
    if target.given["verify"]:
        target.ask("verify", name)
    status = target.ask("status", name, allow=["not_installed"]) if target.command() else {}
    status.pop("error", None)
    answer = {"changed": False, "installed": False, **status}
    target.module.exit_json(**answer)


if __name__ == "__main__":
    main()
