"""The log's entries as objects. Rows of `entries` and `notes` are decoded here and nowhere else."""

import json
import sqlite3
from typing import Any

# An entry's own fields, which differ by its kind. protocol/tools.py describes those of a note.
Content = dict[str, Any]


class Entry:
    """An observation, a note, a topic, a project, or an act such as a confirmation."""

    def __init__(self, row: sqlite3.Row) -> None:
        self.seq: int = row["seq"]
        self.id: str = row["id"]
        self.type: str = row["type"]
        self.kind: str = row["kind"]
        self.project: str = row["project"]
        self.session: str | None = row["session"]
        self.time: str = row["time"]
        self.is_proposal = bool(row["is_proposal"])
        self.text: str = row["content"]  # The content as JSON, exactly as it is sealed.
        self._content: Content | None = None

    @property
    def content(self) -> Content:
        """The parsed content. Copy it before you change it."""
        if self._content is None:
            self._content = json.loads(self.text)
        return self._content


class Note(Entry):
    """One revision of a note, with its state on the current branch."""

    def __init__(self, row: sqlite3.Row) -> None:
        super().__init__(row)
        self.state: str = row["state"]  # current, proposed or superseded
        self.is_confirmed = bool(row["is_confirmed"])
        self.is_shared = bool(row["is_shared"])  # It was read from a shared file.
        self.is_absent = bool(row["is_absent"])  # It belongs to another branch or worktree.

    @property
    def identity(self) -> str:
        """The id that all of the note's revisions share."""
        return self.id.partition(".")[0]

    @property
    def revision(self) -> int:
        return int(self.id.partition(".")[2])
