"""Refuse a core that holds credentials, which are known by their names or by their content."""

import csv
import json
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from strongroom.release.recipes.inputs import Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.system import limits

_SHOWN_FILES = 20
_BY_NAME = re.compile(
    r"""(?ix) (.*/)? (
        \.env (\.(?!.*(example|sample|template|dist|defaults|schema)$)[^/]+)? | \.env~ | \.envrc
        | (?![^/]*(example|sample|template|dist|default|schema))[^/]+\.env
        | \.npmrc | \.pypirc | [._]netrc | \.git-credentials | \.pgpass | \.htpasswd
        | \.vault-token | \.s3cfg | \.dockercfg | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
        | \.aws/credentials | \.docker/config\.json | \.kube/config | \.cargo/credentials(\.toml)?
        | \.gem/credentials | [^/]+\.(p12|pfx|tfstate|tfstate\.backup|kdbx)
    )"""
)
# Each pattern starts with fixed text, which keeps the search quick.
_BY_CONTENT = {
    # The heading alone is in many programs. A key has Base64 after it, perhaps inside JSON.
    rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: [^\n\\]*){1,20}([A-Za-z0-9+/]{60})": "key",
    rb"AGE-SECRET-KEY-1([0-9A-Z]{58})": "key",
    rb"PuTTY-User-Key-File-[\s\S]{1,2000}?Private-Lines: \d+\s+([A-Za-z0-9+/]{40})": "key",
    rb"gh[pousr]_([A-Za-z0-9]{36})": "token",
    rb"github_pat_(\w{80})": "token",
    rb"glpat-([\w-]{20})": "token",
    rb"npm_([A-Za-z0-9]{36})\b": "token",
    rb"pypi-AgE([\w-]{50})": "token",
    rb"xox[bpar]-([0-9]{8,}-[\w-]{24})": "token",
    rb"sk-(?:ant|proj)-([\w-]{40})": "token",
    rb"AKIA(?![A-Z2-7]{9}EXAMPLE)([A-Z2-7]{16})\b": "token",
    rb"sk_live_([A-Za-z0-9]{24})": "token",
}
_FEWEST_DIFFERENT_CHARACTERS = 8  # A placeholder such as xxxx has fewer.
_INSTALLED_PACKAGE = re.compile(r"(.*/)?(node_modules/(@[^/]+/)?|vendor/|gems/)[^/]+/")
_STANDARD_LIBRARY = re.compile(r"(.*/)?(lib/python3\.\d+t?/(?!site-packages/)|Lib/test/)")


def require_none(recipe: Recipe, contents: Inputs, programs: Collection[str]) -> None:
    """Refuse a core that holds credentials. `programs` are the paths of the app's commands."""
    of_dependencies = set(_of_python_dependencies(recipe, contents))
    found = {
        name: kind
        for name, path in sorted(contents.files.items())
        if name not in of_dependencies
        and not _is_in_a_dependency(name, programs)
        and (kind := _kind_of(name, path))
        and not recipe.allow_secrets.match_file(name)
    }
    if not found:
        return
    shown = list(found)[:_SHOWN_FILES]
    listed = [f"{name} ({found[name]})" for name in shown]
    if len(found) > len(shown):
        listed.append(f"and {len(found) - len(shown)} more")
    patterns = json.dumps(["/" + re.sub(r"[][*?\\]", r"\\\g<0>", name) for name in shown])
    raise recipe.error(
        "platforms",
        "has files that would give credentials to every user",
        found="\n            ".join(listed),
        hint=f"To leave them out, put `exclude = {patterns}` at the top of the recipe. If one "
        "may be public, as a test key may, list it under allow_secrets there.",
    )


def _kind_of(name: str, path: Path) -> str | None:
    """Say what kind of credential a file holds. Return None if it holds none."""
    size = path.stat().st_size
    if size and _BY_NAME.fullmatch(name):
        return "known by its name"
    if size > limits.SCANNED_FILE_BYTES:
        return None
    content = path.read_bytes()
    if b"\0" in content:
        return None  # A compiled program may hold the test keys of its libraries.
    for pattern, kind in _BY_CONTENT.items():
        for secret in re.findall(pattern, content):
            if len(set(secret)) >= _FEWEST_DIFFERENT_CHARACTERS:
                return "a private key" if kind == "key" else "an access token"
    return None


def _is_in_a_dependency(name: str, programs: Collection[str]) -> bool:
    """Return True for a file in a dependency. A package with one of the app's commands is none."""
    if package := _INSTALLED_PACKAGE.match(name):
        return not any(program.startswith(package[0]) for program in programs)
    return _STANDARD_LIBRARY.match(name) is not None


def _of_python_dependencies(recipe: Recipe, contents: Inputs) -> Iterator[str]:
    """Yield the files of each distribution that pip took from an index."""
    for name, path in contents.files.items():
        folder, _, file = name.rpartition("/")
        if file != "RECORD" or not folder.endswith(".dist-info"):
            continue
        top, distribution = posixpath.split(folder)
        is_named_like_app = distribution.partition("-")[0].lower() == re.sub(
            "[-.]", "_", recipe.name
        )
        if is_named_like_app or f"{folder}/direct_url.json" in contents.files:
            continue
        for row in csv.reader(path.read_text("utf-8", "replace").splitlines()):
            if row:
                yield posixpath.normpath(posixpath.join(top, row[0]))
