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


def runnable_on(machine: Machine) -> list[str]:
    """The platforms that may suit the machine, best first.

    A static program runs under either libc. What a dynamic one needs is in its lock's
    `[requires]`, which check 2 holds the machine to.
    """
    own = f"{machine.os}-{machine.architecture}"
    if machine.os != "linux":
        return [own, ANY, *[f"{machine.os}-x86_64"] * machine.emulates_x86_64]
    return [own, f"{own}-musl", ANY] if machine.glibc else [f"{own}-musl", own, ANY]
