"""A check that finds no update: with one version or a thousand, and of one app or twenty."""

import tempfile
from functools import partial
from pathlib import Path

from measure import BIN, paired, report, seconds
from network import Network, Site

import strongroom
from strongroom.locks import index as indexes

RECIPE = 'name = "{name}"\nversion = "2000.0"\nplatforms.linux-x86_64.from = "{program}"\n'
PLATFORMS = ("linux-x86_64", "linux-aarch64", "macos-x86_64", "macos-aarch64", "windows-x86_64")


def install(folder: Path, url: str, name: str, home: Path, *, past: int, is_signed: bool) -> None:
    """Past versions are lines in the index, of five platforms each. A check reads nothing else."""
    site = folder / name
    site.mkdir()
    locks = dict.fromkeys(PLATFORMS, "0" * 64)
    entries = tuple(indexes.IndexEntry(f"{number}.0", "stable", locks) for number in range(past))
    (site / indexes.FILE_NAME).write_bytes(indexes.dump(indexes.Index(name, entries)))
    (recipe := folder / f"{name}.toml").write_text(RECIPE.format(name=name, program="/bin/true"))
    pair = strongroom.keygen(out=folder / name) if is_signed else None
    strongroom.build_release(recipe, out=site, sign=pair["secret_key"] if pair else None)
    key = pair["public_key"] if pair else None
    strongroom.install(f"{url}/{name}", key=key, home=home, bin_dir=home / "bin")


def check(home: Path) -> float:
    return seconds([BIN / "strongroom", "update", "--all", "--check", "--home", home])


def main(folder: Path) -> None:
    site = Site(folder)
    url = site.url
    for kind in ("signed", "unsigned"):
        homes = {past: folder / f"home-{kind}-{past}" for past in (0, 1000)}
        for past, home in homes.items():
            install(folder, url, f"{kind}{past}", home, past=past, is_signed=kind == "signed")
        times = paired(
            15, {"ours": partial(check, homes[1000]), "one version": partial(check, homes[0])}
        )
        report(f"A check, {kind}, with 1,000 past versions", times, "one version", 2)
        site.requests = 0
        check(homes[1000])
        print(f"It makes {site.requests} requests; the target is at most 3")
    for number in range(20):
        install(folder, url, f"app{number}", folder / "twenty", past=0, is_signed=True)
    site.network = Network(delay=0.1)
    contenders = {"ours": folder / "twenty", "one app": folder / "home-signed-0"}
    times = paired(9, {name: partial(check, home) for name, home in contenders.items()})
    report("A check of 20 apps, at 100 ms", times, "one app", 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
