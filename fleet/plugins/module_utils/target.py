"""Strongroom's command line on the target, which answers in JSON."""

from __future__ import annotations  # A target's own Python may be 3.9.

import json
import os
from collections.abc import Sequence
from typing import Any

from ansible.module_utils.basic import AnsibleModule

Answer = dict[str, Any]


class Target:
    def __init__(self, options: dict[str, Any], **rules: Any) -> None:
        places = {"home": {"type": "path"}, "bin_dir": {"type": "path"}}
        self.module = AnsibleModule(options | places, supports_check_mode=True, **rules)
        self.given: dict[str, Any] = self.module.params
        self.secrets: dict[str, str] = {}  # they travel in the environment, never as arguments

    def command(self) -> str | None:
        """Return the path of the target's `strongroom` command, or None if it has none."""
        folder = self.given["bin_dir"] or os.path.expanduser("~/.local/bin")
        own = os.path.join(folder, "strongroom")
        return own if os.path.isfile(own) else self.module.get_bin_path("strongroom")

    def flags(self, *names: str) -> list[str]:
        """Turn the named options of the module into Strongroom's flags. Skip those not set."""
        flags = []
        for name in names:
            value = self.given[name]
            flag = "--" + name.replace("_", "-")
            if value is True:
                flags.append(flag)
            elif value:
                flags.append(f"{flag}={value}")
        return flags

    def change(self, *arguments: str, **options: Any) -> Answer:
        """Like `ask`, for a command that changes the target. In check mode it is a dry run."""
        if self.module.check_mode:
            arguments += ("--dry-run",)
        return self.ask(*arguments, **options)

    def ask(
        self, *arguments: str, start: list[str] | None = None, allow: Sequence[str] = ()
    ) -> Answer:
        """Run Strongroom and return its answer. A refusal fails the task, unless it is allowed.

        `allow` lists the allowed error codes. `start` replaces the installed `strongroom` command.
        """
        if start is None:
            installed = self.command()
            start = [installed] if installed else []
        if not start:
            self.module.fail_json(
                msg="The target has no strongroom command. Install a bundle first."
            )
        code, stdout, stderr = self.module.run_command(
            [*start, *arguments, *self.flags("home"), "--json"],
            environ_update=self.secrets,
            expand_user_and_vars=False,
        )
        try:
            answer: Answer = json.loads(stdout)
        except ValueError:
            self.module.fail_json(
                msg=stderr.strip() or "Strongroom did not answer.", rc=code, stderr=stderr
            )
        for warning in answer.pop("warnings", []):
            self.module.warn(warning)
        if not answer.pop("ok"):
            error = answer["error"]
            if error["code"] not in allow:
                message = f"{error['message']} Next: {error['hint']}"
                self.module.fail_json(msg=message, rc=code, **answer)
        return answer

    def use_passphrase(self) -> None:
        """Give the module's passphrase, if it has one, to the commands that follow."""
        if self.given["passphrase"]:
            self.secrets["STRONGROOM_PASSPHRASE"] = self.given["passphrase"]
