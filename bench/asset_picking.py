"""How often the right asset is picked, from a file of releases with the right answers.

ASSET_NAMES names the file: a JSON list of `repo`, `tag`, `assets`, and `expected` by platform.
Each release is judged as it is, and again among the other files that real releases hold.
"""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

from strongroom.installer.resolve import picking
from strongroom.locks import tags

ENDING = r"(\.exe)?(\.(tar\.[a-z0-9]+|tgz|zip|gz|xz))?$"
BESIDE = (".sig", ".pem", ".asc", ".sha256", ".sha512", ".minisig", ".sbom.json", ".sigstore.json")
PACKAGES = {
    "linux": (".deb", ".rpm", ".apk", ".pkg.tar.zst", ".AppImage"),
    "macos": (".dmg", ".pkg"),
    "windows": (".msi", ".7z", "-setup.exe"),
}
PROCESSORS = ("386", "i686", "armv7", "armv6", "arm", "ppc64le", "s390x", "riscv64", "32bit")
X86_64 = r"(?i)amd64|x86_64|x64|64bit"


def cluttered(release: dict[str, Any], chance: random.Random) -> tuple[list[str], dict[str, str]]:
    """Return the names, and for each gnu or musl twin the name that it is as good as."""
    project, version = release["repo"].split("/")[1], tags.split(release["tag"]).version
    added = [
        f"{project}-{version}{ending}"
        for ending in (".tar.gz", "-src.tar.gz", "-docs.zip", ".spdx.json")
    ]
    added += ["LICENSE", "install.sh", "SHA256SUMS", "multiple.intoto.jsonl", f"{project}.1.gz"]
    twins = {}
    for platform, name in release["expected"].items():
        stem, ending = re.sub(ENDING, "", name), "".join(re.findall(ENDING, name)[0][:2])
        added += [name + each for each in chance.sample(BESIDE, 3)]
        added += [stem + each for each in PACKAGES[platform.partition("-")[0]]]
        added.append(stem + chance.choice(("-debug", "-symbols", "-fips")) + ending)
        added += [re.sub(X86_64, each, name) for each in chance.sample(PROCESSORS, 4)]
        if platform.startswith("linux"):
            added += [re.sub("(?i)linux", each, name) for each in ("freebsd", "linux-android")]
            if "musl" in name:
                twins[name.replace("musl", "gnu")] = name
            elif "gnu" in name:
                twins[name.replace("gnu", "musl")] = name
            else:
                added.append(f"{stem}-musl{ending}")
    names = sorted({*release["assets"], *added, *twins})
    return chance.sample(names, len(names)), twins


def judge(release: dict[str, Any], names: list[str], twins: dict[str, str]) -> Counter[str]:
    own_names = (release["repo"].split("/")[1],)
    picked = picking.pick(names, tags.split(release["tag"]).version, own_names, {}).assets
    verdicts: Counter[str] = Counter()
    for platform, right in release["expected"].items():
        name = picked.get(platform)
        if name is None:
            verdict = "left out"
        else:
            verdict = "right" if right in (name, twins.get(name)) else "wrong"
        verdicts[verdict] += 1
        if verdict != "right" and os.environ.get("VERBOSE"):
            print(f"{verdict}: {release['repo']} {platform}: {name}, not {right}")
    return verdicts


def show(title: str, verdicts: Counter[str]) -> None:
    shares = (
        f"{verdicts[each] / verdicts.total():.2%} {each}" for each in ("right", "wrong", "left out")
    )
    print(f"{title}: of {verdicts.total():,} platforms, {', '.join(shares)}")


def main(releases: list[dict[str, Any]]) -> None:
    chance = random.Random(0)
    plain: Counter[str] = Counter()
    among_clutter: Counter[str] = Counter()
    for release in releases:
        plain += judge(release, release["assets"], {})
        among_clutter += judge(release, *cluttered(release, chance))
    show("As listed", plain)
    show("With clutter (the target is 96% right, and 0.5% wrong)", among_clutter)


if __name__ == "__main__":
    main(json.loads(Path(os.environ["ASSET_NAMES"]).read_bytes()))
