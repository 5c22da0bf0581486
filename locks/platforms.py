"""Platform names, and which of them a machine can run."""

from strongroom.system.machine import Machine

ANY = "any"
PLATFORMS = (
    "linux-x86_64",
    "linux-aarch64",
    "linux-x86_64-musl",
    "linux-aarch64-musl",
    "macos-x86_64",
    "macos-aarch64",
    "windows-x86_64",
    "windows-aarch64",
    ANY,
)
USUAL = ("linux-x86_64", "linux-aarch64", "macos-x86_64", "macos-aarch64", "windows-x86_64")
# What Go, Node and Docker call the parts of a platform's name.
_OTHER_WORDS = {
    "amd64": "x86_64",
    "x64": "x86_64",
    "arm64": "aarch64",
    "darwin": "macos",
    "osx": "macos",
    "win": "windows",
    "win32": "windows",
}


def in_our_words(name: str) -> str:
    """Translate another tool's name for a platform, such as `darwin/arm64`."""
    words = name.lower().replace("/", "-").replace("_", "-").split("-")
    return "-".join(_OTHER_WORDS.get(word, word) for word in words).replace("x86-64", "x86_64")


def runnable_on(machine: Machine) -> list[str]:
    """Return the platforms that may suit the machine, best first.

    A static program runs under either libc. What a dynamic one needs is in its lock's
    `[requires]`, which check 2 compares with the machine.
    """
    own = f"{machine.os}-{machine.architecture}"
    if machine.os == "linux":
        musl = f"{own}-musl"
        return [own, musl, ANY] if machine.glibc else [musl, own, ANY]
    if machine.emulates_x86_64:
        return [own, ANY, f"{machine.os}-x86_64"]
    return [own, ANY]


def system_of(platform: str) -> str:
    """Return "linux", "macos", "windows" or "any"."""
    return platform.partition("-")[0]


def placeholders_of(platform: str) -> dict[str, str]:
    """Return what `{os}`, `{arch}` and `{exe}` stand for. They are Go's names, which most use."""
    if platform == ANY:
        return {"exe": ""}
    system, architecture = platform.split("-")[:2]
    return {
        "os": "darwin" if system == "macos" else system,
        "arch": {"x86_64": "amd64", "aarch64": "arm64"}[architecture],
        "exe": ".exe" if system == "windows" else "",
    }
