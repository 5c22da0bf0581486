"""Valid releases of a small app, for a test to alter in one way."""

import hashlib
import io
import warnings
import zipfile

import tomli
import tomli_w

import strongroom
from strongroom.locks.platforms import runnable_on
from strongroom.system.machine import this_machine
from support.machine import WINDOWS, needs_sh

HERE = runnable_on(this_machine())[0]
PROFILE = {"args": ["version"], "expect": ["demo {version}"]}


HOW_TO_RUN = {"interpreter": "python"} if WINDOWS else {}


def script(version="1.0.0", first=""):
    """`first` is a line for the shell."""
    if first:
        needs_sh()
    if WINDOWS:
        return f"""import os, sys
sys.stdout.reconfigure(newline="")
verb, *words = sys.argv[1:] or [""]
if verb == "version":
    print("demo {version}")
if verb == "wait":
    print("ready", flush=True)
    sys.stdin.readline()
if verb in ("wait", "read") and words:
    print(end=open(os.path.join(os.environ[words[0]], words[1])).read())
"""
    return f"""#!/bin/sh
{first}
case $1 in
version) echo "demo {version}" ;;
wait) echo ready; read -r _; [ $# = 1 ] || cat "$(printenv "$2")/$3" ;;
read) cat "$(printenv "$2")/$3" ;;
sh) script=$2; shift 2; eval "$script" ;;
esac
"""


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def make_zip(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a list of (name or ZipInfo, content)."""
    archive = io.BytesIO()
    with warnings.catch_warnings(), zipfile.ZipFile(archive, "w") as writer:
        warnings.simplefilter("ignore")  # about duplicates, which some tests want
        for name, content in members:
            info = zipfile.ZipInfo(name) if isinstance(name, str) else name
            info.filename, info.create_system = info.orig_filename, 3  # as on Unix, on any system
            writer.writestr(info, content, method)
    return archive.getvalue()


def edit_lock(path, change):
    lock = tomli.loads(path.read_text("utf-8"))
    change(lock)
    path.write_text(tomli_w.dumps(lock), "utf-8", newline="")


class Release:
    def __init__(self, folder, version, name="demo"):
        self.folder = folder
        self.lock = next((folder / "locks").glob("*.toml"))
        self.core = folder / f"{name}-{version}-{self.lock.stem}.zip"

    def __fspath__(self):
        return str(self.folder)

    __str__ = __fspath__

    def edit(self, section, **values):
        edit_lock(
            self.lock,
            lambda lock: (lock.setdefault(section, {}) if section else lock).update(values),
        )
        return self


class Publisher:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self._count = 0

    def new_folder(self):
        self._count += 1
        (self.folder / str(self._count)).mkdir()
        return self.folder / str(self._count)

    def recipe(self, version="1.0.0", files=None, target=None, platform=HERE, **keys):
        folder = self.new_folder()
        for name, content in {"bin/demo": script(version), **(files or {})}.items():
            path = folder / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        is_ours = str((files or {}).get("bin/demo", "import")).lstrip().startswith("import")
        how = HOW_TO_RUN if is_ours else {}
        platforms = {platform: {"from": "src", "executable": "bin/demo", **how, **(target or {})}}
        recipe = {
            "name": "demo",
            "version": version,
            "platforms": platforms,
            "profile": PROFILE,
            **keys,
        }
        (folder / "strongroom.toml").write_text(
            tomli_w.dumps({key: value for key, value in recipe.items() if value is not None}),
            "utf-8",
            newline="",
        )
        return folder / "strongroom.toml"

    def release(self, version="1.0.0", out=None, **keys):
        recipe = self.recipe(version, **keys)
        out = out or recipe.parent / "dist"
        strongroom.pack(recipe, out=without_history(out))
        return Release(out, version, keys.get("name", "demo"))

    def pin(self, archive, executable="demo", content=None, **keys):
        """A lock for any bytes at all, as a careless or hostile publisher could write it."""
        folder = self.new_folder()
        (folder / "core.zip").write_bytes(archive)
        lock = {
            "format": 1,
            "name": "demo",
            "version": "2.0.0",
            "platform": HERE,
            "archive": {"url": "core.zip", "size": len(archive), "sha256": sha256(archive)},
            "executable": {
                **HOW_TO_RUN,
                "path": executable,
                "sha256": sha256(content or script("2.0.0").encode()),
            },
            **keys,
        }
        (folder / f"{HERE}.toml").write_text(tomli_w.dumps(lock))
        return folder / f"{HERE}.toml"


def without_history(folder):
    """Leave a site as one from before indexes, which `pack` may write into."""
    history = list(folder.glob("*.json")) if (folder / "index.json").exists() else []
    for path in [*history, *folder.glob("locks/*.minisig")]:
        path.unlink()
    return folder
