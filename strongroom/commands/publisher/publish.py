"""Upload a release to GitHub, GitHub Enterprise, Gitea or Forgejo.

The folder is audited, uploaded as a draft, made public, and audited again where users will get it.
After a failure, the same command goes on where it stopped. No versioned file is ever replaced.
The latest release gets the present history, also after `withdraw`, `rotate` and `renew`.

The token comes from GH_TOKEN or GITHUB_TOKEN; GH_ENTERPRISE_TOKEN, with GH_HOST; or else
GITEA_TOKEN or FORGEJO_TOKEN.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import add_dry_run, add_key

if TYPE_CHECKING:
    from strongroom.release.publishing.publish import Published


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder that `release` wrote")
    parser.add_argument(
        "--to",
        metavar="REPOSITORY_URL",
        required=True,
        help="such as https://github.com/OWNER/REPO",
    )
    parser.add_argument("--notes-file", metavar="FILE", help="the text of a new release's page")
    parser.add_argument(
        "--tap", metavar="URL", help="commit the Homebrew formula to this repository"
    )
    parser.add_argument("--bucket", metavar="URL", help="commit the Scoop manifest to this one")
    add_key(parser, "audit against it, and not against the release's own")
    parser.add_argument(
        "--allow-dirty",
        action="store_true",
        help="publish what was built from uncommitted or unpushed changes",
    )
    parser.add_argument(
        "--unsigned", action="store_true", help="drop the signatures of a history that has them"
    )
    parser.add_argument(
        "--disown",
        action="store_true",
        help="after `rotate --disown`: drop whatever was added under the stolen key",
    )
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Published:
    return api.publish(
        options.folder,
        to=options.to,
        key=options.key,
        notes_file=options.notes_file,
        tap=options.tap,
        bucket=options.bucket,
        allow_dirty=options.allow_dirty,
        unsigned=options.unsigned,
        disown=options.disown,
        dry_run=options.dry_run,
        reporter=reporter,
    )


def render(result: Published, _home: str) -> str:
    app = f"{result['name']} {result['version']}"
    kind = "the pre-release" if result["pre_release"] else "the release"
    verb = "Would commit" if result["dry_run"] else "Committed"
    committed = [f"{verb} to {address}" for address in result["committed_to"]]
    if not result["tags"]:
        ending = "." if committed else "; nothing changed."
        lines = [f"{app} is published already, as {kind} {result['tag']}{ending}"]
    elif result["dry_run"]:
        lines = [f"Would publish {app}, changing {', '.join(result['tags'])}, and upload:"]
        return "\n".join(lines + [f"  {name}" for name in result["uploaded"]] + committed)
    else:
        lines = [
            f"{app} is published as {kind} {result['tag']}.",
            f"Changed: {', '.join(result['tags'])}",
        ]
    lines += committed
    if result["package_commands"]:
        lines.append("To upload its other packages, run:")
        lines += [f"  {line}" for each in result["package_commands"].values() for line in each]
    if result["lines"]:
        lines += ["Users run:", *(f"  {line}" for line in result["lines"])]
    else:
        lines.append(f"Its files are at {result['address']}")
    return "\n".join(lines)
