"""Hash every file of an installed app, or audit a release. Nothing is installed or run.

examples:
  strongroom verify demo      the installed app
  strongroom verify dist/     every platform's lock and core in a folder, or at a URL
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_key, add_prefix, describe_gaps
from strongroom.lifecycle.verify import Verified
from strongroom.release.site.history_audit import AuditedVersion


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target",
        metavar="NAME_OR_SOURCE",
        help="an app, a lock, or a folder or URL that holds locks",
    )
    parser.add_argument(
        "--archive",
        metavar="FILE",
        help="take the core from this file, not from the lock's address",
    )
    add_key(parser, "check the signatures against it")
    add_prefix(parser, "check the app's plain copy in this folder")


def run(options: Namespace, reporter: api.Reporter) -> Verified:
    return api.verify(
        options.target,
        archive=options.archive,
        key=options.key,
        prefix=options.prefix,
        home=options.home,
        reporter=reporter,
    )


def render(result: Verified, _home: str) -> str:
    lines = [
        f"Verified {core['name']} {core['version']} for {core['platform']}."
        + (f" Not pinned: {describe_gaps(core['not_pinned'])}." if core["not_pinned"] else "")
        for core in result["verified"]
    ]
    if len(result["history"]) > 1 or not lines:
        lines += ["Its history:", *map(_describe_version, result["history"])]
    return "\n".join(lines)


def _describe_version(each: AuditedVersion) -> str:
    remarks = [each["channel"], "verified" if each["is_there"] else "NOT THERE"]
    if each["withdrawn"]:
        remarks.append(f"withdrawn: {each['withdrawn']}")
    return f"  {each['version']}  {', '.join(remarks)}"
