"""The order of an app's versions, in each scheme and between schemes."""

import itertools
import random
import sys

import pytest
from packaging.version import Version

import strongroom
from strongroom.locks.versions import Unordered, is_lower, is_orderable, sort_text
from support.machine import refused, run

TABLE = [
    ("1.4.0-nightly.20260301", "1.4.0-nightly.20260302"),
    ("1.4.0-SNAPSHOT-ab12cd3", "2.0.0"),
    ("2.0.0-next.1", "2.0.0"),
    ("2.0.0-1", "2.0.0"),
    ("1.0.0-alpha.beta", "1.0.0-beta"),
    ("1.0.0-rc2", "1.0.0-rc10"),
    ("1.0.0rc2", "1.0.0rc10"),
    ("1.0.0", "1.0.0.post1"),
]
RISING = {
    "semver": "1.0.0-2 1.0.0-10 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2 "
    "1.0.0-beta.11 1.0.0-next2 1.0.0-next10 1.0.0-rc.1 1.0.0-rc.1.1 1.0.0 v1.0.1",
    "mixed": "1.0.dev1 1.0.0-dev.1.x 1.0.0-dev.2 1.0a1 1.0.0-a.1.x 1.0.0-alpha.2 1.0b1 "
    "1.0.0-nightly 1.0rc2 1.0.0-RC.2.x 1.0.0-rc10 1.0 1.0+k3s1 1.0.0+k3s2 1.0-1 1.0.post2 1!0.1",
    "calendar": "2025.12.31 2026.01.05 2026.01.05-1 2026-01-06 2026-02-01 2026.10.1 2026.10.1-1",
    "debian": "1.0~~ 1.0~~a 1.0~ 1.0~beta1 1.0~rc1~1 1.0~rc1 1.0~rc10 1.0 1.0-1~bpo1 1.0-1 1.0-2",
    "git describe": "1.2.0-rc1 1.2.0-rc1-3-gabc1234 1.2.0 1.2.0-9-gfff1234 1.2.0-10-gabc1234 1.2.1",
    "numbers first": "1.1.1w 3.0.0 5.3.0.Final 9.6p1 9.7p1",
}


@pytest.mark.parametrize("scheme", RISING)
def test_versions_rise(scheme):
    for lower, higher in itertools.combinations(RISING[scheme].split(), 2):
        assert is_lower(lower, higher) and not is_lower(higher, lower), (lower, higher)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.0", "1.0.0"),
        ("v1.2.0", "0!1.2"),
        ("1.0.0-rc.1", "1.0rc1"),
        ("2026-03-01", "2026.3.1"),
        ("1.0.0-next.1+a", "1.0.0-next.1+b"),
    ],
)
def test_two_spellings_of_one_version(one, other):
    assert not is_lower(one, other) and not is_lower(other, one)


@pytest.mark.parametrize(
    "version", ["nightly", "", "1a2b3c4", "1.1.1wx", "1.1.1-", "٣", "9" * 5000]
)
def test_a_version_in_no_scheme(version):
    assert not is_orderable(version) and not is_lower(version, version)
    for pair in itertools.permutations([version, "1.1.1"]):
        with pytest.raises(Unordered):
            is_lower(*pair)


def pep_440(chance):
    """Return any spelling that PEP 440 reads, apart from SemVer's `1.0.0-1`."""

    def part(*words):
        before, after = chance.choices(["", ".", "-", "_"], k=2)
        spelt = before + chance.choice(words) + chance.choice(["", after + "2", after + "10", "0"])
        return chance.choice(["", spelt])

    release = chance.choice(["1", "1.0", "v1.0.0", "1.0.0", "1.00.0", "1.1", "1!0"])
    pre = part("a", "alpha", "b", "Beta", "c", "RC", "pre", "preview")
    post = part("post", "rev", "r")
    if chance.random() < 0.2 and (pre or not release.endswith("1.0.0")):
        post = "-2"
    local = chance.choice(["", "", "+a", "+A.1", "+1", "+10", "+2-b", "+a10", "+a2"])
    return release + pre + post + part("dev") + local


def semver(chance):
    """Return a version with its key by the rules of SemVer, which `rc10` and `dev` would bend."""
    release = (1, 0, chance.choice([0, 0, 0, 1]))
    words = ["alpha", "beta", "canary", "next", "rc", "SNAPSHOT", "x", "1", "2", "10"]
    pre = chance.choices(words, k=chance.randrange(4))
    key = [(0, int(each), "") if each.isdigit() else (1, 0, each) for each in pre]
    text = ".".join(map(str, release))
    if pre:
        text += "-" + ".".join(pre)
    return text, (release, not pre, key)


def test_what_pep_440_orders_keeps_its_order():
    chance = random.Random(0)
    versions = [(text, Version(text)) for text in (pep_440(chance) for _ in range(150))]
    for (one, key), (other, other_key) in itertools.product(versions, repeat=2):
        assert is_lower(one, other) == (key < other_key), (one, other)


def test_pre_releases_follow_semver():
    chance = random.Random(0)
    versions = [semver(chance) for _ in range(150)]
    for (one, key), (other, other_key) in itertools.product(versions, repeat=2):
        assert is_lower(one, other) == (key < other_key), (one, other)


def test_the_order_is_consistent_between_schemes():
    chance = random.Random(0)
    pieces = ["-", "-", ".", "~", "+", "0", "1", "10", "a", "rc", "dev", "post", "next", "X"]
    texts = {"1.0.0" + "".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(200)}
    texts |= {pep_440(chance) for _ in range(40)} | {semver(chance)[0] for _ in range(40)}
    versions = [text for text in texts if is_orderable(text)]
    below = {high: {low for low in versions if is_lower(low, high)} for high in versions}
    assert len(versions) > 100
    for one, other in itertools.product(versions, repeat=2):
        if one in below[other]:
            assert other not in below[one] and below[one] < below[other], (one, other)
        elif other not in below[one]:
            assert below[one] == below[other], (one, other)


def test_ordering_needs_no_library():
    code = (
        "import sys; from strongroom.locks import versions; "
        "print(versions.is_lower('1.0rc1', '1.0'), 'packaging' in sys.modules)"
    )
    assert run(sys.executable, "-Ic", code).stdout == "True False\n"


@pytest.mark.parametrize(("lower", "higher"), TABLE)
def test_an_install_goes_up_and_refuses_to_go_down(publisher, user, lower, higher):
    old = publisher.release(lower)
    strongroom.install(old)
    strongroom.install(publisher.release(higher))
    with refused("downgrade_refused", "is lower"):
        strongroom.install(old)
    assert user.version() == higher


def test_the_text_that_scripts_compare_sorts_as_the_versions_do():
    known = {version for line in RISING.values() for version in line.split()}
    known |= {version for pair in TABLE for version in pair}
    for one, other in itertools.product(filter(is_orderable, known), repeat=2):
        assert (sort_text(one) < sort_text(other)) == is_lower(one, other), (one, other)
    assert sort_text("ab12cd3") == ""
