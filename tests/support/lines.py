"""The install script, run on a machine that has only the programs which a test names."""

import os
import shutil
import sys

import strongroom
from strongroom.release import release as releasing
from strongroom.release.site.rehearsal import Rehearsed
from support.machine import ROOT, missing, run

BASICS = "sh uname getconf mktemp chmod rm wc head tail grep sha256sum tar gzip dirname printenv"
FOR_A_PLAIN_COPY = ["mkdir", "rmdir", "mv", "ln", "readlink", "expr"]


def conda_python(version="3.13"):
    folder = ROOT / f"build/tools/python{version}"
    return (
        str(folder) if folder.exists() else missing(f"Python {version}, from scripts/fetch-tools,")
    )


def skip_rehearsals(monkeypatch):
    monkeypatch.setattr(releasing, "_rehearse", lambda *_: Rehearsed([], "it is tested elsewhere"))


def release_at(server, publisher, version="1.0.0", sign=None, bundle_python=False, **keys):
    """Release into the server's folder."""
    keys = {"url": f"{server.url}/{{archive}}", "updates": f"{server.url}/", **keys}
    options = {name: keys.pop(name, False) for name in ("replace", "break_updates")}
    recipe = publisher.recipe(version, **keys)
    released = strongroom.build_release(
        recipe, out=server.folder, sign=sign, bundle_python=bundle_python, **options
    )
    server.requests.clear()  # A release looks at what is published.
    return released


class Machine:
    def __init__(self, folder, user):
        self.user = user
        self.bin, self.tmp = folder / "bin", folder / "tmp"
        self.bin.mkdir(parents=True)
        self.tmp.mkdir()
        self.add(*BASICS.split(), "curl")

    def add(self, *names, program=None):
        for name in names:
            self.remove(name)
            (self.bin / name).symlink_to(shutil.which(program or name) or missing(program or name))

    def add_python(self):
        self.add("python3", program=os.path.realpath(sys.executable))

    def add_script(self, name, text):
        self.remove(name)
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o700)

    def remove(self, *names):
        for name in names:
            (self.bin / name).unlink(missing_ok=True)

    def environment(self, **variables):
        return {
            "HOME": str(self.user.folder),
            "PATH": f"{self.user.command.parent}:{self.bin}",
            "TMPDIR": str(self.tmp),
            **{name: os.environ[name] for name in os.environ.keys() & {"SSL_CERT_FILE"}},
            **variables,
        }

    def run(self, *command, text="", **variables):
        return run(*command, env=self.environment(**variables), input=text, cwd=self.user.folder)

    def line(self, server, *options, **variables):
        """Give the script to `sh` on its standard input, as the pipe does."""
        script = (server.folder / "install.sh").read_text()
        return self.run("sh", "-s", "--", *options, text=script, **variables)

    def ok(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done
        return done.stdout
