"""A program that writes beside itself."""

from pathlib import Path

import pytest

import strongroom
from support.machine import WINDOWS, posix, refused
from support.publisher import script

PROGRAM = """import os, sys
top = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
settings = os.path.join(top, "settings")
verb, *words = sys.argv[1:]
if verb == "write":
    open(settings, "w").write(words[0])
if verb == "rename":
    with open(settings + ".tmp", "w") as draft:
        draft.write(words[0])
    os.replace(settings + ".tmp", settings)
os.makedirs(os.path.join(top, "logs"), exist_ok=True)
open(os.path.join(top, "logs", "log"), "a").write(".")
print("demo VERSION" if verb == "version" else open(settings).read())
"""


def keys(version, writable=("settings", "logs")):
    files = {"bin/demo": PROGRAM.replace("VERSION", version), "settings": f"of {version}"}
    return {"files": files, "target": {"interpreter": "python"}, "writable": list(writable)}


def says(user, *arguments):
    done = user.demo(*arguments)
    assert done.returncode == 0, done
    return done.stdout.strip()


@pytest.mark.parametrize("how", ["write", "rename"])
def test_what_it_writes_survives_and_is_backed_up(publisher, user, how):
    strongroom.install(publisher.release(**keys("1.0.0")))
    assert says(user, "show") == "of 1.0.0"
    says(user, how, "first")
    assert says(user, "show") == "first"
    says(user, how, "saved")
    strongroom.backup("demo", destination=user.folder / "b.zip")
    says(user, how, "before the update")
    for version in ("2.0.0", "3.0.0"):
        assert not strongroom.install(publisher.release(version, **keys(version)))["warnings"]
        assert says(user, "show") == "before the update"
    says(user, how, "spoiled")
    strongroom.rollback("demo", with_data=True)
    assert says(user, "show") == "before the update"
    says(user, how, "later")
    kept = strongroom.restore("demo", backup=user.folder / "b.zip")["recovery"]
    assert (says(user, "show"), Path(kept, "writable/settings").read_text()) == ("saved", "later")
    strongroom.verify("demo")
    strongroom.reset("demo", confirm="RESET-DEMO")
    assert says(user, "show") == "of 2.0.0"


def test_any_other_file_is_still_checked(publisher, user):
    executable = strongroom.install(publisher.release(**keys("1.0.0")))["executable"]
    Path(executable).with_name("settings").write_text("in another folder")
    assert user.demo("show").returncode == 126


def test_the_program_itself_cannot_be_writable(publisher):
    with refused("unsafe_layout", "must never change"):
        strongroom.install(publisher.release(writable=["bin"]))


def test_the_rehearsal_gives_the_lines_to_add(publisher):
    with refused("rehearsal_failed", 'writable = ["logs"]'):
        strongroom.build_release(publisher.recipe(**keys("1.0.0", ())), out=publisher.folder / "a")
    assert strongroom.build_release(
        publisher.recipe(**keys("1.0.0", ["logs"])), out=publisher.folder / "b"
    )["cores"][0]["rehearsed"]
    files = {"bin/demo": script(first='mkdir -p "$HOME/.config/demo"')}
    warnings = strongroom.build_release(publisher.recipe(files=files), out=publisher.folder / "c")[
        "warnings"
    ]
    assert any(each.endswith('paths = ["{user_config}/demo"]') for each in warnings)


DATABASE = """import os, sqlite3, sys
database = sqlite3.connect(os.path.join(os.path.dirname(os.path.dirname(__file__)), sys.argv[1]))
database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS runs(number)")
database.executescript("INSERT INTO runs VALUES (1)")
print(database.execute("SELECT count(*) FROM runs").fetchone()[0], flush=True)
os._exit(0)  # As in a crash, the rows stay in the write-ahead log.
"""


@pytest.mark.parametrize("name", ["app.db", "history"])
def test_a_database_keeps_its_log(publisher, user, name):
    settings = {"files": {"bin/demo": DATABASE}, "target": {"interpreter": "python"}}
    strongroom.install(publisher.release(writable=[name], profile=None, **settings))
    assert says(user, name) == "1"
    if name == "app.db" and not WINDOWS:  # Then it never has to move while it is open.
        assert (user.app / "store/writable/app.db-wal").exists()
    assert says(user, name) == "2"
    strongroom.install(publisher.release("2.0.0", writable=[name], profile=None, **settings))
    assert says(user, name) == "3"


@posix("the test's app is a shell script")
def test_a_file_that_is_renamed_as_a_backup_keeps_its_content(publisher, user):
    strongroom.install(publisher.release(files={"settings": "old"}, writable=["settings"]))
    user.shell('cd "${0%/bin/*}"; mv settings settings.bak; printf new >settings')
    assert user.shell('cd "${0%/bin/*}"; cat settings settings.bak') == "newold"


IN_A_TRANSACTION = """import os, sqlite3, sys
database = sqlite3.connect(os.path.join(os.path.dirname(os.path.dirname(__file__)), "history"))
database.executescript("PRAGMA synchronous=OFF; CREATE TABLE IF NOT EXISTS runs(number)")
database.execute("INSERT INTO runs VALUES (1)")
print(database.execute("SELECT count(*) FROM runs").fetchone()[0], flush=True)
sys.stdin.readline()
database.commit()
"""


@posix("Windows copies the file, and does not move it")
def test_a_transaction_survives_the_move_of_its_database(publisher, user):
    settings = {"files": {"bin/demo": IN_A_TRANSACTION}, "target": {"interpreter": "python"}}
    strongroom.install(publisher.release(writable=["history"], profile=None, **settings))
    running = user.start(user.command)
    assert running.stdout.readline() == "1\n"
    strongroom.install("demo")
    assert (user.app / "store/writable/history").exists()
    assert running.communicate("\n")[1] == ""
    assert says(user) == "2"


CRASHING = """import os, sqlite3, sys
database = sqlite3.connect(os.path.join(os.path.dirname(os.path.dirname(__file__)), "history"))
if sys.argv[1] == "crash":
    database.executescript("PRAGMA cache_size=1; CREATE TABLE rows(text)")
    database.executemany("INSERT INTO rows VALUES (?)", [["old" * 500]] * 200)
    database.commit()
    print("ready", flush=True)
    input()
    database.execute("UPDATE rows SET text = replace(text, 'old', 'new')")
    os._exit(0)
print(database.execute("SELECT count(*) FROM rows WHERE text LIKE 'old%'").fetchone()[0])
"""


@posix("the runtime has a copy there, and nothing moves")
def test_a_database_that_moved_while_open_is_rolled_back_after_a_crash(publisher, user):
    settings = {"files": {"bin/demo": CRASHING}, "target": {"interpreter": "python"}}
    strongroom.install(publisher.release(writable=["history"], profile=None, **settings))
    first = user.start(user.command, "crash")
    assert first.stdout.readline() == "ready\n"
    assert says(user, "count") == "200"  # This launch moves the file into the store.
    first.communicate("\n")
    assert says(user, "count") == "200"
