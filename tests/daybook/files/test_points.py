"""How `import` cuts a document into points."""

import pytest

from daybook.markdown import points


def titles_of(text):
    return [made["title"] for _line, made in points.of_file(text, "a.md")]


@pytest.mark.parametrize(
    "above",
    [
        "## What NOT to do",
        "**Don't**",
        "Do none of the following. No exceptions.",
        "## Ask first",
        "## 禁止",
    ],
)
def test_a_point_keeps_what_turns_it_round(above):
    assert titles_of(f"{above}\n\n- Use floats for money") == [
        f"{above.strip('#* .')}: Use floats for money"
    ]


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ('paths:\n  - "old/**"', "For `old/**`: "),
        ("globs: *.py\nalwaysApply: false", "For `*.py`: "),
        ("globs: *.py\nalwaysApply: true", ""),
    ],
)
def test_a_rule_keeps_the_paths_that_it_is_for(fields, start):
    assert titles_of(f"---\n{fields}\n---\n- Never add hints") == [f"{start}Never add hints"]


def test_a_title_that_is_cut_loses_no_word():
    ((_line, made),) = points.of_file(f"{'Lead ' * 18}:\n- {'word ' * 35}last", "a.md")
    assert made["title"].endswith("…") and made["body"].endswith("last")


def test_numbered_rules_are_points_whatever_their_words():
    assert len(titles_of("## Rules\n1. Write tests for features\n2. Keep the files small")) == 2


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("**Status:** ❌ Rejected", "fact"),
        ("| Status | Rejected |\n|---|---|", "fact"),
        ("## Status\n\n2019-01-01 accepted\n\n2020-01-01 deprecated", "fact"),
        ("## Status\n\nAccepted\n\nSuperceded by [9](9.md)", "fact"),
        (
            "## Status\n\nProposed\n\nAccepted, and option B was rejected\n\nSupersedes 1",
            "decision",
        ),
    ],
)
def test_a_records_last_status_counts(status, kind):
    ((_line, made),) = points.of_file(f"# Use SOAP\n\n{status}\n\n## Decision\n\nSo.", "a.md")
    assert made["kind"] == kind


def test_the_opening_that_a_host_generates_is_no_note():
    opening = "This file provides guidance to Agent when working with code in this repository."
    assert titles_of(f"# CLAUDE.md\n\n{opening}\n\n## Tests\n\nRun make.") == ["Tests"]
    assert titles_of(f"# CLAUDE.md\n\n{opening} Never push.") == ["CLAUDE.md"]
