"""Where a lock's man pages and completions belong, below a `share` folder."""

import re

from strongroom.locks import programs
from strongroom.locks.lock import Lock

_COMPLETION_PATHS = {
    "bash": "bash-completion/completions/{command}",
    "zsh": "zsh/site-functions/_{command}",
    "fish": "fish/vendor_completions.d/{command}.fish",
}
_TRANSLATED_PAGE = re.compile(r"(^|/)man/(?P<language>[a-z]{2,3}(_[A-Z]{2})?)/man[^/]+/[^/]+$")


def man_pages(lock: Lock) -> dict[str, str]:
    """Return each page's name in the core, by its place, such as `man/man1/demo.1`."""
    places = {}
    for page in lock.man:
        translated = _TRANSLATED_PAGE.search(page)
        folder = f"man/{translated['language']}" if translated else "man"
        places[f"{folder}/man{programs.man_section(page)}/{page.rpartition('/')[2]}"] = page
    return places


def completions(lock: Lock) -> dict[str, str]:
    """Return each completion's name in the core, by its place, which has our command's name."""
    places = {}
    for shell, members in lock.completions.items():
        for member in members:
            named = re.sub(r"^_|\.(bash|zsh|fish|sh)$", "", member.rpartition("/")[2])
            command = named if named in lock.command_names else lock.command_names[0]
            places[_COMPLETION_PATHS[shell].format(command=command)] = member
    return places
