"""The real Codex and Claude Code, with scratch homes, in a network that has only loopback."""

import ctypes
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.machine import ROOT, missing, run

BUILDS = ["codex", "codex-oldest", "claude", "claude-oldest"]
_CLONE_NEWNET = 0x40000000


@contextmanager
def loopback_only():
    """For this thread, and the threads and processes that it starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(_CLONE_NEWNET):
            missing("the right to make a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), _CLONE_NEWNET) == 0


@contextmanager
def git_url(repository):
    """Serve a repository on loopback. The hosts' shallow clones need Git's smart protocol."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            path, _, query = self.path.removeprefix("/project").partition("?")
            variables = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(repository),
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": f"/{path}",
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=variables)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/project.git"
        finally:
            server.shutdown()


class Host:
    """Making one puts it on PATH, and points its variable at a folder of its own."""

    def __init__(self, build, user, model, monkeypatch):
        programs = ROOT / "build/tools" / build / "node_modules/.bin"
        if not (programs / self.name).exists():
            missing(f"{build}, from scripts/fetch-tools,")
        self.user, self.model = user, model
        self.has_default_permissions = False
        self.config = user.folder / f"{self.name} config"
        self.config.mkdir()
        self.workspace = user.folder / "work"
        self.workspace.mkdir(exist_ok=True)
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        for name, value in self.configure().items():
            monkeypatch.setenv(name, value)

    def run(self, *arguments, cwd=None, **variables):
        folder = cwd or self.workspace
        environment = {**os.environ, "PWD": str(folder), **variables}
        done = run(self.name, *arguments, cwd=folder, env=environment)
        assert done.returncode == 0, done
        return done.stdout

    def talk(self, *steps, text="go", flags=(), is_marked=True, **options):
        script = self.model.script(*steps, text=text)
        if not is_marked:
            script.prompt = text
        script.output = self.run(*self.conversation(script.prompt, flags), **options)
        assert script.requests, script.output
        return script

    def add(self, marketplace, plugin_id):
        self.run("plugin", "marketplace", "add", marketplace)
        self.run("plugin", self.install_verb, plugin_id)


class Codex(Host):
    name, install_verb = "codex", "add"

    def configure(self):
        self.settings = self.config / "config.toml"
        self.settings.write_text(
            'model = "gpt-5.5"\nmodel_provider = "local"\nanalytics.enabled = false\n'
            "mcp_optional_startup_grace_ms = 0\nmodel_auto_compact_token_limit = 100000\n"
            f'[model_providers.local]\nname = "local"\nbase_url = "{self.model.url}/v1"\n'
            'wire_api = "responses"\n'
        )
        return {"CODEX_HOME": str(self.config)}

    def conversation(self, prompt, flags):
        unguarded = ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        return ["exec", *([] if self.has_default_permissions else unguarded), *flags, prompt]

    def follow(self, allow_rule):
        line, table = re.fullmatch(r"put (.*) under (.*) in its config.toml", allow_rule).groups()
        self.settings.write_text(f"{self.settings.read_text()}\n{table}\n{line}\n")

    def plugins(self):
        listed = json.loads(self.run("plugin", "list", "--json"))["installed"]
        return {each["pluginId"]: each["enabled"] for each in listed}

    def disable(self, plugin_id):
        heading = f'[plugins."{plugin_id}"]\nenabled = '
        text = self.settings.read_text()
        self.settings.write_text(text.replace(f"{heading}true", f"{heading}false"))

    def refresh(self, plugin_id):
        self.run("plugin", "add", plugin_id)

    @contextmanager
    def app_server(self):
        """Yield a function that asks what Codex's own interface would."""
        server = self.user.start("codex", "app-server", stderr=subprocess.DEVNULL)

        def ask(method, **parameters):
            message = {"id": method, "method": method, "params": parameters}
            print(json.dumps(message), file=server.stdin, flush=True)
            replies = map(json.loads, server.stdout)
            return next(each for each in replies if each.get("id") == method)["result"]

        ask("initialize", clientInfo={"name": "tests", "version": "1"})
        yield ask
        server.stdin.close()
        server.wait()

    def trust_hooks(self):
        """As the user does with /hooks, in this scratch home."""
        with self.app_server() as ask:
            hooks = ask("hooks/list", cwds=[str(self.workspace)])["data"][0]["hooks"]
            trusted = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": trusted}
            ask("config/batchWrite", edits=[edit])

    def onboarding_skill(self, plugin_id):
        name, _, marketplace = plugin_id.partition("@")
        listed = json.loads(self.run("plugin", "marketplace", "list", "--json"))["marketplaces"]
        (root,) = (each["root"] for each in listed if each["name"] == marketplace)
        path = f"{root}/.agents/plugins/marketplace.json"
        with self.app_server() as ask:
            plugin = ask("plugin/read", marketplacePath=path, pluginName=name)["plugin"]
        return (plugin["onboardingSkill"] or {}).get("name")


class Claude(Host):
    name, install_verb = "claude", "install"

    def configure(self):
        self.settings = self.config / "settings.json"
        return {
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def conversation(self, prompt, flags):
        server = f"mcp__plugin_{self.model.plugin}_{self.model.plugin}"
        allowed = ["--allowedTools", "Bash", "Write", "Agent", server]
        if self.has_default_permissions:
            allowed = []
        return ["-p", prompt, *flags, "--permission-mode", "default", *allowed]

    def follow(self, allow_rule):
        permissions = {"permissions": {"allow": [allow_rule.split('"')[1]]}}
        self.settings.write_text(json.dumps(json.loads(self.settings.read_text()) | permissions))

    def plugins(self):
        listed = json.loads(self.run("plugin", "list", "--json"))
        return {each["id"]: each["enabled"] for each in listed if "@builtin" not in each["id"]}

    def disable(self, plugin_id):
        self.run("plugin", "disable", plugin_id)

    def refresh(self, plugin_id):
        self.run("plugin", "marketplace", "update", plugin_id.partition("@")[2])
        self.run("plugin", "update", plugin_id)

    def trust_hooks(self):
        """It has no such step."""


def host_class(build):
    return Codex if build.startswith("codex") else Claude
