"""The running broker through Strongroom's backup, restore, update and uninstall."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import strongroom
from support.agents.daybook import RECIPE, event, note
from support.machine import has_ended, posix, wait_until


def found_by(server, query):
    return [
        hit["key"] for hit in server.call("memory_search", query=query)["structuredContent"]["hits"]
    ]


def test_an_open_conversation_lives_through_backup_reset_and_restore(daybook, user):
    server, backup = daybook.server(), user.folder / "backup.zip"
    server.call("memory_note", notes=[note("saved")])
    strongroom.backup("daybook", destination=backup)
    server.call("memory_note", notes=[note("later")])
    strongroom.reset("daybook", confirm="RESET-DAYBOOK")
    assert found_by(server, "title") == []
    strongroom.restore("daybook", backup=backup)
    assert found_by(server, "title") == ["saved"]
    assert daybook.json("verify")["problems"] == []


def test_a_backup_gets_through_busy_clients_and_verifies_elsewhere(daybook, packed_daybook, user):
    server, done, backup = daybook.server(), threading.Event(), user.folder / "backup.zip"
    daybook.write(note("saved"))

    def keep_asking():
        while not done.is_set():
            assert found_by(server, "saved") == ["saved"]
            daybook.hook(event("UserPromptSubmit", daybook.folder, prompt="go"))

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            strongroom.backup("daybook", destination=backup)
        finally:
            done.set()
        asking.result()
    other = user.folder / "other"
    strongroom.install(packed_daybook, host="none", home=other, bin_dir=other)
    strongroom.restore("daybook", backup=backup, home=other)
    daybook.stop()
    daybook.command = other / daybook.command.name
    assert daybook.json("verify")["problems"] == []
    assert daybook.keys("saved") == ["saved"]


def test_the_broker_gives_way_to_the_active_build_and_ends_with_uninstall(daybook, user):
    server, old = daybook.server(), daybook.broker()
    source = shutil.copytree(RECIPE.parent, user.folder / "source/apps/daybook")
    shutil.copy(RECIPE.parents[2] / "LICENSE", user.folder / "source")
    (source / "core/new.txt").touch()
    strongroom.install(source / RECIPE.name, host="none")
    new = daybook.broker()
    assert found_by(server, "a") == []
    assert daybook.broker() == new != old
    strongroom.rollback("daybook")
    last = daybook.broker()
    assert last != new
    strongroom.uninstall("daybook")
    wait_until(lambda: has_ended(last), 5)


@posix("Windows keeps a running program's files")
def test_a_call_after_an_uninstall_says_so(daybook):
    server = daybook.server()
    assert found_by(server, "a") == []
    strongroom.uninstall("daybook")
    assert "has been uninstalled" in server.text("memory_search", query="a")
