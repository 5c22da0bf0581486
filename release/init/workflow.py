"""The GitHub Actions workflow that packs on each platform, then signs and publishes in one job."""

import json
import re
import shlex
from collections.abc import Container, Iterable
from pathlib import Path

from strongroom.locks import platforms
from strongroom.release import extras
from strongroom.release.init.project import Project
from strongroom.system.errors import StrongroomError

PATH = ".github/workflows/release.yml"
# A program needs the glibc that it was built with, so Linux's runners are the oldest that last.
_RUNNERS = {
    "linux-x86_64": "ubuntu-24.04",
    "linux-aarch64": "ubuntu-24.04-arm",
    "linux-x86_64-musl": "ubuntu-24.04",
    "linux-aarch64-musl": "ubuntu-24.04-arm",
    "macos-x86_64": "macos-15-intel",
    "macos-aarch64": "macos-15",
    "windows-x86_64": "windows-2025",
    "windows-aarch64": "windows-11-arm",
    "any": "ubuntu-24.04",
}
_INSTALL = """\
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Strongroom
        run: python -m pip install --prefer-binary "${SOURCE:?Set the variable STRONGROOM_SOURCE.}"
        env:
          SOURCE: ${{ vars.STRONGROOM_SOURCE }}
"""
_WORKFLOW = r"""# Push a tag such as v1.2.0 to release that version.
#
# It needs these in the repository's settings, under "Secrets and variables":
#   STRONGROOM_SOURCE   a variable: what pip installs Strongroom from, such as git+URL@COMMIT
#   SIGNING_KEY         a secret: the content of the .key file from `strongroom keygen`
#   SIGNING_PASSPHRASE  a secret, if that key has one
#
# If the recipe has `packages`, it also needs whichever of these apply:
#   HOMEBREW_TAP, SCOOP_BUCKET   variables: the addresses of those repositories
#   TAP_TOKEN                    a secret: a token that may push to them
#   NPM_TOKEN, PYPI_TOKEN        secrets
#
# Strongroom checks this workflow with actionlint, which does not know `queue` yet.
# It has not been run on GitHub.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # These jobs run the project's build. They get no key, and cannot write to the repository.
  pack:
    strategy:
      matrix:
        include:
<MATRIX>
    runs-on: ${{ matrix.runner }}
    steps:
      - name: Keep line ends the same on every machine
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
<INSTALL><TOOLS>      - name: Pack
        run: >-
          strongroom pack "$RECIPE" --platform "$PLATFORM" --version "${GITHUB_REF_NAME#v}"
          --out "$RUNNER_TEMP/part"
        env:
          RECIPE: <RECIPE>
          PLATFORM: ${{ matrix.platform }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: ${{ runner.temp }}/part
          if-no-files-found: error

  # Only this job has the key. It builds nothing, but its rehearsal starts the program.
  publish:
    needs: pack
    concurrency: # Each release adds to the history of the one before, and none is dropped.
      group: publish
      queue: max
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
<INSTALL>      - uses: actions/download-artifact@v7
        with:
          path: parts
          merge-multiple: true
      - name: Sign and rehearse
        run: |
          printf '%s\n' "${SIGNING_KEY:?Set the secret SIGNING_KEY.}" |
            strongroom release --from parts --out dist --sign /dev/stdin \
              --previous "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases"
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
          STRONGROOM_PASSPHRASE: ${{ secrets.SIGNING_PASSPHRASE }}
          GITHUB_TOKEN: ${{ github.token }}
      - name: Publish
        run: |
          strongroom publish dist --to "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --json \
            ${TAP:+--tap "$TAP"} ${BUCKET:+--bucket "$BUCKET"} | tee published.json
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TAP: ${{ vars.HOMEBREW_TAP }}
          BUCKET: ${{ vars.SCOOP_BUCKET }}
          STRONGROOM_GIT_TOKEN: ${{ secrets.TAP_TOKEN }}
      - name: Upload to npm
        if: hashFiles('dist/packages/npm/*') != ''
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "${NPM_TOKEN:?Set the secret NPM_TOKEN.}"
          jq -r '.package_commands.npm[]' published.json | sh -e
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - name: Upload to PyPI
        if: hashFiles('dist/packages/pypi/*') != ''
        run: |
          python -m pip install twine
          jq -r '.package_commands.pypi[]' published.json | sh -e
        env:
          TWINE_USERNAME: __token__
          TWINE_PASSWORD: ${{ secrets.PYPI_TOKEN }}
      - name: Keep the manifests for winget, which `wingetcreate submit` takes on Windows
        if: hashFiles('dist/packages/winget/**') != ''
        uses: actions/upload-artifact@v6
        with:
          name: winget
          path: dist/packages/winget
"""
# The runners bring Rust and Node. Not all of them have Go on PATH.
_GO = """\
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
"""
_PYTHON = f"""\
      - name: Install what builds Python projects
        run: python -m pip install --prefer-binary {shlex.join(extras.REQUIREMENTS["python"])}
"""
_POETRY = """\
      - name: Install Poetry, which exports its lockfile
        run: pipx install poetry && pipx inject poetry poetry-plugin-export
"""
_TOOLCHAINS = {"go": _GO, "python": _PYTHON, "poetry": _POETRY}


def on_each_runner(project: Project) -> Project:
    """Give a compiled project the usual platforms, each of which builds it on its own runner."""
    target = next(iter(project.targets.values()))
    return (
        project._replace(targets=dict.fromkeys(platforms.USUAL, target))
        if project.compiler
        else project
    )


def write(targets: Iterable[str], recipe: Path, toolchains: Container[str]) -> str:
    """Return the workflow's text. `recipe` is relative to the top of the repository."""
    if "${{" in recipe.as_posix() or not recipe.as_posix().isprintable():
        message = f"A workflow cannot name the folder {str(recipe.parent)!r}."
        raise StrongroomError("usage", message, hint="Rename it.")
    rows = (f"          - {{ platform: {each}, runner: {_RUNNERS[each]} }}" for each in targets)
    parts = {
        "MATRIX": "\n".join(rows),
        "INSTALL": _INSTALL,
        "TOOLS": "".join(step for name, step in _TOOLCHAINS.items() if name in toolchains),
        "RECIPE": json.dumps(f"./{recipe.as_posix()}", ensure_ascii=False),
    }
    return re.sub("<([A-Z]+)>", lambda found: parts[found[1]], _WORKFLOW)
