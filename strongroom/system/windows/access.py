"""Who may use a file: access lists, in the Security Descriptor Definition Language."""

import ctypes
from ctypes import byref, c_ulong, c_void_p, c_wchar_p

from strongroom.system.windows.api import Handle, advapi, call, kernel

# The parts of a security descriptor.
_OWNER = 0x1
_DACL = 0x4
_PROTECTED = 0x80000000

_THIS_PROCESS = Handle(-1)
_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
# The system and its administrators can take any file anyway. The last two stand for the owner.
_HARMLESS = ("SY", "BA", "CO", "OW")


class _Attributes(ctypes.Structure):
    _fields_ = (("size", c_ulong), ("descriptor", c_void_p), ("is_inherited", c_ulong))


def _read_and_free(text: c_wchar_p) -> str:
    value = text.value or ""
    kernel.LocalFree(text)
    return value


def _this_user() -> str:
    """Return the security identifier (SID) of this process's user."""
    token = Handle()
    user = (c_void_p * 32)()
    text = c_wchar_p()
    call(advapi.OpenProcessToken, _THIS_PROCESS, _TOKEN_QUERY, byref(token))
    size = ctypes.sizeof(user)
    call(advapi.GetTokenInformation, token, _TOKEN_USER, user, size, byref(c_ulong()))
    kernel.CloseHandle(token)
    call(advapi.ConvertSidToStringSidW, c_void_p(user[0]), byref(text))
    return _read_and_free(text)


def _descriptor(text: str) -> c_void_p:
    made = c_void_p()
    call(advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW, text, 1, byref(made), None)
    return made


def text_of(descriptor: object, parts: int = _OWNER | _DACL) -> str:
    text = c_wchar_p()
    convert = advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW
    call(convert, descriptor, 1, parts, byref(text), None)
    return _read_and_free(text)


def _attributes(inheritance: str) -> _Attributes:
    # P: protected, so that nothing is inherited from the folder above.
    descriptor = _descriptor(f"O:{USER}D:P(A;{inheritance};FA;;;{USER})")
    return _Attributes(ctypes.sizeof(_Attributes), descriptor, 0)


USER = _this_user()
PRIVATE_FILE = _attributes("")
PRIVATE_FOLDER = _attributes("OICI")  # files and folders within it inherit the list
# Windows prints some accounts, such as the first administrator's, by a short name.
_OURS = (text_of(c_void_p(PRIVATE_FILE.descriptor), _OWNER)[2:], *_HARMLESS)


def _read(path: str, parts: int) -> str:
    descriptor = ctypes.create_string_buffer(1 << 17)  # an access list holds at most 64 KiB
    size = len(descriptor)
    call(advapi.GetFileSecurityW, path, parts, descriptor, size, byref(c_ulong()), path=path)
    return text_of(descriptor, parts)


def other_owner(path: str) -> str | None:
    owner = _read(path, _OWNER).removeprefix("O:")
    return None if owner in _OURS else owner


def is_open_to_others(path: str) -> bool:
    return lets_others_in(_read(path, _DACL))


def lets_others_in(access_list: str) -> bool:
    """Return whether the access list grants anything to another account."""
    if not access_list or "NO_ACCESS_CONTROL" in access_list:
        return True  # without a list, everyone may do everything
    # An entry is (type;flags;rights;object;inherited object;account). Types ending in A allow.
    entries = [each.rstrip(")").split(";") for each in access_list.split("(")[1:]]
    granted = [each[5] for each in entries if len(each) > 5 and each[0].endswith("A")]
    return any(account not in _OURS for account in granted)


def make_owner_only(path: str) -> None:
    descriptor = c_void_p(PRIVATE_FOLDER.descriptor)
    call(advapi.SetFileSecurityW, path, c_ulong(_DACL | _PROTECTED), descriptor, path=path)
