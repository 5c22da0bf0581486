"""Links and names that differ by case, from the pack to the launch."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.system.filesystem import files
from strongroom.system.filesystem.links import BadLink, Resolver
from strongroom.system.native import disk
from support.machine import posix, refused
from support.publisher import Release, script
from support.tarballs import link, make_tar, pin_as

needs_links = posix("the test makes links")
BESIDE_ITSELF = '#!/bin/sh\ncat "$(dirname "$0")/version.txt"\n'


def packed(publisher, targets, **keys):
    recipe = publisher.recipe(**keys)
    for name, target in targets.items():
        (recipe.parent / "src" / name).unlink(missing_ok=True)
        (recipe.parent / "src" / name).symlink_to(target)
    strongroom.pack(recipe, out=recipe.parent / "dist")
    return Release(recipe.parent / "dist", "1.0.0")


@needs_links
@pytest.mark.parametrize("keys", [{}, {"links": "keep"}])
def test_a_command_that_is_a_link_runs_its_target(keys, publisher, user):
    contents = {"lib/tool": BESIDE_ITSELF, "lib/version.txt": "demo 1.0.0\n"}
    release = packed(publisher, {"bin/demo": "../lib/tool"}, files=contents, **keys)
    strongroom.install(release)
    assert user.version() == "1.0.0"


@needs_links
@pytest.mark.parametrize("keys", [{}, {"links": "keep"}])
def test_a_program_that_acts_by_its_name_gets_its_links(keys, publisher, user, tool):
    contents = {"bin/busybox": Path(tool("busybox")).read_bytes()}
    target = {"executable": "bin/echo"}
    profile = {"args": ["hello"], "expect": ["hello"]}
    release = packed(
        publisher, {"bin/echo": "busybox"}, files=contents, target=target, profile=profile, **keys
    )
    strongroom.install(release)
    assert user.demo("as", "echo").stdout == "as echo\n"


@needs_links
def test_a_link_to_a_folder_needs_the_key_that_the_error_names(publisher, user):
    links = {"lib64": "lib", "Current": "lib64/../lib64"}
    with refused("invalid_recipe", "leads to a folder", 'Add links = "keep"'):
        packed(publisher, links, files={"lib/x": "x"})
    release = packed(publisher, links, files={"lib/x": "x"}, links="keep")
    root = Path(strongroom.install(release)["executable"]).parents[1]
    assert {name: os.readlink(root / name) for name in links} == links


@needs_links
@pytest.mark.parametrize("new_target", ["/etc", "bin", None])
def test_a_changed_link_is_refused_at_launch(new_target, publisher, user):
    release = packed(publisher, {"lib64": "lib"}, files={"lib/x": "x"}, links="keep")
    path = Path(strongroom.install(release)["executable"]).parents[1] / "lib64"
    assert user.version() == "1.0.0"
    path.unlink()
    if new_target:
        path.symlink_to(new_target)
    done = user.demo("version")
    assert done.returncode == 126 and "lib64" in done.stderr
    assert strongroom.install(release)["action"] == "repair"


def test_without_links_a_link_to_a_file_becomes_a_copy(publisher, monkeypatch):
    monkeypatch.setattr(disk, "HAS_LINKS", False)
    demo = ("demo", script("2.0.0"))
    with refused("unsupported_platform", "link to a folder"):
        strongroom.install(pin_as(publisher, "tar", make_tar(demo, link("d", ".")), links="keep"))
    lock = pin_as(publisher, "tar", make_tar(demo, link("copy", "demo")), links="keep")
    copy = Path(strongroom.install(lock)["executable"]).with_name("copy")
    assert not copy.is_symlink() and copy.read_text() == demo[1]


TWINS = {"terminfo/E/Eterm": "upper", "terminfo/e/eterm": "lower"}


@posix("the test's files differ by case")
def test_names_that_differ_by_case_are_for_linux_alone(publisher):
    release = packed(publisher, {}, files=TWINS)
    root = Path(strongroom.install(release)["executable"]).parents[1]
    assert {name: (root / name).read_text() for name in TWINS} == TWINS
    with refused("invalid_recipe", "only in case"):
        packed(publisher, {}, files=TWINS, platform="any")
    with refused("unsafe_layout", "only in case"):
        strongroom.verify(release.edit(None, platform="any").lock)


@posix("Windows cannot hold the test's files")
@pytest.mark.parametrize("name", ["lib/libuni.so..", "include/aux.h", "man/Pod::Usage.3pm"])
def test_names_that_only_windows_forbids_are_for_the_other_systems(name, publisher):
    keys = {"man": ["man"]} if name.startswith("man") else {}
    release = packed(publisher, {}, files={name: "text"}, **keys)
    installed = strongroom.install(release)
    assert (Path(installed["executable"]).parents[1] / name).read_text() == "text"
    assert len(installed["man_pages"]) == len(keys)
    with refused("invalid_recipe", "Windows"):
        packed(publisher, {}, files={name: "text"}, platform="any")
    with refused("unsafe_layout", "Windows"):
        strongroom.verify(release.edit(None, platform="any").lock)
    pinned = {"name": "demo", "version": "1", "executable": f"{release.core.stem}/bin/demo"}
    strongroom.lock(release.core, **pinned, out=release.lock, platform="macos-aarch64")
    with refused("unsafe_layout", "Windows"):
        strongroom.lock(
            release.core, **pinned, out=release.lock, platform="any", interpreter="node"
        )


@posix("the test's files differ by case")
def test_a_filesystem_that_folds_case_is_refused(publisher, user, monkeypatch):
    release = packed(publisher, {}, files=TWINS)
    make_folder = files.make_private_folder

    def make_folder_folding_case(path):
        make_folder(path.replace("terminfo/E", "terminfo/e"))
        if path.endswith("terminfo/E"):
            os.symlink("e", path)

    monkeypatch.setattr(files, "make_private_folder", make_folder_folding_case)
    with refused("unsupported_platform", "terminfo/e", "upper case from lower"):
        strongroom.install(release)
    assert os.listdir(user.app) == ["turn.lock"]


TARGETS = st.lists(
    st.sampled_from(["..", ".", "d", "e", "f", "a", "b", "top"]), min_size=1, max_size=4
)


@needs_links
@given(st.dictionaries(st.sampled_from(["a", "d/b", "d/e/a"]), TARGETS.map("/".join), min_size=1))
def test_a_link_that_is_accepted_leads_where_the_system_says(tmp_path_factory, links):
    top = tmp_path_factory.mktemp("links").resolve() / "top"
    (top / "d/e").mkdir(parents=True)
    (top / "f").touch()
    for name, target in links.items():
        (top / name).symlink_to(target)
    for name in links:
        try:
            real = Resolver({"f"}, {"d", "d/e"}, links).target_of(name)
        except BadLink:
            continue
        assert (top / name).resolve(strict=True) == top / real


@needs_links
def test_a_filesystem_that_takes_a_link_for_a_file_is_refused(publisher, monkeypatch):
    release = packed(publisher, {"bin/other": "demo"}, links="keep")
    make_link = disk.make_link
    monkeypatch.setattr(
        disk, "make_link", lambda target, path: make_link(target, path.replace("other", "demo"))
    )
    with refused("unsupported_platform", "bin/other", "upper case from lower"):
        strongroom.install(release)


@needs_links
@pytest.mark.parametrize(
    ("writable", "cause"),
    [
        ("doc/file/log", "below a file or a link"),
        ("link/log", "below a file or a link"),
        ("doc", "holds a link"),
    ],
)
def test_a_writable_path_cannot_lead_through_a_file_or_a_link(publisher, writable, cause):
    links = link("link", "doc"), link("doc/link", "file")
    archive = make_tar(("demo", script("2.0.0")), ("doc/file", ""), *links)
    with refused("unsafe_layout", cause):
        strongroom.install(pin_as(publisher, "tar", archive, links="keep", writable=[writable]))


@needs_links
def test_a_link_that_is_kept_must_lead_into_the_input(publisher):
    with refused("invalid_recipe", "cannot be packed", "outside"):
        packed(publisher, {"outside": "../strongroom.toml"}, links="keep")


def test_a_core_keeps_a_cache_folder_of_its_own(publisher):
    members = ("demo", script("2.0.0")), ("lib/a.py", ""), ("lib/__pycache__/notes", "mine")
    installed = strongroom.install(pin_as(publisher, "tar", make_tar(*members)))
    assert Path(installed["executable"]).with_name("lib").joinpath("__pycache__/notes").exists()
