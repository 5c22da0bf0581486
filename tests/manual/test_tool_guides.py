"""The commands in the guides to other people's tools work as shown."""

import pytest

from support.machine import block
from support.manual import follow


@pytest.mark.slow
def test_the_guide_to_other_peoples_tools(hub, user):
    hub.release("ripgrep", "v14.0.0")
    steps = "".join(block("docs/using/tools.md", "sh", number) for number in range(3))
    steps = steps.replace("BurntSushi", "acme").replace(
        "make test", "ripgrep  # prints: ripgrep 14.0.0\n"
    )
    follow(f'cd "$HOME"; git init --quiet\n{steps}', user)
