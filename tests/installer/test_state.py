"""What the state keeps, and what it does with one that a later Strongroom wrote."""

import json
from pathlib import Path

import pytest

import strongroom
from strongroom.release.site import keys
from support.machine import refused


def edit_state(user, **changes):
    path = user.app / "state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_lock_is_kept_byte_for_byte(publisher, user):
    release = publisher.release()
    saved = b"\xef\xbb\xbf# A remark.\r\n" + release.lock.read_bytes().replace(b"\n", b"\r\n")
    release.lock.write_bytes(saved)
    strongroom.install(release)
    state = json.loads((user.app / "state.json").read_text())
    assert (state["format"], state["active"]["kept_lock"]["text"].encode()) == (2, saved)


def test_a_kept_lock_is_checked_against_the_pinned_key_again(publisher, user):
    pair = strongroom.keygen(out=publisher.folder / "key")
    release = publisher.release()
    keys.load(pair["secret_key"], str).sign_file(release.lock)
    strongroom.install(release, key=pair["key"])
    Path(f"{release.lock}.minisig").unlink()
    strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    assert strongroom.install("demo")["checks"][0] == "signature"
    state = user.app / "state.json"
    state.write_text(state.read_text().replace("format = 2", "format =  2"))
    with refused("signature_invalid"):
        strongroom.install("demo")


@pytest.mark.parametrize("newer", [{"format": 3}, {"format": 2, "needs": ["time-travel"]}])
def test_a_state_that_needs_a_later_strongroom_is_refused_as_newer(publisher, user, newer):
    strongroom.install(publisher.release())
    edit_state(user, **newer)
    with refused("newer_format", "Upgrade"):
        strongroom.install(publisher.release("2.0.0"))
    done = user.demo("version")
    assert done.returncode == 126 and "newer Strongroom" in done.stderr


def test_a_key_that_no_reader_needs_is_passed_over(publisher, user):
    strongroom.install(publisher.release())
    edit_state(user, format=2, needs=[], last_check={"at": "later"})
    assert user.version() == strongroom.status("demo")["version"] == "1.0.0"


def test_a_result_does_not_depend_on_its_reporter(publisher):
    class Deaf(strongroom.Reporter):
        def passed(self, check, detail):
            pass

        def warn(self, text):
            pass

    first = strongroom.install(publisher.recipe(), reporter=Deaf())
    assert first["checks"][0] == "platform" and first["checks"][-1] == "profile"
    assert first["warnings"] == ["No licence file was found for demo itself."]
    shared = strongroom.Reporter()
    strongroom.install(publisher.release("2.0.0"), reporter=shared)
    assert (
        strongroom.install(publisher.release("3.0.0"), reporter=shared)["checks"] == first["checks"]
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: [record],
        lambda record: record | {"format": "1"},
        lambda record: record | {"needs": "held"},
        lambda record: record | {"channel": 5},
    ],
)
def test_a_record_of_the_wrong_shape_is_named_as_damaged(damage, publisher, user):
    strongroom.install(publisher.release())
    path = user.app / "state.json"
    path.write_text(json.dumps(damage(json.loads(path.read_text()))))
    with refused("state_damaged", path):
        strongroom.status("demo")
