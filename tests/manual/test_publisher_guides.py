"""The commands in the publishers' guides work as shown, and so do their recipes.

tests/release/building/test_five_platforms.py takes the builds for five platforms from building.md.
"""

import json
import random
import shutil
from pathlib import Path

import distlib
import pytest
import tomli
import tomli_w

import strongroom
from support.lines import skip_rehearsals
from support.machine import BIN, ROOT, block, posix, tree, wait_until
from support.manual import Shell, assert_output, examples
from support.projects import members, write_tree
from support.publisher import make_zip, sha256

pytestmark = [pytest.mark.slow, posix("the pages show a POSIX shell")]
PLUGIN = "tally"
REPOSITORY = "https://github.com/acme/demo"
LINUX = "linux-x86_64"
RECIPE = {
    "name": "demo",
    "version": "1.2.0",
    "license": "MIT",
    "url": f"{REPOSITORY}/releases/download/v{{version}}/{{archive}}",
    "updates": f"{REPOSITORY}/releases/latest/download/",
    "platforms": {LINUX: {"from": "build/linux", "executable": "bin/demo"}},
    "profile": {"args": ["--version"]},
}
C_SOURCE = '#include <stdio.h>\nint main(void) { puts("demo " VERSION); }\n'
CARGO_PROJECT = {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "1.2.0"\nlicense = "MIT"\n'
    'description = "Does one thing well"\n',
    "src/main.rs": 'fn main() { let _ = "--version"; '
    'println!("demo {}", env!("CARGO_PKG_VERSION")); }\n',
}


def page(name):
    return f"docs/shipping/{name}.md"


def toml(name, number=0):
    return tomli.loads(block(page(name), "toml", number))


def merged(old, new):
    are_tables = isinstance(old, dict) and isinstance(new, dict)
    return old | {key: merged(old.get(key), new[key]) for key in new} if are_tables else new


class Demo:
    """The project in /home/jo/demo, and a shell there. Its methods set the scene for a page."""

    def __init__(self, shell):
        self.shell, self.run = shell, shell.run
        self.folder = write_tree(shell.home / "demo", {"LICENSE": "Use it freely.\n"})
        self.recipe, self.dist = self.folder / "strongroom.toml", self.folder / "dist"
        self.key = shell.home / ".keys/demo.key"
        self.run("cd demo")

    def start(self, keys=()):
        """Make a small native program, its recipe and a key."""
        write_tree(self.folder, {"demo.c": C_SOURCE, "strongroom.toml": tomli_w.dumps(RECIPE)})
        strongroom.keygen(out=self.key)
        self.build("1.2.0")
        self.add(dict(keys))

    def build(self, version):
        self.run("mkdir -p build/linux/bin")
        self.run(f"gcc '-DVERSION=\"{version}\"' -o build/linux/bin/demo demo.c")
        self.add({"version": version})

    def add(self, keys):
        self.recipe.write_text(tomli_w.dumps(merged(tomli.loads(self.recipe.read_text()), keys)))

    def release(self, out=None):
        with pytest.MonkeyPatch.context() as patch:
            skip_rehearsals(patch)
            return strongroom.build_release(self.recipe, out=out or self.dist, sign=self.key)

    def publish(self):
        strongroom.publish(self.dist, to=REPOSITORY)

    def pack(self, *platforms):
        out = self.folder / "packed"
        return strongroom.pack(self.recipe, out=out, platforms=platforms)["cores"]


