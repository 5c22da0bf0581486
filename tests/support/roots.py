"""A root folder that has next to nothing, as a small container has."""

import re
import shutil
from pathlib import Path

from support.machine import run


class BareRoot:
    """glibc, busybox, and curl with its libraries and one authority. The user is not root."""

    def __init__(self, folder, authority, tool):
        self.folder = folder
        self._bwrap = tool("bwrap")
        libraries = re.findall(r"/\S+", run("ldd", tool("curl")).stdout)
        glibc = Path(next(each for each in libraries if "/libc.so" in each)).parent
        libraries += [
            glibc / f"lib{name}"
            for name in ("m.so.6", "dl.so.2", "pthread.so.0", "rt.so.1", "util.so.1")
        ]
        copies = {str(each): each for each in libraries}
        copies |= {"/bin/curl": tool("curl"), "/bin/busybox": tool("busybox")}
        copies["/etc/ssl/certs/ca-certificates.crt"] = authority.certificate
        for name, source in copies.items():
            (folder / name[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / name[1:])
        for applet in set(run("busybox", "--list").stdout.split()) - {"busybox"}:
            (folder / "bin" / applet).symlink_to("busybox")
        (folder / "home").mkdir()

    def run(self, script, uid=1000):
        inside = ["--bind", self.folder, "/", "--dev", "/dev", "--chdir", "/home"]
        user = ["--unshare-user", "--uid", uid, "--gid", uid]
        environment = {"HOME": "/home", "PATH": "/home/.local/bin:/bin"}
        done = run(self._bwrap, *inside, *user, "sh", "-ec", script, env=environment)
        assert (done.returncode, done.stderr) == (0, ""), done
        return done.stdout
