"""Options, and the components that they bring."""

import os
import shutil
import sys

import pytest

import strongroom
from strongroom.installer.installed import core_commands
from support.machine import posix, refused, tree
from support.publisher import edit_lock, make_zip, sha256
from support.servers.simulator import dropping_after, honest, serving

WEIGHTS = b"weights" * 1000
HERE = f"lib-1-cp{sys.version_info[0]}{sys.version_info[1]}-none-any.whl"
WHEELS = {
    "lib-1-py3-none-any.whl": make_zip([("lib.py", "general")]),
    HERE: make_zip([("lib.py", "ours"), ("lib-1.data/platlib/x.so", ""), ("lib-1.data/bin/x", "")]),
    "lib-1-cp27-cp27m-win32.whl": make_zip([("lib.py", "foreign")]),
}
TEST = ["sh", 'test -s "$STRONGROOM_COMPONENT_MODEL/w/weights"']
SHOW = 'echo $STRONGROOM_OPTION_SIZE $(cat "$STRONGROOM_COMPONENT_LIBS/lib.py" 2>/dev/null)'


def pin(content):
    return {"size": len(content), "sha256": sha256(content)}


@pytest.fixture
def offer(publisher, serve):
    server = serve(publisher.folder)
    (publisher.folder / "weights").write_bytes(WEIGHTS)

    def release(version="1.0.0", default="none", choice="large", test=TEST, wheels=WHEELS):
        file = {"path": "w/weights", "url": f"{server.url}/weights", **pin(WEIGHTS)}
        components = {
            "model": {"files": [file]},
            "libs": {"wheels": [{"file": name, **pin(wheels[name])} for name in wheels]},
        }
        choices = {"none": {}, choice: {"components": ["model", "libs"], "test": test}}
        option = {"choices": choices} | ({"default": default} if default else {})
        made = publisher.release(version, options={"size": option}, components=components)
        for name, content in wheels.items():
            (made.folder / name).write_bytes(content)
        return made

    release.server = server
    return release


def kept(user):
    return sorted(path.name.split("-")[0] for path in user.app.glob("components/*"))


def test_the_default_fetches_nothing_and_the_others_are_mentioned(offer, user):
    assert "Also offered: large" in user.run("install", offer()).stdout
    assert (user.shell(SHOW), offer.server.requests) == ("none\n", [])


def test_a_choice_is_kept_shared_and_removed_with_its_last_user(offer, user):
    served = f"{offer.server.url}/{offer().folder.relative_to(offer.server.folder)}/"
    assert user.json("install", served, "--with", "size=large")["options"] == {"size": "large"}
    assert user.shell(SHOW) == "large ours\n"
    (libs,) = user.app.glob("components/libs-*/files")
    assert {name: entry[0] for name, entry in tree(libs).items()} == dict.fromkeys(
        ("lib.py", "x.so"), "-rw-------"
    )
    assert not strongroom.install(served)["changed"]
    strongroom.install(offer("2.0.0"))
    assert (user.shell(SHOW), len(offer.server.asked("weights"))) == ("large ours\n", 1)
    running = user.start_demo()
    strongroom.update("demo", options={"size": "none"})
    strongroom.rollback("demo")
    assert user.shell(SHOW) == "large ours\n"
    strongroom.rollback("demo")
    strongroom.install(offer("3.0.0"))
    assert kept(user) == ["libs", "model"]
    running.communicate()
    strongroom.install(offer("4.0.0"))
    assert kept(user) == []


def test_a_choice_that_cannot_be_known_is_asked_for(offer, user):
    error = user.json("install", offer(default=None), code=2)["error"]
    assert (error["code"], error["expected"]) == ("selection_required", "size=large; size=none")
    with refused("usage", "size=large"):
        strongroom.install(offer(), options={"size": "huge"})
    strongroom.install(offer(), options={"size": "large"})
    with refused("selection_required", "no longer offers", "size=big"):
        strongroom.install(offer("2.0.0", choice="big"))


@pytest.mark.parametrize(
    ("keys", "reply", "code", "stage"),
    [
        ({}, serving(WEIGHTS.upper()), "digest_mismatch", "model failed at its download"),
        ({"wheels": {HERE: make_zip([("../a", "")])}}, honest, "unsafe_layout", "at its unpack"),
        (
            {"wheels": WHEELS | {"b-1-py3-none-any.whl": WHEELS[HERE]}},
            honest,
            "unsafe_layout",
            "lib.py",
        ),
        (
            {"wheels": {"a-1-cp27-cp27m-win32.whl": b"a"}},
            honest,
            "requirement_unmet",
            "no wheel of a",
        ),
        ({"test": ["sh", "echo sorry >&2; false"]}, honest, "self_test_failed", "at its self-test"),
    ],
)
@posix("the test's app is a shell script")
def test_a_failure_names_its_stage_and_changes_nothing(keys, reply, code, stage, offer, user):
    strongroom.install(offer())
    offer.server.on("weights", reply)
    with refused(code, stage):
        strongroom.install(offer("2.0.0", **keys), options={"size": "large"})
    assert (user.version(), user.shell(SHOW)) == ("1.0.0", "none\n")