@pytest.fixture
def demo(tmp_path, github, authority, tool, monkeypatch):
    """All HTTPS goes to the simulator of GitHub, and Debian's Cargo is on PATH."""
    for name in ("gcc", "cargo", "minisign"):
        tool(name)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(authority.certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with Shell(tmp_path / "jo") as shell:
        yield Demo(shell)


def test_publishing(demo):
    write_tree(demo.folder, CARGO_PROJECT)

    def ship_a_folder_with_secrets():
        demo.run("cd ..; rm -r dist; install -D target/release/demo build/linux/bin/demo")
        write_tree(demo.folder / "build/linux", {".env": "TOKEN=1\n"})
        demo.recipe.write_text(tomli_w.dumps(RECIPE))

    scenes = {
        "Install offline from a bundle": "cd dist",
        "Keep secrets out of a release": ship_a_folder_with_secrets,
    }
    demo.shell.follow(page("publishing"), scenes)
    assert demo.run("demo") == "demo 1.2.0\n"
    key = "\n".join(f"-----{edge} PRIVATE KEY-----\n{'A' * 64}" for edge in ("BEGIN", "END"))
    write_tree(demo.folder / "build/linux", {"tests/key.pem": key})
    demo.add(toml("publishing"))
    (core,) = demo.pack()
    assert "tests/key.pem" in members(core) and ".env" not in members(core)


@pytest.mark.parametrize("program", ["rg", "uv"])
def test_a_first_release_of_a_real_program(demo, program):
    shutil.copy(BIN / program, demo.folder)
    for heading, command, _ in examples(page("publishing"))[:-1]:
        folder = (
            demo.dist
            if heading in ("Install offline from a bundle", "Let users check your signatures")
            else demo.folder
        )
        demo.run(f"cd {folder}; {command.replace('demo-1.2.0', f'{program}-0.1.0')}")
    assert demo.run(f"~/.local/bin/{program} --version") == demo.run(f"../{program} --version")


def test_a_first_recipe_and_its_sbom(demo):
    write_tree(demo.folder, CARGO_PROJECT)
    demo.shell.follow(page("init"))
    demo.shell.follow(page("sbom"))
    own = {"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1}
    own["components"] = [{"type": "library", "name": "our-runtime", "version": "2"}]
    write_tree(demo.folder, {"demo.cdx.json": json.dumps(own), "legal/RUNTIME-LICENSE": "Terms."})
    demo.add(toml("sbom"))
    files = members(*demo.pack())
    assert b"Terms." in files.values() and b"our-runtime" in files["sbom/demo.cdx.json"]


def test_the_install_script(demo):
    demo.start(toml("install-script") | toml("install-script", 1))
    demo.release()
    demo.publish()
    at_a_terminal = "script -qec 'demo --version' /dev/null | tr -d '\\r'"
    demo.shell.stand_ins["demo --version"] = at_a_terminal

    def release_the_next_and_let_a_launch_find_it():
        demo.build("1.3.0")
        demo.release()
        demo.publish()
        assert demo.run(at_a_terminal) == "demo 1.2.0\n"
        notice = demo.shell.home / ".local/share/strongroom/apps/demo/notice.json"
        wait_until(lambda: '"version"' in notice.read_text())

    scenes = {"Tell users of updates": release_the_next_and_let_a_launch_find_it}
    demo.shell.follow(page("install-script"), scenes)


def test_uploading(demo, serve, tool):
    rclone = tool(str(ROOT / "build/tools/rclone/bin/rclone"))
    site = serve(demo.shell.home / "bucket")
    demo.shell.stand_ins |= {
        "rclone": rclone,
        "remote:bucket/demo": site.folder,
        "https://example.com/demo/": f"{site.url}/",
    }
    demo.start()
    demo.release()
    demo.run(f"git init -q; git remote add origin {REPOSITORY}")

    def move_to_a_static_host_and_add_a_mac():
        shutil.rmtree(demo.dist)
        write_tree(demo.folder, {"build/mac/demo": "#!/bin/sh\necho demo 1.2.0\n"})
        demo.add({"url": f"{site.url}/{{archive}}", "updates": f"{site.url}/"})
        demo.add({"platforms": {"macos-aarch64": {"from": "build/mac"}}})

    demo.shell.follow(
        page("uploading"), {"Release from several machines": move_to_a_static_host_and_add_a_mac}
    )
    assert tree(site.folder).keys() == tree(demo.dist).keys()

    # The first upload stops at other bytes under a published name.
    (demo.dist / f"demo-1.2.0-{LINUX}.zip").write_text("other bytes")
    steps = demo.shell.real(examples(page("uploading"))[-1].command)
    assert "immutable" in demo.run(f"(set -e\n{steps})", fails=True)
    assert strongroom.verify(site.url)["verified"]


def test_versions_channels_and_keys(demo):
    demo.start()
    demo.release()
    demo.run(f"strongroom install dist --key {demo.key.with_suffix('.pub')}")

    def start_a_ci_job():
        demo.publish()
        shutil.rmtree(demo.dist)
        demo.build("1.4.0")

    def release_with_an_expiry():
        demo.add(toml("history"))
        demo.build("1.5.0")
        demo.key = demo.key.with_name("third.key")
        demo.release()

    scenes = {
        "Release the next version": lambda: demo.build("1.3.0"),
        "Release from CI or another machine": start_a_ci_job,
        "Let the metadata expire": release_with_an_expiry,
    }
    demo.shell.follow(page("history"), scenes)
    demo.run("strongroom install dist")
    assert demo.run("demo") == "demo 1.5.0\n"


def test_release_notes_and_patches(demo):
    demo.start(toml("patches"))
    (demo.folder / "build/linux/bulk").write_bytes(random.Random(0).randbytes(200_000))
    demo.release()
    demo.publish()
    demo.run(f"strongroom install {RECIPE['updates']} --key {demo.key.with_suffix('.pub')}")
    demo.build("1.3.0")
    write_tree(demo.folder, {"CHANGELOG.md": block(page("building"), "markdown")})
    demo.add(toml("building", -1))

    def publish_and_read_the_notes():
        demo.publish()
        _, command, shown = examples(page("building"))[-1]
        assert_output(command, shown, demo.run(command))

    demo.shell.follow(page("patches"), {"What an update does": publish_and_read_the_notes})


def test_packages(demo, tool):
    tool("rpmbuild")
    demo.start(toml("packages"))
    demo.run(f"mkdir build/windows; cp {Path(distlib.__file__).with_name('t64.exe')} build/windows")
    demo.add({"platforms": {"windows-x86_64": {"from": "build/windows"}}})
    demo.run(f"git config --global url.{demo.shell.home}/.insteadOf https://github.com/acme/")
    demo.run("git init -q --bare ~/homebrew-tap; git init -q --bare ~/scoop-bucket")
    demo.shell.follow(page("packages"))
    assert "class Demo" in demo.run("git -C ~/homebrew-tap show HEAD:Formula/demo.rb")
    assert '"1.2.0"' in demo.run("git -C ~/scoop-bucket show HEAD:bucket/demo.json")
    demo.add(toml("packages", 1) | {"version": "1.3.0"})
    names = " ".join(demo.release()["packages"])
    assert all(name in names for name in ("acme-demo-1.3.0", "demo_bin-1.3.0", "Acme.Demo"))


def test_components(demo, serve, monkeypatch):
    about = {"METADATA": "Name: speller\nVersion: 1.0\n", "RECORD": ""}
    about["WHEEL"] = "Wheel-Version: 1.0\nTag: py3-none-any\n"
    wheel = make_zip(
        [("speller.py", ""), *((f"speller-1.0.dist-info/{k}", text) for k, text in about.items())]
    )
    keys = toml("components")
    (file,), (pin,) = keys["components"]["words"].values()
    site = serve(write_tree(demo.shell.home / "site", {"en.txt": "word\n"}))
    (site.folder / pin["file"]).write_bytes(wheel)
    file.update(url=f"{site.url}/en.txt", size=5, sha256=sha256(b"word\n"))
    pin.update(size=len(wheel), sha256=sha256(wheel))
    demo.start(keys)
    program = '#!/bin/sh\necho "$STRONGROOM_OPTION_SPELLER"\nls $STRONGROOM_COMPONENT_WORDS\n'
    write_tree(demo.folder, {"build/linux/bin/demo": program})
    demo.run(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={site.folder}")
    demo.shell.follow(page("components"))
    assert {"english", "en.txt", "speller.py"} <= set(demo.run("demo").split())


def test_real_programs(demo, serve):
    demo.start()
    names = ["share/man/man1/demo.1", "complete/demo.bash", "complete/_demo", "complete/demo.fish"]
    write_tree(demo.folder / "build/linux", dict.fromkeys(names, "text\n"))
    demo.run("cp build/linux/bin/demo build/linux/bin/demo-admin")
    demo.recipe.write_text(block(page("programs"), "toml"))
    for number in (1, 2, 5):  # its data, its server and its links
        demo.add(toml("programs", number))
    site = serve(demo.shell.home)
    demo.shell.stand_ins["https://example.com"] = site.url
    demo.run("tar -czf ~/demo-1.2.0.tar.gz -C build --transform s/^linux/demo-1.2.0/ linux")
    purge = "strongroom uninstall demo --purge-data --purge-runtime --confirm DELETE-DEMO"
    demo.shell.follow(
        page("programs"), {"Someone else's release": f"echo >~/.demorc; {purge}; ! ls ~/.demorc"}
    )
    repacked = toml("programs", -1)["platforms"][LINUX]
    digest = sha256((site.folder / "demo-1.2.0.tar.gz").read_bytes())
    demo.add({"platforms": {LINUX: {"from": demo.shell.real(repacked["from"]), "sha256": digest}}})
    assert "complete/_demo" in members(*demo.pack())


def test_plugins(real_host, tmp_path):
    hosts = [real_host("codex"), real_host("claude")]
    home = tmp_path / "jo"
    stand_ins = {"https://github.com/acme/tally-marketplace": home / "tally/dist/marketplace"}
    with Shell(home, stand_ins) as shell:
        recipe = shutil.copytree(ROOT / "examples/tally", home / "tally") / "strongroom.toml"
        start = recipe.read_text().partition("[plugin]")[0]
        recipe.write_text(start + block(page("plugins"), "toml"))
        shell.run("cd tally")
        shell.follow(page("plugins"))
    assert [host.plugins() for host in hosts] == [{"tally@tally": True}] * 2
