"""`select`, as the pure function that it is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strongroom.installer.selection import Candidate, Constraint, Current, Reason, select
from strongroom.locks import versions

RELEASES = [  # from the last one published
    Candidate("1.2.1", published_at=50),
    Candidate("3.0.0-rc1", channel="beta", published_at=40),
    Candidate("2.1.0", withdrawn="It loses data.", published_at=30),
    Candidate("2.0.0", published_at=20),
    Candidate("1.2.0", published_at=10),
]
ANY = Constraint()
WITHDRAWN = Current("2.1.0", is_withdrawn=True)


@pytest.mark.parametrize(
    ("constraint", "installed", "version", "reason"),
    [
        (ANY, None, "2.0.0", Reason.NEWEST),
        (ANY, Current("1.2.0"), "2.0.0", Reason.NEWEST),
        (ANY, Current("2.0.0"), "2.0.0", Reason.NEWEST),
        (Constraint(channel="beta"), None, "3.0.0-rc1", Reason.NEWEST),
        (Constraint(range="1"), None, "1.2.1", Reason.NEWEST),
        (Constraint(range="1.2", published_before=45), None, "1.2.0", Reason.NEWEST),
        (Constraint(range="3"), None, None, Reason.NONE_FITS),
        (Constraint(published_before=5), None, None, Reason.NONE_FITS),
        (Constraint(version="1.2.0"), Current("2.0.0"), "1.2.0", Reason.NAMED),
        (Constraint(version="2.1.0"), None, "2.1.0", Reason.NAMED),
        (Constraint(version="1.2.0"), Current("1.2.0"), "1.2.0", Reason.HELD),
        (Constraint(version="0.9"), Current("0.9"), None, Reason.HELD),
        (Constraint(version="0.9"), Current("1.2.0"), None, Reason.NONE_FITS),
        (ANY, Current("3.0.0-rc1"), "2.0.0", Reason.AHEAD),
        (Constraint(allow_downgrade=True), Current("3.0.0-rc1"), "2.0.0", Reason.NEWEST),
        (ANY, Current("1.2.0", rolled_back_from=["2.0.0"]), "2.0.0", Reason.ROLLED_BACK),
        (ANY, Current("1.2.0", rolled_back_from=["1.2.1"]), "2.0.0", Reason.NEWEST),
        (ANY, Current("3.0.0", rolled_back_from=["2.0.0"]), "2.0.0", Reason.AHEAD),
        (ANY, WITHDRAWN, "2.0.0", Reason.LEAVES_WITHDRAWN),
        (ANY, WITHDRAWN._replace(rolled_back_from=["2.0.0"]), "1.2.1", Reason.LEAVES_WITHDRAWN),
        (
            Constraint(range="2"),
            WITHDRAWN._replace(rolled_back_from=["2.0.0"]),
            "2.0.0",
            Reason.ROLLED_BACK,
        ),
        (ANY, Current("9.0.0", is_disowned=True), "2.0.0", Reason.LEAVES_DISOWNED),
    ],
)
def test_what_is_selected_and_why(constraint, installed, version, reason):
    selected = select(RELEASES, constraint, installed)
    assert (selected.release and selected.release.version, selected.reason) == (version, reason)


def test_while_nothing_is_stable_every_channel_counts():
    assert select(RELEASES[1:3], ANY).release.version == "3.0.0-rc1"


def test_of_two_versions_without_an_order_the_later_release_wins():
    assert select([Candidate("nightly"), Candidate("1.0")], ANY).release.version == "nightly"
    assert select([Candidate("1.0"), Candidate("nightly")], ANY).release.version == "1.0"


VERSIONS = st.builds("{}.{}".format, st.integers(1, 3), st.integers(0, 2))
CHANNELS = st.sampled_from(["stable", "beta"])
CANDIDATES = st.builds(
    Candidate, VERSIONS, channel=CHANNELS, withdrawn=st.sampled_from([None, "x"])
)
LISTS = st.lists(CANDIDATES, unique_by=lambda each: each.version)
OPEN_ENDED = st.builds(
    lambda start, channel: Constraint(range=start, channel=channel),
    st.sampled_from([None, "1", "2.1"]),
    CHANNELS,
)
INSTALLED = st.builds(
    Current, VERSIONS, st.booleans(), st.booleans(), st.sets(VERSIONS, max_size=3)
)


@given(LISTS, OPEN_ENDED, INSTALLED)
def test_unasked_nobody_gets_a_withdrawn_a_rolled_back_or_a_lower_version(
    releases, constraint, installed
):
    if taken := select(releases, constraint, installed).release_to_take:
        assert not taken.withdrawn and taken.version not in installed.rolled_back_from
        assert versions.starts_with(taken.version, constraint.range or "")
        must_leave = installed.is_withdrawn or installed.is_disowned
        assert must_leave or not versions.is_lower(taken.version, installed.version)


@given(LISTS, OPEN_ENDED, INSTALLED, st.randoms())
def test_the_order_of_publication_does_not_matter(releases, constraint, installed, random):
    shuffled = random.sample(releases, len(releases))
    assert select(shuffled, constraint, installed) == select(releases, constraint, installed)


@given(LISTS, OPEN_ENDED, INSTALLED)
def test_a_second_update_changes_nothing(releases, constraint, installed):
    if taken := select(releases, constraint, installed).release_to_take:
        updated = installed._replace(version=taken.version, is_withdrawn=False, is_disowned=False)
        again = select(releases, constraint, updated).release_to_take
        assert again in (taken, None)
