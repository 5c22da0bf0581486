"""Put the commands' folder on the user's PATH, which Windows keeps in the registry."""

import ctypes
import os
import winreg
from contextlib import suppress

from strongroom.system import machine

_PLACE = "your account's environment variables"
_OWN_KEY = r"Software\Strongroom"
_OWN_VALUE = "AddedToPath"  # It names the folder, so that only what we added is removed.
_ALL_WINDOWS, _SETTING_CHANGED, _UNLESS_HUNG = 0xFFFF, 0x001A, 0x0002


def add() -> list[str]:
    """Add the folder, unless it is on PATH already. Return where it was added."""
    folder = machine.user_command_folder()
    if any(_is_same(each, folder) for each in os.get_exec_path()):
        return []
    added = []
    if github_path := os.environ.get("GITHUB_PATH"):
        with open(github_path, "a", encoding="utf-8") as file:
            file.write(f"{folder}\n")
        added.append("GITHUB_PATH")
    folders, kind = _read()
    if any(_is_same(each, folder) for each in folders):
        return added
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _OWN_KEY) as key:
        winreg.SetValueEx(key, _OWN_VALUE, 0, winreg.REG_SZ, folder)
    _write([folder, *folders], kind)
    return [*added, _PLACE]


def places() -> list[str]:
    """Name the place that has the folder from us, if it has."""
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _OWN_KEY) as key:
        if winreg.QueryValueEx(key, _OWN_VALUE)[0] == machine.user_command_folder():
            return [_PLACE]
    return []


def remove() -> None:
    if places():
        folders, kind = _read()
        _write([each for each in folders if each != machine.user_command_folder()], kind)
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _OWN_KEY)


def _is_same(listed: str, folder: str) -> bool:
    expanded = winreg.ExpandEnvironmentStrings(listed)
    return os.path.normcase(os.path.normpath(expanded)) == os.path.normcase(folder)


def _read() -> tuple[list[str], int]:
    """Return the folders with their variables unexpanded, and the value's type."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            value, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            return [], winreg.REG_EXPAND_SZ
    return value.split(";") if value else [], kind


def _write(folders: list[str], kind: int) -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        winreg.SetValueEx(key, "Path", 0, kind, ";".join(folders))
    # Without this, a terminal that Explorer starts gets the old PATH until the next login.
    ctypes.WinDLL("user32").SendMessageTimeoutW(
        _ALL_WINDOWS, _SETTING_CHANGED, 0, "Environment", _UNLESS_HUNG, 1000, None
    )
