"""How many entries of real public tool lists `tools import` finds a source and a version for.

`tool_lists.txt` names the lists. TOOL_LISTS names a folder that has a checkout of each one, at
OWNER/REPO. Nothing is downloaded, so this does not show that each release could then be pinned.
AQUA_REGISTRY names a checkout of aquaproj/aqua-registry. A repository on GitHub counts as a wrong
source if that registry takes the tool from somewhere other than the repository's releases.
Run it with mise on PATH and without, since `import` asks mise for the names that it lacks.
"""

import os
from collections import Counter, defaultdict
from pathlib import Path

import yaml

from strongroom.installer.resolve import addresses, short_names
from strongroom.lifecycle.tools.pins import foreign_files, importing
from strongroom.system.errors import StrongroomError


def is_released_elsewhere(source: str, program: str | None) -> bool:
    repository = addresses.parse(source).source.removeprefix("https://github.com/")
    folder = Path(os.environ["AQUA_REGISTRY"], "pkgs", repository)
    files = [*folder.glob(f"**/{program}/registry.yaml"), *folder.glob("registry.yaml")]
    if not files:
        return False
    package = yaml.load(files[0].read_bytes(), yaml.BaseLoader)["packages"][0]
    newest = [e for e in package.get("version_overrides", []) if e["version_constraint"] == "true"]
    package |= newest[0] if newest else {}
    is_on_github = f"github.com/{repository}/releases/" in package.get("url", "")
    return package["type"] != "github_release" and not is_on_github


def judge(entry: foreign_files.Wanted) -> str:
    try:
        source, program = importing.source_of(entry)
        importing.version_of(entry, source)
    except StrongroomError as error:
        verdict, detail = "left out", error.summary
    else:
        is_wrong = source not in short_names.rows() and is_released_elsewhere(source, program)
        verdict, detail = "wrong source" if is_wrong else "found", source
    if verdict != "found" and os.environ.get("VERBOSE"):
        print(f"{verdict}: {entry.name} {entry.version}: {detail}")
    return verdict


def main(wanted_set: str) -> None:
    by_kind: dict[str, list[Counter[str]]] = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith(f"{wanted_set} "):
            _set, repository, path, _commit = line.split()
            listed = foreign_files.read(os.path.join(os.environ["TOOL_LISTS"], repository, path))
            verdicts = Counter(map(judge, listed.entries))
            by_kind["all"].append(verdicts)
            by_kind[path.lstrip(".")].append(verdicts)
    for kind, lists in by_kind.items():
        total = sum(lists, Counter[str]())
        whole = sum(set(each) == {"found"} for each in lists)
        print(
            f"{kind}: {total['found']} of {total.total()} entries "
            f"({total['found'] / total.total():.1%}), {total['wrong source']} with a wrong source; "
            f"{whole} of {len(lists)} lists whole"
        )


if __name__ == "__main__":
    main(os.environ.get("SET", "measure"))
