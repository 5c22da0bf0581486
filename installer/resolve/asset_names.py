"""What an asset's file name says: its program, system, processor and packaging."""

import re
from typing import NamedTuple

from strongroom.system.archives import registry

OTHER = "other"  # A system or a processor for which there is no platform.
UNIVERSAL = "universal"

# Each is tried in its order, and what it matches is taken out of the name.
_ARCHITECTURES = (
    (UNIVERSAL, r"(x86.64|amd64|x64)[-_+.](arm64|aarch64)|(arm64|aarch64)[-_+.](x86.64|amd64|x64)"),
    (OTHER, r"aarch64.be|arm64ec|x32|(arm|ppc|mips|riscv|x86)[-_]32.?bits?"),
    (
        OTHER,
        r"(ppc|powerpc|mips|riscv|loong|loongarch|sparc|s390|wasm)[a-z0-9]*([-_]64(.?bits?)?)?",
    ),
    ("aarch64", r"(arm|aarch).?64(.?bits?|v8)?|armv8|(apple.?)?silicon|m1"),
    ("x86_64", r"(x86.?64|amd.?64|x64|intel(64)?)(.?bits?)?([-_]?v1(?![.][0-9]))?|64.?bits?"),
    (
        OTHER,
        r"(x86.64|amd64|x64)v[234]|i?[3-6]86|x86|ia32|ia64|32.?bits?|arm(32|v?[5-7][a-z]*|hf|el)?",
    ),
    (UNIVERSAL, r"universal2?|all|fat|noarch"),
)
_SYSTEMS = (
    (OTHER, r"[a-z]*bsd|dragonfly|android(eabi)?|termux|ios|illumos|solaris|sunos|aix|plan9|haiku"),
    (OTHER, r"wasi(p[0-9])?|emscripten|cygwin|ohos|zos|redox"),
    ("macos", r"darwin|mac.?os(.?x(?![0-9]))?|os.?x|mac|apple"),
    ("windows", r"windows|win"),
    ("linux", r"(many|musl)?linux|ubuntu"),
)
_LIBRARIES = (
    (OTHER, r"(gnu|musl)(eabi(hf)?|abi64|x32)|uclibc"),
    ("musl", r"musl|alpine"),
    ("gnu", r"gnu(llvm)?|glibc[0-9]*|mingw(32|64)?"),
    ("msvc", r"msvc"),
)
_BITS = r"(?P<system>linux|windows|win|darwin|macos|osx|mac)[-_]?(?P<bits>32|64)(?!.?bit)"
_SAYS_NOTHING = {"unknown", "pc", "none"}
_PACKAGING = {"static", "portable", "standalone", "bin", "binary", "release", "latest", "stable"}
_NO_PROGRAM = re.compile(
    r"src|sources?|vendor(ed)?|debug(info)?|dbg(sym)?|symbols|dsym|pdb|sbom|docs?|man(pages?)?|"
    r"completions?|setup|installer|licen[cs]es?|(check|sha[0-9]*|md5)sums?|headers"
)
_NUMBER = re.compile(r"[vrb]?[0-9]+|(rc|alpha|beta)[0-9]*|g?(?=[a-f]*[0-9])[0-9a-f]{7,40}")


class AssetName(NamedTuple):
    name: str
    words: tuple[str, ...]  # Those that name the program, and any variant of it.
    system: str | None
    architecture: str | None
    library: str | None
    kind: str
    extras: int  # How many other words it has. The plainest name is the usual build.

    @property
    def program(self) -> str:
        return "".join(self.words)


def plain(name: str) -> str:
    """Return a name as `AssetName.program` would spell it."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def parse(name: str, version: str, own_names: tuple[str, ...] = ()) -> AssetName | None:
    """Parse an asset's name. Return None if no program in it can be pinned.

    `own_names` are what the program may be called. Such a name says nothing of a platform.
    """
    text, kind = _without_ending(name.lower())
    is_exe = text.endswith(".exe")
    text = text.removesuffix(".exe")
    own_words, text = _without_own_name(text, own_names)
    text = _word(f"v?{re.escape(version.lower())}").sub("-", text)
    text = text.removesuffix(".d") if kind != registry.BARE_FILE.name else text  # A folder's mark.
    if _has_foreign_ending(text):
        return None
    library, text = _take(_LIBRARIES, text)
    if "musllinux" in text:
        library = "musl"
    architecture, text = _take(_ARCHITECTURES, text)
    if bits := _word(_BITS).search(text):
        # `win32-x64` is Node's name for 64-bit Windows.
        architecture = architecture or ("x86_64" if bits["bits"] == "64" else OTHER)
        text = text.replace(bits[0], bits["system"])
    system, text = _take(_SYSTEMS, text)
    if is_exe or library == "msvc" or "mingw" in name.lower():
        system = system or "windows"

    rest = [word for word in re.findall(r"[a-z0-9]+", text) if word not in _SAYS_NOTHING]
    words = [word for word in rest if word not in _PACKAGING and not _NUMBER.fullmatch(word)]
    if any(_NO_PROGRAM.fullmatch(word) for word in words):
        return None
    extras = len(rest) - len(words)
    if architecture == "x86_64" and not re.search(
        "x86|amd|x64|intel", name.lower().replace("linux", "")
    ):
        extras += 1  # `linux64` is often kept as an older name of `linux-amd64`.
    return AssetName(name, (*own_words, *words), system, architecture, library, kind, extras)


def _without_ending(name: str) -> tuple[str, str]:
    kind = registry.of_file_name(name)
    if kind is None or name.endswith(".whl"):
        return name, registry.BARE_FILE.name
    ending = next(ending for ending in kind.endings if name.endswith(ending))
    return name.removesuffix(ending), kind.name


def _without_own_name(text: str, own_names: tuple[str, ...]) -> tuple[list[str], str]:
    for own in sorted(own_names, key=len, reverse=True):
        words = re.findall(r"[a-z0-9]+", own.lower())
        if words and (found := _word("[-_. ]?".join(words)).match(text)):
            return words, text[found.end() :]
    return [], text


def _has_foreign_ending(text: str) -> bool:
    """Tell `.deb` and `.sig` from the last word of `demo.linux.amd64`."""
    ending = re.search(r"\.(7z|[a-z][a-z0-9]*)$", text)
    if ending is None or ending[1] in _PACKAGING:
        return False
    known = (*_ARCHITECTURES, *_SYSTEMS, *_LIBRARIES, ("", _BITS))
    return not any(re.fullmatch(pattern, ending[1]) for _meaning, pattern in known)


def _take(meanings: tuple[tuple[str, str], ...], text: str) -> tuple[str | None, str]:
    """Return what the first matching pattern means, and the text without any of the matches."""
    first = None
    for meaning, pattern in meanings:
        text, count = _word(pattern).subn("-", text)
        if count and first is None:
            first = meaning
    return first, text


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")
