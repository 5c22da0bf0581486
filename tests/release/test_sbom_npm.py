"""npm packages in the SBOM, from the `node_modules` folders of a core."""

import json

import pytest
from cyclonedx.model.bom import Bom
from release.test_sbom import Evidence

from strongroom.sbom import check, document, npm
from support.fuzzing import mutants
from support.publisher import script


def package(folder, name, version="1.0.0", needs=(), **keys):
    manifest = {"name": name, "version": version, "dependencies": dict.fromkeys(needs, "*")}
    return {f"{folder}/package.json".lstrip("/"): json.dumps(manifest | keys)}


def purl(name, version="1.0.0"):
    return f"pkg:npm/{name.replace('@', '%40')}@{version}"


def packed(publisher, *trees, beside=None, **keys):
    files = {name: content for tree in trees for name, content in tree.items()}
    return Evidence(publisher.recipe(files=files, **keys), beside)


def test_the_graph_follows_nodes_resolution(publisher):
    evidence = packed(
        publisher,
        package("", "demo", needs=["@scope/a", "alias", "b"]),
        package("node_modules/@scope/a", "@scope/a", needs=["b"], peerDependencies={"test": "*"}),
        package("node_modules/@scope/a/node_modules/b", "b", "2.0.0", needs=["@scope/a"]),
        package("node_modules/alias", "real", needs=["b"], optionalDependencies={"absent": "*"}),
        package("node_modules/b", "b"),
        package("node_modules/test", "test"),
        package("node_modules/b/node_modules/test", "test"),
        package("lib/node_modules/one", "one", needs=["two"]),
        package("lib/node_modules/two", "two", needs=["one"]),
    )
    assert evidence.graph == {
        "strongroom:executable": [purl("@scope/a"), purl("b"), purl("one"), purl("real")],
        purl("@scope/a"): [purl("b", "2.0.0"), purl("test")],
        purl("b", "2.0.0"): [purl("@scope/a")],
        purl("real"): [purl("b")],
        purl("b"): [],
        purl("test"): [],
        purl("one"): [purl("two")],
        purl("two"): [purl("one")],
    }


def test_pnpms_graph_is_unknown_where_only_a_link_could_tell(publisher):
    store = "node_modules/.pnpm"
    evidence = packed(
        publisher,
        package(f"{store}/a@1/node_modules/a", "a", needs=["b"]),
        package(f"{store}/b@1/node_modules/b", "b", needs=["c"]),
        package(f"{store}/c@1/node_modules/c", "c"),
        package(f"{store}/c@2/node_modules/c", "c", "2.0.0"),
    )
    assert evidence.graph[purl("a")] == [purl("b")]
    assert evidence.sbom["compositions"][1]["dependencies"] == [purl("b")]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"license": "MIT"}, ["MIT"]),
        ({"license": "(MIT OR CC0-1.0)"}, ["(MIT OR CC0-1.0)"]),
        ({"license": {"type": "ISC", "url": "x"}}, ["ISC"]),
        ({"licenses": [{"type": "MIT"}, "Apache-2.0", 7]}, ["MIT OR Apache-2.0"]),
        ({"license": "UNLICENSED"}, ["UNLICENSED"]),
        ({"license": "\ud800"}, []),
        ({"license": "word " * 100}, []),
    ],
)
def test_each_way_to_state_a_licence(publisher, stated, expected):
    evidence = packed(publisher, package("node_modules/a", "a", **stated))
    assert check.licenses_of(evidence.components[purl("a")]) == expected


def test_texts_reach_the_notices(publisher):
    evidence = packed(
        publisher,
        package("node_modules/a", "a", license="SEE LICENSE IN ./docs/terms.txt"),
        package("node_modules/b", "b", license="MIT"),
        package("node_modules/c", "c", license="SEE LICENSE IN ../../../strongroom.toml"),
        {
            "node_modules/a/docs/terms.txt": "A's terms",
            "node_modules/b/MIT-LICENSE.txt": "B's terms",
            "node_modules/c/license.mjs": "code",
        },
    )
    assert "A's terms" in evidence.notices and "B's terms" in evidence.notices
    assert evidence.packed["warnings"][0] == "No licence text was found for c 1.0.0."


def test_fixtures_and_damaged_manifests_do_not_fail_the_pack(publisher):
    evidence = packed(
        publisher,
        package("node_modules/a/esm", "inner"),
        package("node_modules/a/test/node_modules/fake", "fake"),
        package("node_modules/.cache", "cache"),
        {
            "node_modules/a/package.json": '\ufeff{"name": "a", "version": 1, "dependencies": 2}',
            "node_modules/b/package.json": "{",
            "node_modules/c/package.json": "[" * 100_000,
            "node_modules/d/package.json": '{"name": "/"}',
        },
    )
    assert list(evidence.components) == ["pkg:npm/a"]
    assert any(each.count("package.json") == 3 for each in evidence.packed["warnings"])


def test_an_app_that_lies_in_node_modules(publisher):
    evidence = packed(
        publisher,
        package("node_modules/demo", "demo", needs=["a"], license="MIT"),
        package("node_modules/a", "a", needs=["demo"], license="MIT"),
        {
            "node_modules/demo/bin/demo": script(),
            "node_modules/demo/LICENSE": "Demo's terms",
            "node_modules/a/LICENSE": "A's terms",
        },
        target={"executable": "node_modules/demo/bin/demo"},
    )
    assert (evidence.direct, evidence.packed["warnings"]) == ([purl("demo")], [])


def test_the_publishers_entry_wins_and_gets_its_text(publisher):
    listed = {"type": "library", "name": "a", "bom-ref": "mine", "purl": "pkg:npm/@s/a@1.0.0?x=y"}
    theirs = {"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [listed]}
    evidence = packed(
        publisher,
        package("node_modules/@s/a", "@s/a"),
        package("node_modules/b", "b", needs=["@s/a"]),
        {"node_modules/@s/a/LICENSE": "A's terms"},
        beside={"mine.json": json.dumps(theirs)},
        sbom="mine.json",
    )
    assert list(evidence.components) == ["mine", purl("b")]
    assert evidence.graph[purl("b")] == ["mine"] and "A's terms" in evidence.notices


def test_packages_stay_out_of_the_librarys_quadratic_search(publisher, monkeypatch):
    searches = []
    monkeypatch.setattr(Bom, "register_dependency", lambda *_, **keys: searches.append(keys))
    trees = [package(f"node_modules/p{number}", f"p{number}") for number in range(20)]
    assert len(packed(publisher, *trees).components) == 20 and len(searches) < 20


def test_a_mutated_manifest_is_read_or_passed_over(tmp_path):
    subject = document.Subject("demo", "1.0.0", "any", "0" * 64, None)
    trees = [
        package("", "@s/a", needs=["a", "b"], license="SEE LICENSE IN x"),
        package("", "a", licenses=[{"type": "MIT"}, "ISC"], peerDependencies={"b": "*"}),
    ]
    names = ("package.json", "node_modules/a/package.json", "node_modules/b/package.json")
    for data in mutants([tree["package.json"].encode() for tree in trees]):
        (tmp_path / "manifest").write_bytes(data)
        found = npm.find(dict.fromkeys(names, tmp_path / "manifest"), "cli.js")
        check.parse_checked(document.write(subject, found, None))
