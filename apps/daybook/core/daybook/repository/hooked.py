"""The repositories that have Daybook's Git hooks, so that a purge can take those out again."""

import hashlib
import os
from contextlib import suppress

from daybook.errors import DaybookError
from daybook.repository import git_setup
from daybook.repository.git import Checkout
from daybook.system import files
from daybook.system.places import Places


def remember(places: Places, checkout: Checkout) -> None:
    """Record a repository that has our hooks, by its main folder, since a worktree may go."""
    if not git_setup.has_bridge(checkout):
        return
    main, name = os.path.split(str(checkout.common))
    folder = os.fsencode(main if name == ".git" else checkout.root)
    path = os.path.join(places.hooked_repositories, hashlib.sha256(folder).hexdigest()[:16])
    if not os.path.exists(path):
        os.makedirs(places.hooked_repositories, 0o700, exist_ok=True)
        files.write_atomic(path, folder)


def remove_hooks(places: Places) -> None:
    """Remove our hooks from each repository, unless it is gone or another home has set it up."""
    listed = places.hooked_repositories
    for name in os.listdir(listed) if os.path.isdir(listed) else []:
        folder = os.fsdecode(files.read(os.path.join(listed, name)) or b"")
        with suppress(DaybookError, OSError):
            if os.path.lexists(os.path.join(folder, ".git")):
                repository = git_setup.Repository(folder)
                if not repository.names_another_home():
                    repository.remove()
