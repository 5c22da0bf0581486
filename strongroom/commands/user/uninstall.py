"""Remove an app's command and plugin. Its data stays, and a later install finds it.

Each purge is its own choice and needs the token. To remove everything:
  strongroom uninstall demo --remove-marketplace --purge-data --purge-runtime \\
    --confirm DELETE-DEMO
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_confirm, add_dry_run, add_name, add_prefix, listed
from strongroom.commands.host_wording import host_failure, title_of
from strongroom.lifecycle.uninstall import Uninstalled

_WHAT_REMAINS = (
    "Your backups remain, as does whatever other programs recorded, such as an agent host's own "
    "history.\nThis is not forensic erasure: deleted files may be recoverable from the disk."
)


def configure(parser: ArgumentParser) -> None:
    add_name(parser)
    parser.add_argument(
        "--remove-marketplace",
        action="store_true",
        help="remove its plugin's marketplace from the hosts too",
    )
    parser.add_argument(
        "--purge-data",
        action="store_true",
        help="delete its data, keys and recovery copies for good",
    )
    parser.add_argument(
        "--purge-runtime", action="store_true", help="delete its installed versions"
    )
    add_confirm(parser, "DELETE")
    add_prefix(parser, "remove the app's plain copy from this folder")
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Uninstalled:
    return api.uninstall(
        options.name,
        remove_marketplace=options.remove_marketplace,
        purge_data=options.purge_data,
        purge_runtime=options.purge_runtime,
        confirm=options.confirm,
        prefix=options.prefix,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def failure(result: Uninstalled, _options: Namespace) -> api.StrongroomError | None:
    return host_failure(result["hosts"], "The app is uninstalled, but that host has its plugin.")


def render(result: Uninstalled, _home: str) -> str:
    if not result["changed"]:
        return "\n".join(
            [
                f"{result['name']} is not installed; nothing changed.",
                *listed("Kept", result["kept"]),
            ]
        )
    if result["dry_run"]:
        uninstalled, deleted, kept = "Would uninstall", "Would delete", "Would keep"
    else:
        uninstalled, deleted, kept = "Uninstalled", "Deleted", "Kept"
    lines = [
        f"{uninstalled} {result['name']}.",
        *(
            f"{uninstalled} its plugin from {title_of(each)}."
            for each in result["hosts"]
            if each["changed"] or result["dry_run"]
        ),
        *listed(deleted, result["removed"]),
        *listed(kept, result["kept"]),
    ]
    if any(each["path"].endswith("marketplace") for each in result["kept"]):
        lines.append("A host still lists the marketplace. To remove it, add --remove-marketplace.")
    if result["purged_data"] and not result["dry_run"]:
        lines.append(_WHAT_REMAINS)
    return "\n".join(lines)
