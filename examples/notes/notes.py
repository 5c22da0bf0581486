"""Keep notes in SQLite. usage: notes add TEXT | notes list | notes version"""

import os
import sqlite3
import sys


def main(command: str = "", *words: str) -> None:
    if command == "version":
        print("notes 1.0.0")
        return
    if command not in ("add", "list"):
        sys.exit(__doc__)
    with sqlite3.connect(os.path.join(os.environ["STRONGROOM_DATA_DIR"], "notes.db")) as database:
        database.executescript("pragma journal_mode = wal; create table if not exists notes (text)")
        if command == "add":
            database.execute("insert into notes values (?)", [" ".join(words)])
        else:
            for (text,) in database.execute("select text from notes"):
                print(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
