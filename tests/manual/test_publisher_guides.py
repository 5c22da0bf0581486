"""The commands in the publishers' guides work as shown."""

import random
import shutil

import pytest

from support.machine import BIN, block, run
from support.manual import follow


@pytest.mark.slow
@pytest.mark.parametrize("program", ["rg", "uv"])
def test_a_first_release_of_a_real_program(program, user, tool):
    shutil.copy(BIN / program, user.folder)
    follow(f'cd "$HOME"\n{block("docs/shipping/publishing.md", "sh")}', user)
    (lock,) = user.folder.glob("dist/locks/*.toml")
    assert run(tool("minisign"), "-Vm", lock, "-p", user.folder / ".keys/demo.pub").returncode == 0
    steps = block("docs/shipping/publishing.md", "sh", 1).replace(
        "demo-1.2.0-linux-x86_64", f"{program}-0.1.0-{lock.stem}"
    )
    follow(f'cd "$HOME/dist"\n{steps}\n"$HOME/.local/bin/{program}" --version', user)


@pytest.mark.slow
def test_the_guides_to_a_history_and_to_patches(publisher, user):
    bulk = {"bulk": random.Random(0).randbytes(50_000)}
    recipe = publisher.recipe("1.3.0", bulk)
    recipe.write_text(block("docs/shipping/patches.md", "toml") + recipe.read_text())
    release = block("docs/shipping/patches.md", "sh").splitlines()[-1]
    steps = [f'cd "{recipe.parent}"', "strongroom keygen --out ~/.keys/demo", release]
    steps += [f"{release} --version 1.4.0", block("docs/shipping/history.md", "sh", 1)]
    steps += [
        "strongroom keygen --out ~/.keys/offline; cp -a dist spare",
        block("docs/shipping/history.md", "sh", 2),
    ]
    steps += ["rm -r dist; mv spare dist", block("docs/shipping/history.md", "sh", 3)]
    recipe.write_text(recipe.read_text().replace("demo {version}", "demo *"))
    follow("\n".join([*steps, "strongroom install dist --key ~/.keys/demo.pub"]), user)
    assert user.version() == "1.3.0" and list(recipe.parent.glob("dist/*-from-1.3.0.patch"))
