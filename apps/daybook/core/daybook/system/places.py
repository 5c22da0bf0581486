"""Where Daybook's files are. Strongroom's launcher names the folders."""

import os

from daybook.errors import DaybookError

# The folder of main.py. Each installed runtime has a path of its own, so this tells builds apart.
BUILD = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class Places:
    def __init__(self) -> None:
        try:
            data = os.environ["STRONGROOM_DATA_DIR"]
            custody = os.environ["STRONGROOM_CUSTODY_DIR"]
            self.transient = os.environ["STRONGROOM_TRANSIENT_DIR"]
            self.store_lock = os.environ["STRONGROOM_STORE_LOCK"]
        except KeyError:
            message = "Daybook was not started by its launcher, so it has no store."
            raise DaybookError("usage", message, "Install it, and run `daybook`.") from None
        self.database = os.path.join(data, "daybook.db")
        self.settings = os.path.join(data, "settings.json")
        self.key = os.path.join(custody, "key")
        self.head = os.path.join(custody, "head")
        self.literals = os.path.join(custody, "redact.txt")
        self.owner_lock = os.path.join(self.transient, "broker.lock")
        self.privacy_copy = os.path.join(self.transient, "privacy.json")
        self.hooked_repositories = os.path.join(self.transient, "hooked-repositories")
        self.recovery = os.path.join(os.path.dirname(self.store_lock), "recovery")
        self.tickets = os.path.join(self.transient, "tickets")
        self.failures = os.path.join(self.transient, "failures.log")
        self.debug = os.path.join(self.transient, "debug.log")

    def settings_of(self, project: str) -> str:
        return os.path.join(os.path.dirname(self.settings), f"settings-{project}.json")

    def literals_of(self, project: str) -> str:
        return os.path.join(os.path.dirname(self.literals), f"redact-{project}.txt")


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.sep
