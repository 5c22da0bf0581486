"""Commit the newest formula to a Homebrew tap, or the newest manifest to a Scoop bucket."""

import base64
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources.forges.repositories import Repository
from strongroom.locks import urls
from strongroom.locks.index import Index
from strongroom.release.packages import kinds
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, trees
from strongroom.system.native import programs
from strongroom.system.report import Reporter
from strongroom.system.subprocesses import process

TOKEN_VARIABLE = "STRONGROOM_GIT_TOKEN"
_OPTIONS = {"homebrew": "--tap", "scoop": "--bucket"}
_FOLDERS = {"homebrew": "Formula", "scoop": "bucket"}
_MOST_ATTEMPTS = 4
_OF_A_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # A hook has these set.


class Commit(NamedTuple):
    kind: str
    address: str
    file: Path
    message: str


def plan(kind: str, address: str, folder: Path, index: Index | None) -> Commit:
    """Find what to commit. Call this before anything is uploaded."""
    if urls.is_url(address) and not address.startswith("ssh://"):
        urls.require_secure(address)
    if programs.find("git") is None:
        message = f"{_OPTIONS[kind]} needs git, and PATH has none."
        raise StrongroomError("requirement_unmet", message, hint="Install it.")
    newest = index.newest() if index else None
    for package in newest.packages if newest else ():
        path = folder / str(kinds.latest_path(package))
        if package.kind == kind and path.is_file():
            if digests.sha256_of_file(str(path)) != package.sha256:
                message = f"{path} is not the file that was released."
                raise StrongroomError("digest_mismatch", message, hint="Release it again.")
            return Commit(kind, address, path, f"{package.name} {package.version}")
    raise StrongroomError(
        "usage",
        f"The newest version in {folder} has no {kind} package.",
        hint=f"Add {kind} to `packages` in the recipe and release, or leave {_OPTIONS[kind]} out.",
    )


def push(commit: Commit, repository: Repository, token: str | None, reporter: Reporter) -> bool:
    """Commit and push the file. Return False if the repository has it already."""
    reporter.note(f"Committing {commit.file.name} to {urls.shown(commit.address)}")
    environment = _environment(commit.address, repository, token)
    for attempts_left in reversed(range(_MOST_ATTEMPTS)):
        with trees.scratch_folder() as scratch:
            clone = Path(scratch)
            git = _Git(clone, environment, commit.address)
            git.run("clone", "--quiet", "--depth", "1", "--", commit.address, ".")
            path = _place_in(clone, commit)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(commit.file.read_bytes())
            git.run("add", "--force", "--", str(path))
            if git.tries("diff", "--cached", "--quiet"):
                return False
            has_name = git.tries("config", "user.email") and git.tries("config", "user.name")
            name = [] if has_name else ["-c", "user.name=Strongroom", "-c", "user.email=<>"]
            git.run(*name, "commit", "--quiet", "--message", commit.message)
            # Another app's release may push to the same tap at this moment.
            if (git.tries if attempts_left else git.run)("push", "--quiet", "origin", "HEAD"):
                break
    return True


def _place_in(clone: Path, commit: Commit) -> Path:
    """Return the file's present place, if it is at the top. It must not be reached by a link."""
    at_top, usual = clone / commit.file.name, clone / _FOLDERS[commit.kind] / commit.file.name
    path = at_top if at_top.exists() and not usual.parent.exists() else usual
    if path.is_symlink() or path.parent.is_symlink():
        message = f"{path.relative_to(clone)} in {urls.shown(commit.address)} is behind a link."
        raise StrongroomError("destination_refused", message, hint="Make it a plain file.")
    return path


def _environment(address: str, repository: Repository, token: str | None) -> dict[str, str]:
    """Give Git a token for that address alone, and not on its command line."""
    is_on_same_forge = address.lower().startswith(f"{repository.server.lower()}/")
    token = os.environ.get(TOKEN_VARIABLE) or (token if is_on_same_forge else None)
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_CHECKOUT}
    environment["GIT_TERMINAL_PROMPT"] = "0"
    if token and urls.is_url(address):
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        count = int(environment.get("GIT_CONFIG_COUNT") or 0)
        environment[f"GIT_CONFIG_KEY_{count}"] = f"http.{address}.extraHeader"
        environment[f"GIT_CONFIG_VALUE_{count}"] = f"Authorization: Basic {login}"
        environment["GIT_CONFIG_COUNT"] = str(count + 1)
    return environment


class _Git(NamedTuple):
    folder: Path
    environment: dict[str, str]
    address: str

    def tries(self, *arguments: str) -> bool:
        return self._finished(*arguments).returncode == 0

    def run(self, *arguments: str) -> bool:
        done = self._finished(*arguments)
        if done.returncode:
            shown = urls.shown(self.address)
            raise StrongroomError(
                "publish_failed",
                f"Could not commit to {shown}.",
                found=done.stderr.replace(self.address, shown).strip()[-600:],
                hint=f"Check the address, and put a token that may push into {TOKEN_VARIABLE}. "
                "Then run the same command again.",
            )
        return True

    def _finished(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            **process.popen_arguments(
                [programs.find("git") or "git", *arguments], self.environment
            ),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
