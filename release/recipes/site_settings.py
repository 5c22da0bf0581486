"""What a recipe says of a release beyond its locks. `pack` passes it on to `release --from`."""

from collections.abc import Mapping
from typing import NamedTuple

import tomli_w

from strongroom.locks import urls
from strongroom.locks.table import ANY_TEXT, Shape, Table

_DURATION = Shape(r"[1-9][0-9]{0,9}[dhs]", 'days, hours or seconds, such as "90d"')
_SECONDS_IN = {"d": 86_400, "h": 3600, "s": 1}
_LONGEST_EXPIRY_DAYS = 36_500
_MOST_PATCHES = 10
_PLAIN_NAME = Shape(r"[a-z0-9][a-z0-9._-]{0,63}", "lower-case letters, digits, '.', '_' and '-'")
_PACKAGE_NAMES = {
    "homebrew": Shape(r"[a-z][a-z0-9._-]{0,63}", "a lower-case name that starts with a letter"),
    "scoop": _PLAIN_NAME,
    "winget": Shape(r"[\w-]{1,32}(\.[\w-]{1,32}){1,3}", "an identifier such as Acme.Demo"),
    "npm": Shape(r"(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*", "a name such as @acme/demo"),
    "pypi": Shape(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", "a name such as demo-bin"),
    "deb": Shape(
        r"[a-z0-9][a-z0-9.+-]+", "two or more lower-case letters, digits, '.', '+' or '-'"
    ),
    "rpm": _PLAIN_NAME,
}


class SiteSettings(NamedTuple):
    expires_after: int | None = None  # In seconds.
    patches: int = 0  # From how many earlier versions.
    packages: Mapping[str, str | None] = {}  # Each kind, with the name that it is to have.
    description: str | None = None  # This and the next three are for the packages.
    license: str | None = None
    homepage: str | None = None
    maintainer: str | None = None
    notes: str | None = None  # Empty if the changelog has no section for this version.


def read(table: Table) -> SiteSettings:
    homepage = table.prose("homepage")
    if homepage and (not urls.is_url(homepage) or " " in homepage):
        raise table.error("homepage", "is not valid", expected="an address", found=homepage)
    notes = table.optional_text("notes", ANY_TEXT)  # Only `pack` writes this key.
    maintainer, packages = table.prose("maintainer"), _read_packages(table)
    about = (table.prose("description"), table.prose("license"), homepage, maintainer)
    for_packages = about if packages else (None, None, None, None)
    expires_after = _read_expiry(table.table("trust"))
    return SiteSettings(expires_after, _read_patches(table), packages, *for_packages, notes)


def dump(settings: SiteSettings) -> bytes:
    """Write the settings with the keys that a recipe has for them."""
    values = settings._asdict()
    seconds = values.pop("expires_after")
    values["trust"] = {"expires": f"{seconds}s"} if seconds else None
    values["packages"] = {
        kind: {"name": name} if name else {} for kind, name in settings.packages.items()
    }
    return tomli_w.dumps({key: value for key, value in values.items() if value}).encode()


def is_package_name(kind: str, name: str) -> bool:
    return _PACKAGE_NAMES[kind].fits(name)


def _read_packages(recipe: Table) -> dict[str, str | None]:
    """Read a list of kinds, or a table of them."""
    if not isinstance(recipe.values.get("packages"), dict):
        kinds = (recipe.with_values({"packages": each}) for each in recipe.texts("packages"))
        return {each.choice("packages", _PACKAGE_NAMES): None for each in kinds}
    listed = recipe.table("packages")
    listed.allow(*_PACKAGE_NAMES)
    names = {}
    for kind in listed.values:
        listed.table(kind).allow("name")
        names[kind] = listed.table(kind).optional_text("name", _PACKAGE_NAMES[kind])
    return names


def _read_patches(table: Table) -> int:
    count = table.values.get("patches", 0)
    if type(count) is not int or not 0 <= count <= _MOST_PATCHES:
        expected = f"a number of earlier versions, from 0 to {_MOST_PATCHES}"
        raise table.error("patches", "is not valid", expected=expected, found=count)
    return count


def _read_expiry(trust: Table) -> int | None:
    trust.allow("expires")
    text = trust.optional_text("expires", _DURATION)
    if text is None:
        return None
    seconds = int(text[:-1]) * _SECONDS_IN[text[-1]]
    if seconds > _LONGEST_EXPIRY_DAYS * _SECONDS_IN["d"]:
        raise trust.error(
            "expires", "is too far off", expected=f"at most {_LONGEST_EXPIRY_DAYS}d", found=text
        )
    return seconds
