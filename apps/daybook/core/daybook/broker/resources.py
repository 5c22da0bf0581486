"""What every operation is given, and what it returns."""

from typing import Any, NamedTuple

from daybook.meaning.service import Meaning
from daybook.store.log import Log
from daybook.system.places import Places

Result = dict[str, Any]


class Resources(NamedTuple):
    """What the broker owns. An operation passes on only the parts that are needed."""

    log: Log
    meaning: Meaning
    places: Places
