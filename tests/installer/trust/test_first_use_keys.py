"""A key that came with a release: what it holds against, and what it yields to."""

import pytest

import strongroom
from strongroom.release.site import keys
from support.machine import refused
from support.servers.simulator import answering


@pytest.fixture
def sign(user):
    """Sign a release with the key of that name, and return the public key."""

    def sign(release, name):
        if not (user.folder / f"{name}.key").exists():
            strongroom.keygen(out=user.folder / name)
        key = keys.load(str(user.folder / f"{name}.key"), lambda: None)
        key.sign_file(release.lock)
        return key.public.text

    return sign


@pytest.fixture
def site(publisher, serve, sign):
    """A site whose first release is installed, with its key pinned at first use."""
    release = publisher.release()
    server = serve(release.folder)
    server.key = sign(release, "first")
    assert strongroom.install(server.url, first_use_key=server.key)["pinned_key"] == server.key
    return server


def pin():
    status = strongroom.status("demo")
    return status["key"], status["key_is_first_use"]


def test_it_is_checked_before_it_is_pinned(publisher, sign, user):
    key = sign(publisher.release(), "first")
    with refused("signature_invalid", "no .minisig"):
        strongroom.install(publisher.release(), first_use_key=key)
    assert not user.app.exists()


def test_later_downloads_must_be_signed_by_it(site, publisher, sign, user):
    assert f"{site.key}, pinned at first use" in user.run("status", "demo").stdout
    release = publisher.release("2.0.0", out=site.folder)
    with refused("signature_invalid"):
        strongroom.update("demo")
    other = sign(release, "other")
    with refused("signature_invalid"):
        strongroom.install(site.url, first_use_key=other)
    sign(release, "first")
    assert strongroom.update("demo")["pinned_key"] is None
    assert (user.version(), pin()) == ("2.0.0", (site.key, True))


def test_a_local_build_installs_and_leaves_the_pin(site, publisher, user):
    warnings = strongroom.install(publisher.recipe("1.5.0"))["warnings"]
    assert "Later downloads must still be" in warnings[-1]
    assert (user.version(), strongroom.status("demo")["signed_by"]) == ("1.5.0", None)
    publisher.release("2.0.0", out=site.folder)
    with refused("signature_invalid"):
        strongroom.install(site.url)


def test_a_local_release_with_its_own_key_replaces_it(site, publisher, sign):
    other = sign(release := publisher.release("2.0.0"), "other")
    (warning,) = strongroom.install(release, first_use_key=other)["warnings"]
    assert "takes its place" in warning and pin() == (other, True)


def test_replace_publisher_keeps_it_only_if_it_still_signs(site, publisher, sign):
    sign(publisher.release("2.0.0", out=site.folder), "first")
    assert strongroom.update("demo", replace_publisher=True)["warnings"] == []
    assert pin() == (site.key, True)
    publisher.release("3.0.0", out=site.folder)
    (warning,) = strongroom.update("demo", replace_publisher=True)["warnings"]
    assert "No key is pinned any more" in warning and pin() == (None, False)


def test_the_users_key_wins_and_then_yields_to_nothing(site, publisher, sign):
    assert strongroom.install(site.url, key=site.key)["changed"]
    assert pin() == (site.key, False)
    assert not strongroom.install(site.url, first_use_key=site.key)["changed"]
    other = sign(release := publisher.release("2.0.0"), "other")
    with refused("signature_invalid"):
        strongroom.install(release, first_use_key=other, replace_publisher=True)


def test_the_users_key_replaces_it_without_a_flag(site, publisher, sign):
    other = sign(publisher.release("2.0.0", out=site.folder), "other")
    strongroom.install(site.url, key=other, first_use_key=site.key)
    assert pin() == (other, False)


def test_a_signature_that_cannot_be_fetched_does_not_lift_it(site):
    site.on(".minisig", answering(500))
    with refused("download_failed", "500"):
        strongroom.install(site.url, replace_publisher=True)
    assert pin() == (site.key, True)
