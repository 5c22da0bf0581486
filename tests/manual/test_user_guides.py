"""The commands in the users' guides work, and print what the guides show."""

import os
import re
import shutil

import pytest

import strongroom
from support.lines import release_at, skip_rehearsals
from support.machine import BIN, ROOT, block, missing
from support.manual import Shell

pytestmark = pytest.mark.slow
ANSIBLE = ROOT / "build/tools/ansible/bin"
NEW_MACHINE = "rm -rf ~/.local"


class Notes:
    """The publisher of examples/notes, who signs releases and serves them on loopback."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.secret, self.public = folder / "notes.key", folder / "notes.pub"
        strongroom.keygen(out=self.secret)

    def release(self, version, out=None, has_address=True, **options):
        source = self.folder / version
        source.mkdir()
        for name in ("notes.py", "strongroom.toml"):
            text = (ROOT / "examples/notes" / name).read_text().replace("1.0.0", version)
            if name == "strongroom.toml" and has_address:
                url = self.server.url
                text = f'url = "{url}/{{archive}}"\nupdates = "{url}/"\n{text}'
            (source / name).write_text(text)
        out = out or self.server.folder
        return strongroom.build_release(source, out=out, sign=self.secret, **options)["cores"][0]

    def withdraw(self, version, reason):
        strongroom.withdraw(self.server.folder, version=version, reason=reason, sign=self.secret)


@pytest.fixture
def server(tmp_path, serve, monkeypatch):
    skip_rehearsals(monkeypatch)
    return serve(tmp_path / "site")


@pytest.fixture
def notes(publisher, server):
    return Notes(publisher.folder, server)


@pytest.fixture
def open_shell(tmp_path, server):
    """Open a shell in which the guides' addresses and system folders are the test's own."""
    stand_ins = {
        "https://example.com/notes": server.url,
        "https://example.com/demo": server.url,
        "https://mirror.example.com/notes": server.url,
        "/mnt/disk": tmp_path,
        "/usr/local": tmp_path / "local",
        "/out": tmp_path / "out",
    }
    return lambda **options: Shell(tmp_path / "jo", stand_ins, **options)


def test_installing(notes, open_shell, tmp_path):
    bundle = notes.release("1.0.0")["bundle"]
    with open_shell(path=f"{tmp_path}/jo/.local/bin:/usr/bin:/bin") as shell:
        before = {
            "Install an app without a network": f"strongroom verify notes && {NEW_MACHINE}",
            "Install an app with Strongroom": f"strongroom verify notes && {NEW_MACHINE}\n"
            f'PATH="$HOME/.local/bin:{BIN}:$PATH"; hash -r',
            "strongroom install examples/ripgrep": f'cd "{ROOT}"',
        }
        shell.run(f'cp "{bundle}" "{notes.public}" .')
        shell.follow("docs/using/installing.md", before)


def test_updates_repairs_and_removal(notes, open_shell):
    with open_shell() as shell:
        notes.release("0.9.0", out=shell.home / "old", has_address=False)
        notes.release("1.0.0")
        shell.run(f'strongroom install {notes.server.url} --key "{notes.public}"')
        shell.run('notes add "buy milk"')
        before = {
            "Update an app": lambda: notes.release("1.1.0"),
            "Follow pre-releases": lambda: notes.release("1.2.0-beta.1", channel="beta"),
            "Leave a withdrawn version": lambda: notes.withdraw("1.2.0-beta.1", "It loses notes."),
            "Repair an app whose files have changed": "echo >>"
            " $(echo ~/.local/share/strongroom/apps/notes/runtimes/1.1.0-*/files/*/notes.py)",
            "Remove an app, or Strongroom": "env -u STRONGROOM_HOME notes version",
        }
        shell.follow("docs/using/lifecycle.md", before)
        assert os.listdir(shell.home / "strongroom/apps") == []


def test_backups(notes, open_shell, tool, crontab):
    tool("restic")
    notes.release("1.0.0")
    with open_shell() as shell:
        shell.run(f'strongroom install {notes.server.url} --key "{notes.public}"')
        shell.run("mkdir attachments; echo a >attachments/a; echo secret >.backup-passphrase")
        before = {
            "Undo an update": lambda: notes.release("1.1.0"),
            "strongroom schedule --remove": f'grep "schedule --run" "{crontab}"',
            "A new machine": f"{NEW_MACHINE} attachments; unset RESTIC_PASSWORD_FILE",
        }
        shell.follow("docs/using/data.md", before)
        assert shell.run("cat attachments/a") == "a\n"


def test_plain_copies(publisher, server, open_shell, tmp_path):
    page, key = "docs/using/plain-copies.md", tmp_path / "demo.key"
    strongroom.keygen(out=key)
    release_at(server, publisher, "1.0.0", sign=key)
    with open_shell(path=f"{tmp_path}/local/bin:{BIN}:/usr/bin:/bin") as shell:

        def build_the_image():
            """Take the Dockerfile's two steps that concern the app."""
            text = shell.real(block(page, "dockerfile"))
            shell.run(re.search("RUN (curl .*)", text)[1])
            source, target = re.search(r"COPY --from=fetch (\S+) (\S+)", text).groups()
            shell.run(f"cp -a {source}. {target} && rm -r {source}")
            assert shell.run(f"{target}bin/demo version") == "demo 1.1.0\n"

        shutil.copy(key.with_suffix(".pub"), shell.home)
        before = {
            "Update or repair a copy": lambda: release_at(server, publisher, "1.1.0", sign=key),
            "Without Strongroom": build_the_image,
        }
        shell.follow(page, before)
    assert not list(tmp_path.glob("local/bin/*"))


def test_fleets(notes, open_shell, tmp_path):
    if not ANSIBLE.exists():
        missing("Ansible, from scripts/fetch-tools,")
    page = "docs/using/fleets.md"
    first = notes.release("1.0.0", has_address=False, out=tmp_path / "first")["lock"]
    bundle = notes.release("1.1.0", has_address=False)["bundle"]
    with open_shell(path=f"{tmp_path}/jo/.local/bin:{BIN}:{ANSIBLE}:/usr/bin:/bin") as shell:
        (shell.home / "backup.yml").write_text(block(page, "yaml"))
        (shell.home / "hosts.ini").write_text(
            "web1 ansible_connection=local ansible_python_interpreter=/usr/bin/python3"
            f" ansible_remote_tmp={tmp_path}/remote"
        )
        shell.run(f'cp "{bundle}" "{notes.public}" . && cd "{ROOT}" && export LC_ALL=C.UTF-8')
        shell.run(f'strongroom install "{first}"')
        mirror = "Serve releases from an air-gapped mirror"
        shell.follow(page, {mirror: f"test -s ~/notes-before-maintenance.zip && {NEW_MACHINE}"})
