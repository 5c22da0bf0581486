"""Write a first recipe for a project, a wheel, a built release or a program. Nothing is run."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import add_dry_run
from strongroom.system.shell.scripts import shell

if TYPE_CHECKING:
    from strongroom.release.init import Started


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        default=".",
        help="a folder, an archive, a wheel or the program itself (default: .)",
    )
    parser.add_argument(
        "--repository",
        metavar="URL",
        help="the repository on GitHub or Gitea that you will `publish` to",
    )
    parser.add_argument(
        "--github",
        action="store_true",
        help="write a release workflow for GitHub Actions too, or only that if there is a recipe",
    )
    add_dry_run(parser)


def run(options: Namespace, _reporter: api.Reporter) -> Started:
    return api.init(
        options.path, github=options.github, repository=options.repository, dry_run=options.dry_run
    )


def render(result: Started, _home: str) -> str:
    if result["dry_run"]:
        lines = [f"Would write {result['workflow']}."] if result["workflow"] else []
        if result["wrote_recipe"]:
            lines.append(f"Would write {result['recipe']}:\n\n{result['text']}")
        return "\n".join(lines)
    recipe = shell.line(os.path.relpath(result["recipe"]))
    out = os.path.join(os.path.dirname(result["recipe"]), result["out"])
    platforms = ", ".join(result["platforms"])
    lines = []
    if result["wrote_recipe"]:
        lines += [
            f"Wrote {recipe} for {result['name']} {result['version']} ({platforms}).",
            f"Commands: {', '.join(result['commands'])}",
        ]
    lines += result["notes"]
    if result["workflow"]:
        lines += [
            f"Wrote {shell.line(os.path.relpath(result['workflow']))}, which packs {platforms}.",
            "No workflow of this kind has been run on GitHub yet, so watch its first run.",
            "Set the variable and the secret that the file names, commit, and push a tag such as "
            "v1.2.0.",
        ]
    else:
        out = shell.line(os.path.relpath(out))
        lines.append(f"Read it, then run: strongroom release {recipe} --out {out}")
    return "\n".join(lines)
