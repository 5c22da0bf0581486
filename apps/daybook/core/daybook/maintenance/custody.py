"""The commands with which Strongroom moves the store's key into and out of a backup."""

from argparse import Namespace

from daybook import privacy_copy
from daybook.clients.commands.command import Command, client
from daybook.system import keys


def _export(_options: Namespace) -> None:
    keys.make_portable(client().places.key)
    privacy_copy.hide_texts(client().places)


COMMANDS = (
    Command(
        "custody-export",
        "for `strongroom backup`: untie the key from this account",
        _export,
    ),
    Command(
        "custody-import",
        "for `strongroom restore`: tie the key to this account",
        lambda _options: keys.tie_to_account(client().places.key),
    ),
)
