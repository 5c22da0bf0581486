"""The recipe: the one file that a publisher writes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.launch.invocation import fill
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import platforms, plugin, sections, urls
from strongroom.locks.lock import read_updates
from strongroom.locks.options import Component, Option, read_components, read_options
from strongroom.locks.plugin import Plugin
from strongroom.locks.sections import Data, Profile, Requires
from strongroom.locks.table import Table, did_you_mean
from strongroom.release.recipes import changelog, site_settings, targets, version_sources
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.release.recipes.targets import Target
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

FILE_NAME = "strongroom.toml"
_KEYS = (
    *("name", "version", "description", "license", "url", "mirrors", "updates"),
    *(
        "platforms",
        "profile",
        "requires",
        "env",
        "data",
        "writable",
        "plugin",
        "options",
        "components",
        "trust",
        "patches",
    ),
    *("sbom", "cargo_lock", "licenses", "exclude", "allow_secrets"),
    *("self_command", "update_notice", "packages", "homepage", "maintainer"),
    *("targets", "changelog", "allow_unmet"),
    *targets.KEYS_FOR_ANY_PLATFORM,
)
_URL_PLACEHOLDERS = ("name", "version", "platform", "archive")


class Recipe(NamedTuple):
    path: Path
    name: str
    version: str
    description: str | None
    license: str | None
    licenses: tuple[str, ...]
    cargo_lock: str | None
    url: str
    mirrors: tuple[str, ...]
    updates: str | None
    targets: Mapping[str, Target]
    profile: Profile | None
    requires: Requires
    env: Mapping[str, str]
    data: Data
    writable: tuple[str, ...]
    self_command: str | None
    update_notice: bool
    plugin: Plugin | None
    options: Mapping[str, Option]
    components: Mapping[str, Component]
    site: SiteSettings
    exclude: GitIgnoreSpec
    allow_secrets: GitIgnoreSpec
    allow_unmet: tuple[str, ...]  # Python packages that may be missing, or of another version.

    def stem(self, platform: str) -> str:
        return f"{self.name}-{self.version}-{platform}"

    def filled(self, template: str, platform: str, **more: str) -> str:
        values = (self.name, self.version, platform, f"{self.stem(platform)}.zip")
        own = dict(zip(_URL_PLACEHOLDERS, values, strict=True))
        return fill(template, own | platforms.placeholders_of(platform) | more)

    def error(
        self, key: str, problem: str, *, hint: str, expected: object = None, found: object = None
    ) -> StrongroomError:
        table = Table({}, str(self.path), "invalid_recipe")
        return table.error(key, problem, expected=expected, found=found, hint=hint)


def load(given: str, version: str | None = None) -> Recipe:
    """Load a recipe from its file or its folder. `version` overrides the recipe's."""
    path = Path(os.path.abspath(given))
    path = path / FILE_NAME if path.is_dir() else path
    table = Table.parse(documents.read(str(path), "invalid_recipe"), str(path), "invalid_recipe")
    table.allow(*_KEYS)
    recipe = Recipe(
        path=path,
        name=sections.read_name(table),
        version=_read_version(table, path.parent) if version is None else _given_version(version),
        description=table.prose("description"),
        license=table.prose("license"),
        licenses=table.texts("licenses"),
        cargo_lock=table.optional_text("cargo_lock"),
        url=table.optional_text("url") or "{archive}",
        mirrors=table.texts("mirrors"),
        updates=read_updates(table),
        targets=targets.read(table),
        profile=table.optional("profile", sections.read_profile),
        requires=sections.read_requires(table.table("requires")),
        env=sections.read_env(table.table("env")),
        data=sections.read_data(table.table("data")),
        writable=sections.read_writable(table),
        self_command=table.optional_text("self_command", sections.SELF_COMMAND),
        update_notice=table.flag("update_notice"),
        plugin=plugin.read_from_recipe(table, {name: host.events for name, host in HOSTS.items()}),
        options=read_options(table),
        components=read_components(table),
        site=site_settings.read(table),
        exclude=_read_ignore_patterns(table, "exclude"),
        allow_secrets=_read_ignore_patterns(table, "allow_secrets"),
        allow_unmet=table.texts("allow_unmet"),
    )
    notes = changelog.notes_of(table, path.parent, recipe.version)
    recipe = recipe._replace(site=recipe.site._replace(notes=notes))
    _check_address(recipe, "url", recipe.url)
    for mirror in recipe.mirrors:
        _check_address(recipe, "mirrors", mirror)
    if recipe.updates:
        _check_address(recipe, "updates", recipe.updates)
    return recipe


def _read_version(recipe: Table, folder: Path) -> str:
    if not isinstance(recipe.values.get("version"), dict):
        return recipe.text("version", sections.VERSION)
    table = recipe.table("version")
    table.allow("from")
    try:
        return version_sources.read_version(table.text("from"), folder)
    except version_sources.NoVersion as problem:
        raise table.error("from", str(problem), hint=problem.hint) from None


def _given_version(version: str) -> str:
    given = Table({"version": version}, "The command line", "usage", "--")
    return given.text("version", sections.VERSION)


def _read_ignore_patterns(table: Table, key: str) -> GitIgnoreSpec:
    """Read patterns that match paths as those of a .gitignore do."""
    patterns = targets.read_patterns(table, key)
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            hint = "Write it as in a .gitignore, with / between folders."
            raise table.error(key, "has a bad pattern", found=pattern, hint=hint) from None
    return GitIgnoreSpec.from_lines(patterns)


def _check_address(recipe: Recipe, key: str, template: str) -> None:
    for placeholder in re.findall(r"\{([^{}]*)\}", template):
        if placeholder not in _URL_PLACEHOLDERS:
            suggestion = did_you_mean(placeholder, _URL_PLACEHOLDERS)
            problem = f"has the unknown placeholder {{{placeholder}}}{suggestion}"
            known = ", ".join(f"{{{name}}}" for name in _URL_PLACEHOLDERS)
            raise recipe.error(key, problem, expected=known, hint="Correct the placeholder.")
    address = recipe.filled(template, next(iter(recipe.targets)))
    if key != "updates" and address.endswith("/"):
        hint = f"End it with the file's name: {template}{{archive}}"
        raise recipe.error(key, "names a folder", found=template, hint=hint)
    # A host without its scheme would pass for a relative path.
    is_relative = not (urls.is_url(address) or re.match(r"/|.*[\\:]|[\w.-]+\.[a-z]{2,}/", address))
    if key == "url" and is_relative:
        return
    try:
        if not urls.is_url(address):
            urls.require_secure(address)  # This says what the address lacks.
        source = source_at(address)
        if key != "updates":
            source.require_fit_for_core()
    except StrongroomError as error:
        problem = "would be refused at install"
        raise recipe.error(
            key, problem, expected=error.expected, found=error.found, hint="Correct the address."
        ) from None
