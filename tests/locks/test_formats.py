"""Recipes and locks, as tools write them and as people save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.locks import lock as locks
from strongroom.locks.lock import Archive, Evidence, Executable, Lock
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.plugin import Hook, Plugin
from strongroom.locks.sections import Data, Profile, Requires
from strongroom.release.recipes import recipe as recipes
from strongroom.system.archives import registry
from support.machine import refused
from support.publisher import HERE

TEXT = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=8)
TEXTS = st.lists(TEXT, max_size=3).map(tuple)
LINES = st.lists(
    TEXT.map(lambda text: "x" + text.replace("\r", "").replace("\n", "")), min_size=1, max_size=3
).map(tuple)
DIGESTS = st.binary(min_size=32, max_size=32).map(bytes.hex)
PATHS = st.sampled_from(["demo", "top/bin/dé mo", "a/b'c#d"])
URLS = st.sampled_from(["https://example.test/a.zip?x=1", "https://example.test/é"])
LOCKS = st.builds(
    Lock,
    name=st.sampled_from(["demo", "a-1.b_c"]),
    version=st.sampled_from(["1.0", "01.20", "2024-01-02", "v1+abc"]),
    platform=st.sampled_from(PLATFORMS),
    archive=st.builds(
        Archive,
        URLS | PATHS,
        st.integers(1, 2**32),
        DIGESTS,
        st.lists(URLS, max_size=2).map(tuple),
        st.just("zip"),
    ),
    executable=st.builds(
        Executable, PATHS, DIGESTS, st.sampled_from([None, "python"]), st.none(), st.just(())
    ),
    updates=st.none() | URLS,
    profile=st.none() | st.builds(Profile, TEXTS, LINES, st.just(())),
    requires=st.builds(
        Requires,
        st.dictionaries(st.sampled_from(["node", "g++"]), st.sampled_from([">=18", "*", ""])),
        python=st.sampled_from([None, ">=3.10"]),
        interpreter=st.none() | PATHS,
        glibc=st.sampled_from([None, "2.17"]),
    ),
    env=st.dictionaries(st.sampled_from(["A", "b_args"]), TEXT),
    data=st.just(Data())
    | st.builds(
        Data,
        st.just(2),
        st.sampled_from([(), (1, 2)]),
        TEXTS,
        st.sampled_from([None, "core"]),
        LINES,
        LINES,
        st.just(()),
        paths=st.just(()),
        exclude=st.just(()),
    ),
    evidence=st.lists(
        st.builds(Evidence, st.sampled_from(locks.EVIDENCE_KINDS), PATHS, DIGESTS), max_size=3
    ).map(tuple),
    plugin=st.none(),
    options=st.just({}),
    components=st.just({}),
    links=st.none(),
    commands=st.just({}),
    man=st.just(()),
    completions=st.just({}),
    writable=st.just(()),
    self_command=st.none(),
    update_notice=st.none(),
    format=st.just(1),
)
HOOKS = st.builds(
    Hook, TEXTS, st.sampled_from([None, "a|b"]), st.sampled_from([None, 5]), st.just(("claude",))
)
PLUGINS = st.builds(
    Plugin,
    st.none() | PATHS,
    TEXTS,
    PATHS,
    st.sampled_from([None, "Counts"]),
    st.sampled_from([None, "Acme"]),
    st.sampled_from([(), ("A",)]),
    st.dictionaries(st.sampled_from(["Stop", "Notification"]), st.tuples(HOOKS, HOOKS)),
)
LOCKS |= st.builds(lambda lock, plugin: lock._replace(name="demo", plugin=plugin), LOCKS, PLUGINS)
COMMANDS = st.builds(
    Executable, PATHS, DIGESTS, st.sampled_from([None, "node"]), st.none() | PATHS, TEXTS
)


@st.composite
def of_format_2(draw, first_format):
    lock = draw(first_format)
    return lock._replace(
        format=2,
        archive=lock.archive._replace(kind=draw(st.sampled_from(list(registry.KINDS)))),
        links=draw(st.sampled_from([None, "keep"])),
        commands=draw(st.dictionaries(st.sampled_from(["g++", "a.b", "x_args"]), COMMANDS)),
        man=draw(st.sampled_from([(), ("man/a.1", "b.3pm.gz")])),
        completions=draw(st.dictionaries(st.sampled_from(["bash", "zsh"]), st.tuples(PATHS))),
        writable=draw(st.sampled_from([(), ("config.json", "var/logs")])),
        self_command=draw(st.sampled_from([None, "self"])),
        update_notice=draw(st.sampled_from([None, True])),
        data=lock.data._replace(
            snapshot=draw(TEXTS),
            paths=draw(st.sampled_from([(), ("{user_config}/demo", "~/.demo é")])),
            exclude=draw(st.sampled_from([(), ("cache", "*.tmp")])),
        ),
    )


LOCKS |= of_format_2(LOCKS)


@given(LOCKS)
def test_a_lock_survives_the_round_trip(lock):
    assert locks.parse(locks.dump(lock), "lock") == lock


@given(LOCKS, st.data())
def test_a_mangled_lock_is_read_or_refused(lock, data):
    lines = locks.dump(lock).split(b"\n")
    at = data.draw(st.integers(0, len(lines) - 1))
    key = lines[at].partition(b"=")[0]
    lines[at] = data.draw(
        st.sampled_from(
            [
                b"",
                *(
                    key + value
                    for value in (
                        b"= 1",
                        b"= true",
                        b"= []",
                        b"= [1]",
                        b"= {}",
                        b'= ""',
                        b"= -1",
                        b"= 2020-01-01",
                    )
                ),
            ]
        )
    )
    try:
        read = locks.parse(b"\n".join(lines), "the.toml")
    except strongroom.StrongroomError as error:
        assert (error.code, error.message[:8]) == ("invalid_lock", "the.toml")
    else:
        assert locks.parse(locks.dump(read), "lock") == read


def test_a_lock_as_windows_saves_it_is_the_same_lock(publisher):
    release = publisher.release()
    strongroom.install(release)
    digest = locks.parse(release.lock.read_bytes(), "lock").archive.sha256
    text = release.lock.read_text().replace(digest, digest.upper()).replace("\n", " \r\n\r\n")
    release.lock.write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert not strongroom.install(release)["changed"]


def test_a_recipe_with_crlf_and_a_bom_is_the_same_recipe(publisher):
    path = publisher.recipe()
    clean = recipes.load(str(path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert recipes.load(str(path)) == clean


def test_utf16_is_refused_by_name(publisher):
    path = publisher.recipe()
    path.write_text(path.read_text(), encoding="utf-16")
    with refused("invalid_recipe", path, "UTF-16"):
        strongroom.pack(path, out=path.parent / "dist")


@pytest.mark.parametrize(
    ("section", "values", "texts"),
    [
        ("archive", {"kind": "tgz"}, ["archive.kind", "tar.gz"]),
        (None, {"commands": {"../x": {}}}, ["commands.../x is not valid"]),
        (None, {"commands": {"Strongroom": {}}}, ["own command"]),
        (None, {"commands": {"a": {}, "A": {}}}, ["only in case"]),
        (None, {"man": ["README.md"]}, ["demo.1"]),
        (None, {"completions": {"bash": "../x"}}, ["completions.bash"]),
        (None, {"verison": "1"}, ["verison", "did you mean version?"]),
        (None, {"name": "../x"}, ["name is not valid"]),
        (None, {"name": "con"}, ["device"]),
        (None, {"name": "strongroom"}, ["own command"]),
        (None, {"version": 1.2}, ["version has the wrong type", "in quotes"]),
        (None, {"version": "1/../.."}, ["version is not valid"]),
        (None, {"platform": "linux-x86-64"}, ["did you mean linux-x86_64?"]),
        (None, {"platform": "linux-amd64"}, ["did you mean linux-x86_64?"]),
        (None, {"platform": "windows_amd64"}, ["did you mean windows-x86_64?"]),
        (None, {"platform": "darwin/arm64"}, ["did you mean macos-aarch64?"]),
        (None, {"platform": "win32-x64"}, ["did you mean windows-x86_64?"]),
        (None, {"platform": "linux-amd64-musl"}, ["did you mean linux-x86_64-musl?"]),
        ("archive", {"sha265": "x"}, ["archive.sha265", "did you mean sha256?"]),
        ("archive", {"sha256": "abc"}, ["64 hexadecimal"]),
        ("archive", {"size": True}, ["archive.size has the wrong type"]),
        ("archive", {"size": 2**32 + 1}, ["4 GiB"]),
        ("archive", {"url": "/etc/passwd"}, ["archive.url"]),
        ("executable", {"path": "../demo"}, ["executable.path", "'..'"]),
        ("profile", {"expect": []}, ["profile.expect"]),
        ("env", {"A=B": "x"}, ["env.A=B"]),
        ("env", {"STRONGROOM_DATA_DIR": "x"}, ["Strongroom itself"]),
        ("requires", {"programs": {"node": "18"}}, ["requires.programs.node", ">=18"]),
        ("requires", {"programs": {"./evil": "*"}}, ["bare name"]),
        ("data", {"format": 2, "reads": [1]}, ["data.reads"]),
        ("data", {"export": ["x"]}, ["data.import"]),
    ],
)
def test_a_bad_lock_names_its_file_and_key(publisher, user, section, values, texts):
    release = publisher.release().edit(section, **values)
    with refused("invalid_lock", release.lock, *texts):
        strongroom.install(release)
    assert not user.home.exists()


def test_a_newer_lock_is_refused_as_newer_and_not_as_damaged(publisher):
    with refused("newer_format", "format is newer", "Upgrade"):
        strongroom.install(publisher.release().edit(None, format=3, novelty=1))


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        ({"licence": "MIT"}, ["did you mean license?"]),
        ({"name": None}, ["name is missing"]),
        ({"platforms": {}}, ["platforms is missing"]),
        ({"platform": "linux-amd64"}, ["platforms.linux-amd64", "did you mean"]),
        (
            {"target": {"exectuable": "x"}},
            [f"platforms.{HERE}.exectuable", "did you mean executable?"],
        ),
        ({"target": {"build": "make"}}, ["a list of texts"]),
        ({"url": "https://example.test/{verison}"}, ["did you mean version?"]),
        ({"url": "http://example.test/{archive}"}, ["url would be refused"]),
        ({"url": "https://github.com/a/b/releases/latest/download/{archive}"}, ["TAG"]),
    ],
)
def test_a_bad_recipe_names_its_file_and_key(publisher, keys, texts):
    path = publisher.recipe(**keys)
    with refused("invalid_recipe", path, *texts):
        strongroom.pack(path, out=path.parent / "dist")
    assert not (path.parent / "dist").exists()


def test_a_relative_address_cannot_name_a_share_by_escapes(publisher):
    release = publisher.release().edit("archive", url="%5C%5Chost%5Cshare%5Ca.zip")
    with refused("invalid_lock", "archive.url"):
        strongroom.install(release)
