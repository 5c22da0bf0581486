"""The folders that are never one app's data: shared ones, credentials, and the system's."""

import os
import sys
import tempfile
from pathlib import PurePath

from strongroom.system import machine
from strongroom.system.filesystem import files

# These are below the user's folder. Each of the first may hold an app's own folder.
_SHARED = """
    .config .local .local/share .local/state .local/bin .local/lib .local/share/man .cache .var
    .local/share/applications .config/autostart .config/systemd .config/environment.d
    Desktop Documents Downloads Movies Music Pictures Public Videos OneDrive Dropbox
    bin src code dev work projects snap Applications Library Library/Preferences Library/Caches
    AppData AppData/Local AppData/Roaming .git
"""
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .docker .kube .netrc .npmrc .pypirc .pgpass .git-credentials .pki
    .password-store .vault-token .keys .config/gcloud .config/gh .config/rclone .config/sops
    .config/op .local/share/keyrings Library/Keychains
    .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile .profile
"""
_RUNTIMES = """
    .pyenv .rbenv .nvm .asdf .rustup .cargo .sdkman .volta .conda miniconda3 miniforge3 anaconda3
    micromamba .local/share/uv .local/share/mise .local/share/pipx .local/lib .local/bin .cache
"""
_SYSTEM = """
    /bin /boot /dev /etc /lib /lib64 /nix /opt /proc /run /sbin /snap /sys /usr /var/run /var/log
    /private/etc /System /Library /Applications
"""
_WINDOWS_SYSTEM = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)")


def user_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def is_shared(path: str) -> bool:
    """Return True for a folder that many programs use, or for one above such a folder."""
    shared = [*_in_user_folder(_SHARED), *machine.user_folders().values(), tempfile.gettempdir()]
    shared += [*_system_folders(), "/var/lib", "/var/tmp", "/srv", "/mnt", "/media", "/Volumes"]
    is_top = len(PurePath(path).parts) == 1
    return is_top or any(_is_within(os.path.realpath(each), path) for each in shared)


def holds_credentials(path: str) -> bool:
    """Return True for a well-known place of credentials, or for a path in or above one."""
    return any(overlap(path, each) for each in _in_user_folder(_CREDENTIALS))


def is_of_the_system(path: str) -> bool:
    """Return True for a path in the system's folders, or in those of a language's runtime."""
    return any(_is_within(path, each) for each in (*_system_folders(), *_in_user_folder(_RUNTIMES)))


def overlap(one: str, other: str) -> bool:
    return _is_within(one, other) or _is_within(other, one)


def _is_within(path: str, folder: str) -> bool:
    """Compare without case, as some filesystems do."""
    return files.is_within(path.lower(), folder.lower())


def _in_user_folder(names: str) -> list[str]:
    """Return each path, and also where it leads, since such a folder may be a link."""
    top = user_folder()
    named = [os.path.join(top, *name.split("/")) for name in names.split()]
    return [*named, *map(os.path.realpath, filter(os.path.islink, named))]


def _system_folders() -> list[str]:
    if sys.platform == "win32":
        return [os.environ[name] for name in _WINDOWS_SYSTEM if name in os.environ]
    return _SYSTEM.split()
