"""Other people's releases: small programs for each platform, and a GitHub that serves them."""

import io
import json
import re
import struct
import sys
from contextlib import redirect_stdout
from datetime import datetime, timedelta, timezone
from itertools import count
from urllib.parse import quote, unquote, urlsplit

import tomli

from strongroom import cli
from strongroom.system.errors import EXIT_CODES
from strongroom.system.shell.scripts import shell
from support.machine import EXE, STRONGROOM, WINDOWS, run, tree
from support.publisher import HERE, make_zip, sha256
from support.servers.forges import paged
from support.servers.simulator import answering, honest, redirecting

SPELLED = {
    "linux-x86_64": "linux_amd64",
    "linux-aarch64": "linux_arm64",
    "macos-aarch64": "darwin_arm64",
    "windows-x86_64": "windows_amd64",
}


def header_only(platform):
    """As much of a program as says which platform it is for."""
    system, architecture = platform.split("-")
    is_arm = architecture == "aarch64"
    if system == "macos":
        return (
            b"\xcf\xfa\xed\xfe"
            + struct.pack("<I", 0x0100000C if is_arm else 0x01000007)
            + bytes(24)
        )
    if system == "windows":
        return b"MZ".ljust(0x3C, b"\0") + struct.pack(
            "<I4sH", 0x40, b"PE\0\0", 0xAA64 if is_arm else 0x8664
        )
    fields = struct.pack(
        "<HHIQQQIHHHHHH", 2, 183 if is_arm else 62, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0
    )
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + fields


def program(says, platform=HERE):
    """Here it prints that and its arguments. With `wait`, it stays until stdin ends."""
    if platform != HERE:
        return header_only(platform) + says.encode()
    if WINDOWS:
        code = (
            f"print({says!r}, *sys.argv[2:], flush=True); 'wait' in sys.argv and sys.stdin.read()"
        )
        return shell.python_command(
            "# A test's", sys._base_executable, None, ["-I"], code, [], None
        )
    return f'#!/bin/sh\necho {says} "$@"\n[ "$1" != wait ] || read -r _ || true\n'.encode()


def usual_assets(name, version, platforms=SPELLED, says=None):
    """A ZIP for each platform, and a list of their checksums."""
    assets = {}
    for platform in platforms:
        stem = f"{name}_{version}_{SPELLED[platform]}"
        exe = ".exe" if platform.startswith("windows") else ""
        content = program(says or f"{name} {version}", platform)
        assets[f"{stem}.zip"] = make_zip(
            [(f"{stem}/{name}{exe}", content), (f"{stem}/README", "Hello")]
        )
    lines = [f"{sha256(content)}  {file}\n" for file, content in assets.items()]
    return {**assets, "checksums.txt": "".join(lines).encode()}


def asset_for_here(name, version):
    return f"{name}_{version}_{SPELLED[HERE]}.zip"


