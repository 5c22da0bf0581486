"""A real app with a live SQLite database: it moves money between two accounts."""

import os
import sqlite3
import sys
import time

DATABASE = os.path.join(os.environ["STRONGROOM_DATA_DIR"], "ledger.db")


def transfer(database):
    with database:
        database.execute("update accounts set balance = balance - 1 where name = 'a'")
        database.execute("update accounts set balance = balance + 1 where name = 'b'")


def connect():
    database = sqlite3.connect(DATABASE, timeout=60, isolation_level="IMMEDIATE")
    database.executescript(
        "pragma journal_mode = wal;"
        "create table if not exists accounts (name primary key, balance);"
        "insert or ignore into accounts values ('a', 0), ('b', 0)"
    )
    return database


def share(lock):
    if os.name == "nt":
        import ctypes
        import msvcrt

        handle, start = ctypes.c_void_p(msvcrt.get_osfhandle(lock)), bytes(32)
        ctypes.windll.kernel32.LockFileEx(handle, 0, 0, 1, 0, ctypes.create_string_buffer(start))
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_SH)


def main(command):
    if command == "balances":
        database = connect()
        print(
            *database.execute("pragma integrity_check").fetchone(),
            *(row[1] for row in database.execute("select * from accounts order by name")),
        )
    elif command == "crash":  # the transfer is in the write-ahead log alone
        transfer(database := connect())
        os._exit(0)
    elif command == "serve":  # as a core with locking = "core" does
        while True:
            with open(os.environ["STRONGROOM_STORE_LOCK"], "a") as lock:
                share(lock.fileno())
                database = connect()
                for _ in range(20):
                    transfer(database)
                database.close()
            print("committed", flush=True)
            time.sleep(0.05)


main(sys.argv[1])
