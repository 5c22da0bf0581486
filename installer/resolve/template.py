"""Files on any web server, at an address that holds `{version}`."""

import posixpath
import re
from urllib.parse import quote, unquote, urljoin, urlsplit

from strongroom.installer.launch.invocation import fill
from strongroom.installer.resolve import asset_names, picking
from strongroom.installer.resolve.release_index import Picks, ReleaseFile, ReleaseIndex
from strongroom.installer.selection import Candidate
from strongroom.locks import minisign, platforms, tags, urls
from strongroom.locks.upstream import PinRequest
from strongroom.system import machine
from strongroom.system.errors import StrongroomError

VERSION = "{version}"
_LISTS = ("SHA256SUMS", "SHASUMS256.txt", "checksums.txt")


class TemplateIndex(ReleaseIndex):
    can_list = False
    lists_files = False

    def __init__(self, source: str) -> None:
        urls.require_secure(source)
        if unknown := set(re.findall(r"{[^{}]*}", source)) - {VERSION, "{os}", "{arch}", "{exe}"}:
            raise StrongroomError(
                "usage",
                f"The address holds {min(unknown)}, which has no value.",
                expected="{version}, and any of {os}, {arch} and {exe}",
                hint="Correct it. Another platform's file can be named with --asset PLATFORM=NAME.",
            )
        self.source = source

    @property
    def own_name(self) -> str:
        parsed = asset_names.parse(_file_name(_filled(self.source, "-1.0", "linux-x86_64")), "1.0")
        return "-".join(parsed.words) if parsed else ""

    def recent(self) -> list[Candidate]:
        return []

    def find(self, typed: str) -> Candidate:
        return Candidate(tags.split(typed).version)

    def pick(self, release: Candidate, request: PinRequest) -> Picks:
        addresses = self._addresses(release.version, request)
        return Picks({platform: _file_name(url) for platform, url in addresses.items()}, {})

    def locate(
        self, release: Candidate, request: PinRequest, platform: str, name: str
    ) -> ReleaseFile:
        """Return a file's address. Nothing lists its neighbours, so the usual names are tried."""
        url = self._addresses(release.version, request)[platform]
        own_list = f"{self.own_name}_{release.version}_SHA256SUMS"
        lists = (f"{name}.sha256", f"{name}.sha256sum", *_LISTS, own_list)
        names = [*lists, *(each + minisign.SUFFIX for each in (name, *lists))]
        return ReleaseFile(name, url, {each: urljoin(url, f"./{quote(each)}") for each in names})

    def program_names(self, _release: Candidate, request: PinRequest) -> tuple[str, ...]:
        return tuple(filter(None, (request.name, self.own_name)))

    def _addresses(self, version: str, request: PinRequest) -> dict[str, str]:
        """Return each platform's address. A fixed address is for the platform that it names."""
        here = platforms.runnable_on(machine.this_machine())[0]
        spelled: dict[str, list[str]] = {}
        for platform in platforms.PLATFORMS:
            if platform != platforms.ANY and not platform.endswith("-musl"):
                spelled.setdefault(_filled(self.source, version, platform), []).append(platform)
        addresses: dict[str, str] = {}
        for url, candidates in spelled.items():
            # Folders may name the platform too.
            name = re.sub("/+", "-", unquote(urlsplit(url).path)).strip("-")
            named = picking.pick([name], version, (), {}).assets
            is_marked = (parsed := asset_names.parse(name, version)) and (
                parsed.system or parsed.architecture
            )
            fitting = [each for each in candidates if each in named and is_marked]
            if len(candidates) == 1:
                fitting = candidates
            elif not fitting and len(spelled) == 1:
                # It may serve them all, as Maven's does. Its programs' headers will tell.
                fitting = list(request.upstream.only or request.before or [here, *platforms.USUAL])
            addresses |= dict.fromkeys(fitting, url)
        for platform, other in request.upstream.assets.items():
            addresses[platform] = _filled(urljoin(self.source, other), version, platform)
        return addresses


def _filled(template: str, version: str, platform: str) -> str:
    return fill(template, {"version": quote(version), **platforms.placeholders_of(platform)})


def _file_name(url: str) -> str:
    return unquote(posixpath.basename(urlsplit(url).path))
