"""The part of a release's page that tells a person what to download."""

from collections.abc import Collection
from urllib.parse import quote

from strongroom.locks import checksums, minisign
from strongroom.release.publishing import install_commands
from strongroom.release.publishing.selection import Version
from strongroom.release.site import tarballs

_TITLES = {"linux": "Linux", "macos": "macOS", "windows": "Windows", "any": "Any"}
_PACKAGES = {
    "linux-x86_64": ("_amd64.deb", ".x86_64.rpm"),
    "linux-aarch64": ("_arm64.deb", ".aarch64.rpm"),
    "any": ("_all.deb", ".noarch.rpm"),
}


def downloads(version: Version, names: Collection[str], address: str) -> str:
    """Return Markdown with the install commands, and a table of the files at `address`."""

    def link(name: str, text: str) -> str:
        return f"[{text}]({address}{quote(name)})" if name in names else ""

    commands = install_commands.for_public(version.locks[0], names, is_latest=False)
    lines = ["## Install this version", "", "```", *commands, "```", ""] if commands else []
    lines += ["## Downloads", "", "| Platform | Program | Offline installer | Packages |"]
    lines.append("|---|---|---|---|")
    packages = [name for name in sorted(names) if name.endswith((".deb", ".rpm"))]
    for lock in sorted(version.locks, key=lambda lock: lock.platform):
        system, _, rest = lock.platform.partition("-")
        endings = _PACKAGES.get(lock.platform.removesuffix("-musl"), ())
        cells = [
            f"{_TITLES[system]} {rest.replace('-', ', ').replace('_', '-')}".strip(),
            " ".join([link(tarballs.file_name(lock), ".tar.gz"), link(lock.core_name, ".zip")]),
            link(lock.bundle_name, "bundle"),
            " ".join(link(name, name[-4:]) for name in packages if name.endswith(endings)),
        ]
        lines.append(f"| {' | '.join(cell.strip() for cell in cells)} |")
    if sums := link(checksums.LIST, checksums.LIST):
        signature = link(checksums.LIST + minisign.SUFFIX, "its signature")
        lines += ["", f"Checksums: {', '.join(filter(None, [sums, signature]))}."]
        lines.append("The other files are for installers and updates.")
    return "\n".join(lines) + "\n"
