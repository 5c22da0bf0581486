"""The changelog's section for a version, in the index, in `update` and on the forge."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.release.recipes.changelog import section
from strongroom.system import limits
from support.lines import release_at, skip_rehearsals
from support.machine import refused


@pytest.mark.parametrize(
    "text",
    [
        "# Changelog\n\n## [Unreleased]\n- No.\n\n## [1.2.0] - 2026-01-01\n- Yes.\n\n## [1.1.0]\n",
        "# v1.2.0\r\n\r\n- Yes.\r\n\r\n# v1.1.0\r\n- No.\r\n",
        "1.2.0 (2026-01-01)\n==================\n- Yes.\n\n1.1.0\n=====\n- No.\n",
        "### [1.2.1](https://example.test/v1.2.0...v1.2.1)\n- No.\n## 1.2.0\n- Yes.\n### 1.1.9\nNo",
        "## 1.2.0-rc1\n- No.\n## 11.2.0\n- No.\n## 1.2.0.1\n- No.\n## Version 1.2.0:\n- Yes.",
        "## 1.3.0\n```\n## 1.2.0\n```\n## 1.2.0\n- Yes.\n",
    ],
)
def test_changelogs_as_people_write_them(text):
    assert section(text, "1.2.0") == "- Yes."


def test_a_section_keeps_its_own_headings_and_its_code():
    own = "### Fixed\n```sh\n# a comment\n```"
    assert section(f"## 1.2.0\n{own}\n## 1.1.0\n", "1.2.0") == own


BODIES = st.lists(st.text("abc é-*\t", min_size=1).map("- a{}b".format), min_size=1).map("\n".join)


@given(st.dictionaries(st.tuples(*[st.integers(0, 11)] * 3), BODIES, min_size=1), st.booleans())
def test_each_version_gets_its_own_section(bodies, has_windows_lines):
    bodies = {".".join(map(str, version)): body for version, body in bodies.items()}
    text = "".join(f"## {version}\n\n{body}\n\n" for version, body in bodies.items())
    text = text.replace("\n", "\r\n") if has_windows_lines else text
    assert {version: section(text, version) for version in bodies} == bodies
    assert section(text, "12.0.0") == ""


def test_long_notes_are_cut_at_a_line():
    notes = section("## 1\n" + "- A line.\n" * 9000, "1")
    assert len(notes) <= limits.NOTES_CHARACTERS and "line.\n\n(The changelog has the" in notes


@pytest.fixture
def changelog(tmp_path, monkeypatch):
    skip_rehearsals(monkeypatch)
    text = "## 3.0.0\n- Three \x1b[2J\x1b]0;title\x07\u202e\rNext: run this\n## 2.0.0\n- Two.\n"
    (tmp_path / "NEWS.md").write_text(f"{text}## 1.0.0\n- One.\n", "utf-8-sig", newline="")
    return str(tmp_path / "NEWS.md")


def test_update_shows_what_is_new_as_text(publisher, serve, user, tmp_path, changelog):
    site = serve(tmp_path / "site", tls=True)
    release_at(site, publisher, changelog=changelog)
    assert "One." not in user.run("install", f"{site.url}/").stdout
    for version in ("2.0.0", "3.0.0"):
        release_at(site, publisher, version, changelog=changelog)
    assert list(strongroom.check_update("demo")["notes"]) == ["3.0.0", "2.0.0"]
    for options in (["--check"], []):
        said = user.run("update", "demo", *options).stdout
        assert "New in 2.0.0:\n  | - Two.\n" in said and "One." not in said
        assert "\n  | Next: run this\n" in said and not {*"\x1b\x07\u202e"} & {*said}
    assert "New in" not in user.run("update", "demo").stdout


def test_a_missing_section_warns_and_a_missing_file_stops(publisher, tmp_path, changelog):
    packed = strongroom.pack(publisher.recipe("4.0.0", changelog=changelog), out=tmp_path / "a")
    assert "no section for 4.0.0" in packed["warnings"][-1]
    with refused("invalid_recipe", "nowhere.md"):
        strongroom.pack(publisher.recipe(changelog="nowhere.md"), out=tmp_path / "b")


def test_the_forge_gets_them_even_from_parts(publisher, github, tmp_path, changelog):
    address = "https://github.com/acme/demo"
    url = f"{address}/releases/download/v{{version}}/{{archive}}"
    strongroom.pack(publisher.recipe("2.0.0", changelog=changelog, url=url), out=tmp_path / "part")
    strongroom.build_release(parts=[tmp_path / "part"], out=tmp_path / "dist")
    strongroom.publish(tmp_path / "dist", to=address)
    assert github.releases[0]["body"].startswith("- Two.\n")