class Hub:
    """What GitHub documents about reading releases. Pages hold three."""

    def __init__(self, site, server="https://github.com"):
        self.site = site
        self.server = server
        self.owner = "acme"
        self.repositories = {}
        self.attestations = {}  # Records, by SHA-256.
        self.token = None  # With one, every repository is private.
        self.gives_digests = True
        self._ids = count(1)
        site.on("", self)

    def release(self, name, tag, assets=None, days_ago=30, **values):
        """Return the assets, which a test may change. The last release is listed first."""
        version = re.sub(r"^\D*", "", tag)
        assets = usual_assets(name, version) if assets is None else assets
        published = (datetime.now(timezone.utc) - timedelta(days_ago)).strftime(
            "%Y-%m-%dT%H:%M:%SZ"
        )
        record = {
            "id": next(self._ids),
            "tag_name": tag,
            "draft": False,
            "prerelease": False,
            "published_at": published,
        }
        self.repositories.setdefault(name, []).insert(0, {**record, "assets": assets, **values})
        return assets

    def api_calls(self):
        return [each.path for each in self.site.requests if "/repos/" in each.path]

    def downloads(self):
        return [
            each.path for each in self.site.requests if each.headers["Host"] == "cdn.example.test"
        ]

    def __call__(self, request):
        path = unquote(urlsplit(request.path).path).removeprefix("/api/v3")
        if request.headers["Host"] == "cdn.example.test":
            assert "Authorization" not in request.headers
            _, name, number, position = path.split("/")
            (release,) = [each for each in self.repositories[name] if each["id"] == int(number)]
            return honest(request, list(release["assets"].values())[int(position)])
        found = re.fullmatch(rf"(/repos)?/{self.owner}/([^/]+)/(.*)", path)
        is_admitted = self.token is None or (
            found and found[1] and request.headers["Authorization"] == f"Bearer {self.token}"
        )
        if not found or not is_admitted or found[2] not in self.repositories:
            return answering(404)(request)
        answer = (self._api if found[1] else self._download)(found[2], found[3])
        return answer(request) if callable(answer) else honest(request, json.dumps(answer).encode())

    def _api(self, name, path):
        releases = self.repositories[name]
        if path == "releases":
            return paged([self._shown(name, each) for each in releases], 3)
        if path.startswith("releases/assets/"):
            number, position = divmod(int(path.rpartition("/")[2]), 1000)
            return redirecting(f"https://cdn.example.test/{name}/{number}/{position}")
        if (digest := path.removeprefix("attestations/sha256:")) in self.attestations:
            return {"attestations": self.attestations[digest]}
        tagged = [
            each
            for each in releases
            if path == f"releases/tags/{each['tag_name']}" and not each["draft"]
        ]
        return self._shown(name, tagged[0]) if tagged else answering(404)

    def _download(self, name, path):
        for release in self.repositories[name]:
            for position, file in enumerate(release["assets"]):
                tagged = f"releases/download/{release['tag_name']}/{file}"
                if path == tagged:
                    return redirecting(
                        f"https://cdn.example.test/{name}/{release['id']}/{position}"
                    )
                if (
                    path == f"releases/latest/download/{file}"
                    and release is self.repositories[name][0]
                ):
                    return redirecting(f"/{self.owner}/{name}/{tagged}")
        return answering(404)

    def _shown(self, name, release):
        folder = f"{self.server}/{self.owner}/{name}/releases/download/{quote(release['tag_name'])}"
        assets = [
            {
                "id": release["id"] * 1000 + position,
                "name": file,
                "size": len(content),
                "state": "uploaded",
                "digest": f"sha256:{sha256(content)}" if self.gives_digests else None,
                "browser_download_url": f"{folder}/{quote(file)}",
            }
            for position, (file, content) in enumerate(release["assets"].items())
        ]
        return {**release, "assets": assets}


class Project:
    """A folder in which a user runs `strongroom tools`."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.file = folder / "strongroom-tools.toml"
        self.bin = folder / ".strongroom/bin"

    def tools(self, *arguments, code=0):
        """Run it in this process, which is quick, and return its JSON."""
        output = io.StringIO()
        with redirect_stdout(output):
            project = [] if arguments[0] == "clean" else ["--project", str(self.folder)]
            exit_code = cli.main(["tools", *map(str, arguments), *project, "--json"])
        assert exit_code == code, output.getvalue()
        return json.loads(output.getvalue())

    def refused(self, code, *arguments):
        """Return the error's text, having seen that nothing in the project has changed."""
        before = tree(self.folder)
        error = self.tools(*arguments, code=EXIT_CODES[code])["error"]
        assert error["code"] == code, error
        assert tree(self.folder) == before
        return f"{error['message']}\n{error['hint']}"

    def typed(self, *arguments, **options):
        return run(STRONGROOM, "tools", *arguments, **{"cwd": self.folder, **options})

    def command(self, name):
        return self.bin / f"{name}{EXE}"

    def says(self, name):
        done = run(self.command(name))
        assert done.returncode == 0, done
        return done.stdout.strip()

    def pinned(self, name):
        return tomli.loads(self.file.read_text("utf-8-sig"))["tools"][name]

    def clone(self, folder):
        other = Project(folder)
        other.file.write_bytes(self.file.read_bytes())
        return other