def test_an_altered_wheel_and_a_plain_address_are_refused(offer):
    release = offer()
    (release.folder / HERE).write_bytes(WHEELS[HERE][::-1])
    with refused("digest_mismatch", "libs failed at its download"):
        strongroom.install(release, options={"size": "large"})
    edit_lock(
        release.lock,
        lambda lock: lock["components"]["model"]["files"][0].update(url="ftp://127.0.0.1/w"),
    )
    with refused("insecure_url"):
        strongroom.install(release)


def test_a_download_resumes_and_a_choice_outlives_the_source(offer, user):
    release = offer(wheels={HERE: WHEELS[HERE]})
    strongroom.install(release)
    shutil.move(release.folder / HERE, release.folder.parent)
    shutil.rmtree(release.folder)
    offer.server.on("weights", dropping_after(100), honest)
    strongroom.update("demo", options={"size": "large"})
    assert offer.server.asked("weights")[1].headers["Range"] == "bytes=100-"
    assert user.shell(SHOW) == "large ours\n"


@posix("the test's app is a shell script")
def test_a_changed_component_is_withheld_reported_and_repaired(offer, user, monkeypatch):
    release = offer()
    strongroom.install(release, options={"size": "large"})
    assert user.shell(SHOW) == user.shell(SHOW) == "large ours\n"  # The second follows a plan.
    next(user.app.glob("components/libs-*/files/lib.py")).write_text("evil")
    assert (
        user.demo(
            "sh",
            SHOW,
            env={
                **os.environ,
                "STRONGROOM_COMPONENT_LIBS": str(next(user.app.glob("components/libs-*/files"))),
            },
        ).stdout
        == "large\n"
    )
    assert "component_changed" in [each["code"] for each in strongroom.doctor()["findings"]]
    with refused("runtime_changed"):
        strongroom.verify("demo")
    stops = []
    monkeypatch.setattr(core_commands, "ask_to_stop", lambda app, *_, **__: stops.append(app.name))
    assert strongroom.install(release)["action"] == "repair"
    assert stops == ["demo"]  # A server would go on without the component.
    assert (user.shell(SHOW), kept(user)) == ("large ours\n", ["libs", "model"])
    strongroom.uninstall("demo", purge_data=True, purge_runtime=True, confirm="DELETE-DEMO")
    assert not user.app.exists()


def test_a_release_and_a_source_install_get_wheels_with_pip(publisher, user, monkeypatch):
    name, index = "lib-1-py3-none-any.whl", publisher.new_folder()
    about = [("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1\n")]
    about += [("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")]
    (index / name).write_bytes(content := make_zip([("lib.py", "indexed"), *about]))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    recipe = publisher.recipe(
        options={"size": {"choices": {"one": {"components": ["libs"], "test": ["version"]}}}},
        components={"libs": {"wheels": [{"file": name, **pin(content)}]}},
    )
    strongroom.install(recipe, options={"size": "one"})
    assert user.shell(SHOW) == "one indexed\n"
    (index / name).write_bytes(make_zip([("lib.py", "swapped"), *about]))
    with refused("digest_mismatch"):
        strongroom.build_release(recipe, out=user.folder / "dist")
    (index / name).write_bytes(content)
    recipe.write_text(recipe.read_text().replace('["libs"]', "[]").replace('"libs",', ""))
    strongroom.build_release(recipe, out=user.folder / "dist")
    assert (user.folder / "dist" / name).read_bytes() == content


@pytest.mark.parametrize(
    ("choice", "file", "words"),
    [
        ({"components": ["modle"], "test": ["a"]}, {}, "names in [components]: model"),
        ({"components": ["model"]}, {}, "test is missing"),
        ({}, {"path": "../a"}, "files[1].path"),
        ({}, {"sha256": "abc"}, "files[1].sha256"),
    ],
)
def test_a_wrong_option_is_named(choice, file, words, publisher):
    file = {"path": "a", "url": "https://example.test/a", **pin(b"a"), **file}
    with refused("invalid_recipe", words):
        publisher.release(
            options={"size": {"choices": {"a": choice}}}, components={"model": {"files": [file]}}
        )
