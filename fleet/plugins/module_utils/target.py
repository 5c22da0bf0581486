"""Strongroom's command line on the target, which answers in JSON."""

import json
import os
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
        own = os.path.join(
            self.given["bin_dir"] or os.path.expanduser("~/.local/bin"), "strongroom"
        )
        return own if os.path.isfile(own) else self.module.get_bin_path("strongroom")

    def flags(self, *names: str) -> list[str]:
        """Those of the module's options that are set, as Strongroom spells them."""
        return [
            f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
            for name in names
            if (value := self.given[name])
        ]

    def change(self, *arguments: str, **options: Any) -> Answer:
        return self.ask(*arguments, *["--dry-run"] * self.module.check_mode, **options)

    def ask(self, *arguments: str, start: list[str] | None = None, allow: str = "") -> Answer:
        """A refusal fails the task, unless its code is `allow`."""
        command = start or list(filter(None, [self.command()]))
        if not command:
            self.module.fail_json(
                msg="The target has no strongroom command. Install a bundle first."
            )
        code, stdout, stderr = self.module.run_command(
            [*command, *arguments, *self.flags("home"), "--json"],
            environ_update=self.secrets,
            expand_user_and_vars=False,
        )
        try:
            answer: Answer = json.loads(stdout)
        except ValueError:
            self.module.fail_json(msg="Strongroom did not answer.", rc=code, stderr=stderr)
        for warning in answer.pop("warnings", []):
            self.module.warn(warning)
        if not answer.pop("ok") and (error := answer["error"])["code"] != allow:
            self.module.fail_json(
                msg=f"{error['message']} Next: {error['hint']}", rc=code, **answer
            )
        return answer

    def passphrase(self) -> None:
        if self.given["passphrase"]:
            self.secrets["STRONGROOM_PASSPHRASE"] = self.given["passphrase"]
