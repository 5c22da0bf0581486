"""A real Gitea on loopback, and a simulator of what GitHub documents about releases."""

import copy
import json
import re
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from itertools import count
from urllib.parse import parse_qs, unquote, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from support.machine import ROOT, missing, run, wait_until
from support.publisher import sha256
from support.servers.simulator import answering, honest, redirecting

GITEA = ROOT / "build/tools/gitea/bin/gitea"
_SETTINGS = """WORK_PATH = {folder}
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = https://127.0.0.1:{port}/
CERT_FILE = {certificate}
KEY_FILE = {certificate}
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = 3
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self, folder, authority):
        if not GITEA.exists():
            missing("Gitea, from scripts/fetch-tools,")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"https://127.0.0.1:{port}"
        (folder / "app.ini").write_text(
            _SETTINGS.format(folder=folder, port=port, certificate=authority.server)
        )
        # Gitea refuses to run as root, so it sees itself as another user.
        gitea = ["unshare", "--map-user=1000", "--map-group=1000", GITEA, "-c", folder / "app.ini"]
        environment = {"HOME": str(folder), "USER": "gitea", "PATH": "/usr/bin:/bin"}
        assert run(*gitea, "migrate", env=environment).returncode == 0
        user = "admin user create --username acme --email acme@example.test --random-password"
        token = "--must-change-password=false --access-token --access-token-scopes all"
        made = run(*gitea, *user.split(), *token.split(), env=environment)
        self.token = re.search("[0-9a-f]{40}", made.stdout)[0]
        with (folder / "output").open("w") as output:
            self._server = subprocess.Popen(
                [*gitea, "web"], env=environment, stdout=output, stderr=output
            )
        context = ssl.create_default_context(cafile=authority.certificate)
        context.verify_flags = 0
        self._opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
        self._numbers = count()
        wait_until(self._answers)

    def _answers(self):
        with suppress(OSError):
            return self.call("version")

    def call(self, path, **values):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = json.dumps(values).encode() if values else None
        with self._opener.open(Request(f"{self.url}/api/v1/{path}", data, headers)) as reply:
            return json.load(reply)

    def new_repository(self, **values):
        values = {"name": f"r{next(self._numbers)}", "auto_init": True, **values}
        return self.call("user/repos", **values)["html_url"]

    def release(self, repository, tag, assets, **values):
        path = f"repos/acme/{repository.rpartition('/')[2]}/releases"
        number = self.call(path, tag_name=tag, **values)["id"]
        headers = {
            "Authorization": f"token {self.token}",
            "Content-Type": "application/octet-stream",
        }
        for name, content in assets.items():
            address = f"{self.url}/api/v1/{path}/{number}/assets?name={name}"
            self._opener.open(Request(address, content, headers)).close()

    def without_api(self, request):
        """Answer for the server, as a gateway that lets only its files through."""
        if request.path.startswith("/api/"):
            return answering(403)(request)
        with self._opener.open(self.url + request.path) as reply:
            return honest(request, reply.read())

    def releases(self, repository):
        return self.call(f"repos/acme/{repository.rpartition('/')[2]}/releases")

    def stop(self):
        self._server.kill()
        self._server.wait()


def paged(records, size):
    """One page of a list. As on GitHub, the link to the next has another path."""

    def reply(request):
        page = int(parse_qs(urlsplit(request.path).query).get("page", [1])[0])
        link = f'<https://api.github.com/repositories/1/list?page={page + 1}>; rel="next"'
        headers = {"Link": link} if records[size * page :] else {}
        honest(request, json.dumps(records[size * (page - 1) : size * page]).encode(), **headers)

    return reply


class GitHub:
    """Answers for the API, the uploads and the downloads of acme/demo. Pages hold three items.

    With `is_immutable`, a release's files and its pre-release mark are frozen as it goes public.
    Its notes and the latest mark are not.
    """

    def __init__(self, token, uploads="https://uploads.github.com"):
        self.token = token
        self.releases = []
        self.assets = {}
        self.latest = None
        self.states = []  # After each change, as a client that was killed then would leave it.
        self.failing_uploads = []  # By name. Each leaves a "starter", as a 502 may.
        self.gives_digests = True
        self.is_immutable = False
        self.is_private = False
        self.commits = set()
        self.tags = {}  # Each one's commit.
        self.before_call = lambda call, values: None  # It may return an answer in place of ours.
        self._turn = threading.RLock()
        self._uploads = uploads
        self._ids = count(1)

    def add_release(self, tag_name, draft=False, prerelease=False, **more):
        number = next(self._ids)
        uploads = f"{self._uploads}/repos/acme/demo/releases/{number}/assets{{?name,label}}"
        release = {"id": number, "tag_name": tag_name, "draft": draft, "prerelease": prerelease}
        release["immutable"] = self.is_immutable and not draft
        self.releases.insert(0, {**release, "html_url": "PAGE", "upload_url": uploads, **more})
        return self.releases[0]

    def __call__(self, request):
        address = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if request.headers["Host"] == "cdn.example.test":
            assert "Authorization" not in request.headers
            return honest(request, self.assets[int(address.path[1:])]["content"])
        if "/repos/acme/demo" not in address.path:
            return self._download(unquote(address.path))(request)
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return answering(401, b'{"message": "Bad credentials"}')(request)
        path = address.path.partition("/repos/acme/demo")[2]
        is_json = request.headers["Content-Type"] == "application/json"
        answer = self.before_call(
            f"{request.command} {path}", json.loads(body) if is_json else query
        )
        with self._turn:
            if answer is None and path.startswith("/releases"):
                answer = self._call(request.command, path.removeprefix("/releases"), query, body)
            elif answer is None:
                answer = self._about_repository(unquote(path))
            if request.command != "GET":
                self.states.append(copy.deepcopy((self.releases, self.assets, self.latest)))
        return answer(request) if callable(answer) else honest(request, json.dumps(answer).encode())

    def _about_repository(self, path):
        if path.startswith("/commits/tags/"):
            commit = self.tags.get(path.removeprefix("/commits/tags/"))
            return {"sha": commit} if commit else answering(422)
        if path.startswith("/git/commits/"):
            return {"tree": {}} if path.rpartition("/")[2] in self.commits else answering(404)
        return {"private": self.is_private}

    def _edit(self, release, values):
        wanted = {**release, **values}
        goes_public = release["draft"] and not wanted["draft"]
        others = [each for each in self.releases if each is not release and not each["draft"]]
        if (
            (release["immutable"] and wanted["prerelease"] != release["prerelease"])
            or (wanted["prerelease"] and values.get("make_latest") == "true")
            or (goes_public and wanted["tag_name"] in [each["tag_name"] for each in others])
        ):
            return answering(422, b'{"message": "Validation Failed"}')
        release.update(values)
        if goes_public:
            release["immutable"] = self.is_immutable
            self.tags.setdefault(release["tag_name"], release.get("target_commitish", "HEAD"))
        if values.get("make_latest", "true" if goes_public else "") == "true":
            self.latest = release
        elif release is self.latest and release["prerelease"]:
            self.latest = next((each for each in others if not each["prerelease"]), None)
        return release

    def _call(self, method, path, query, body):
        number = int(re.search(r"\d+|$", path)[0] or 0)
        call = f"{method} {re.sub('[0-9]+', 'N', path)}"
        owner = self.assets[number]["release"] if number in self.assets else number
        release = next((each for each in self.releases if each["id"] == owner), None)
        if call == "GET ":
            return paged(list(map(self._with_assets, self.releases)), 3)
        if call == "POST ":
            return self.add_release(**json.loads(body))
        if release is None and "/N" in call and "/tags/" not in call:
            return answering(404)
        if call == "PATCH /N":
            return self._edit(release, json.loads(body))
        if call == "DELETE /N":
            self.releases.remove(release)
            return answering(204)
        if method != "GET" and release["immutable"]:
            return answering(422, b'{"message": "Cannot upload assets to an immutable release."}')
        if call == "GET /N/assets":
            own = [each for each in self.assets.values() if each["release"] == number]
            return paged(list(map(self._shown, own)), 3)
        if call == "POST /N/assets":
            return self._upload(number, re.sub(r"[^\w.+-]", ".", query["name"]), body)
        if call == "GET /assets/N":
            return redirecting(f"https://cdn.example.test/{number}")
        if call == "PATCH /assets/N":
            self.assets[number].update(json.loads(body))
            return self._shown(self.assets[number])
        if call == "DELETE /assets/N":
            del self.assets[number]
            return answering(204)
        return self._by_tag(path)

    def _by_tag(self, path):
        for release in self.releases:
            is_latest = path == "/latest" and release is self.latest and not release["prerelease"]
            if not release["draft"] and (
                is_latest or unquote(path) == f"/tags/{release['tag_name']}"
            ):
                return self._with_assets(release)
        return answering(404)

    def _with_assets(self, release):
        assets = [each for each in list(self.assets.values()) if each["release"] == release["id"]]
        return {**release, "assets": list(map(self._shown, assets))}

    def release(self, tag):
        return next(each for each in self.releases if each["tag_name"] == tag)

    def _upload(self, release, name, content):
        if any((each["release"], each["name"]) == (release, name) for each in self.assets.values()):
            return answering(422, b'{"message": "Validation Failed"}')
        number = next(self._ids)
        asset = {
            "id": number,
            "release": release,
            "name": name,
            "content": content,
            "state": "uploaded",
        }
        self.assets[number] = asset
        if name in self.failing_uploads:
            self.failing_uploads.remove(name)
            asset.update(content=b"", state="starter")
            return answering(502)
        return self._shown(asset)

    def _shown(self, asset):
        digest = f"sha256:{sha256(asset['content'])}" if self.gives_digests else None
        return {**asset, "content": None, "size": len(asset["content"]), "digest": digest}

    def _download(self, path):
        found = re.fullmatch("/acme/demo/releases/(latest/download|download/([^/]+))/([^/]+)", path)
        release = found and self._by_tag(f"/tags/{found[2]}" if found[2] else "/latest")
        for asset in release["assets"] if isinstance(release, dict) else []:
            if asset["name"] == found[3] and found[2]:
                return redirecting(f"https://cdn.example.test/{asset['id']}")
            if asset["name"] == found[3]:
                return redirecting(f"/acme/demo/releases/download/{release['tag_name']}/{found[3]}")
        return answering(404)
