"""The servers of the tools that have short names, laid out as their publishers lay them out."""

import hashlib
import io
import json
import tarfile
from functools import partialmethod
from urllib.parse import unquote

from support.publisher import HERE, make_zip, sha256
from support.servers.simulator import honest
from support.servers.upstream import program

SPELLED = {
    # As Go, Node, Temurin and Python spell it.
    "linux-x86_64": ("linux-amd64", "linux-x64", "x64_linux", "x86_64-unknown-linux-gnu"),
    "linux-aarch64": ("linux-arm64", "linux-arm64", "aarch64_linux", "aarch64-unknown-linux-gnu"),
    "macos-aarch64": ("darwin-arm64", "darwin-arm64", "aarch64_mac", "aarch64-apple-darwin"),
    "windows-x86_64": ("windows-amd64", "win-x64", "x64_windows", "x86_64-pc-windows-msvc"),
}
ADOPTIUM = "api.adoptium.net/v3/info/release_names?release_type=ga&vendor=eclipse&page_size=20"
PYTHONS = "raw.githubusercontent.com/astral-sh/uv/main/crates/uv-python/download-metadata.json"


class Publishers:
    """Each method releases one version. `real` is the archive for this machine, if not a stub."""

    def __init__(self, hub):
        self.files = {}  # By host and path.
        self.lists = {}
        self._hub = hub
        hub.site.on("", self)

    def __call__(self, request):
        address = request.headers["Host"] + unquote(request.path)
        if address in self.lists:
            return honest(request, json.dumps(self.lists[address], indent=2).encode())
        return honest(request, self.files[address]) if address in self.files else self._hub(request)

    def _each(self, name, version, paths, real=None):
        """Yield each platform, its spellings, its archive's usual ending and the archive."""
        for platform in [HERE] if real else SPELLED:
            is_windows = platform.startswith("windows")
            content = program(f"{name} {version}", platform)
            members = [(path + (".exe" if is_windows else ""), content) for path in paths]
            if name == "node":
                script = f"@echo node {version}\r\n".encode() if is_windows else content
                names = ("npm.cmd", "nodevars.bat") if is_windows else ("bin/npm",)
                members = [
                    (f"node/{'node.exe' if is_windows else 'bin/node'}", content),
                    *((f"node/{each}", script) for each in names),
                ]
            ending = "zip" if is_windows else "tar.gz"
            yield platform, SPELLED[platform], ending, real or archive(members, ending)

    def _with_sidecar(self, address, content, ending, line="{digest}  {name}\n"):
        digest = hashlib.new("sha512" if "512" in ending else "sha256", content).hexdigest()
        name = address.rpartition("/")[2]
        self.files[address] = content
        self.files[address + ending] = line.format(digest=digest, name=name).encode()

    def _with_list(self, folder, name, content, list_name):
        self.files[f"{folder}/{name}"] = content
        line = f"{sha256(content)}  {name}\n".encode()
        self.files[f"{folder}/{list_name}"] = self.files.get(f"{folder}/{list_name}", b"") + line

    def node(self, version, real=None, lts=False):
        self.lists.setdefault("nodejs.org/dist/index.json", []).insert(
            0, {"version": f"v{version}", "files": ["linux-x64"], "npm": "99.0.0", "lts": lts}
        )
        for _, spelled, ending, content in self._each("node", version, [], real):
            name = f"node-v{version}-{spelled[1]}.{ending}"
            self._with_list(f"nodejs.org/dist/v{version}", name, content, "SHASUMS256.txt")

    def go(self, version, real=None):
        listed = self.lists.setdefault("go.dev/dl/?mode=json&include=all", [])
        listed[:0] = [{"version": "go9.1rc1", "stable": False}, {"version": f"go{version}"}]
        for _, spelled, ending, content in self._each("go", version, ["go/bin/go"], real):
            address = f"dl.google.com/go/go{version}.{spelled[0]}.{ending}"
            self._with_sidecar(address, content, ".sha256", "{digest}")

    def python(self, version, real=None):
        folder = "github.com/astral-sh/python-build-standalone/releases/download/20260101"
        for platform, spelled, _, content in self._each("python", version, [], real):
            path = "python/python.exe" if "windows" in platform else "python/bin/python"
            content = real or archive([(path, program(f"python {version}", platform))], "tar.gz")
            for variant in ("freethreaded-", ""):
                name = f"cpython-{version}%2B20260101-{spelled[3]}-{variant}install_only.tar.gz"
                row = {"url": f"https://{folder}/{name}", "sha256": sha256(content)}
                self.lists.setdefault(PYTHONS, {})[name] = row
            self.files[unquote(f"{folder}/{name}")] = content

    def java(self, version, real=None):
        major = int(version.partition(".")[0])
        start, _, last = version.rpartition(".")
        for query in ("", f"[{major},{major + 1})", f"[{version},{start}.{int(last) + 1})"):
            listed = self.lists.setdefault(ADOPTIUM + (query and f"&version={query}"), {})
            listed["releases"] = [f"jdk-{version}+7", *listed.get("releases", [])][:20]
        folder = f"github.com/adoptium/temurin{major}-binaries/releases/download/jdk-{version}+7"
        for platform, spelled, ending, content in self._each(
            "java", version, ["jdk/bin/java"], real
        ):
            if platform.startswith("macos"):
                java = program(f"java {version}", platform)
                paths = ("jdk/Contents/Home/bin/java", "jdk/Contents/MacOS/libjli.dylib")
                content = archive([(path, java) for path in paths], ending)
            name = f"OpenJDK{major}U-jdk_{spelled[2]}_hotspot_{version}_7.{ending}"
            self._with_sidecar(f"{folder}/{name}", content, ".sha256.txt")

    def zig(self, version, real=None):
        listed = self.lists.setdefault("ziglang.org/download/index.json", {"master": {}})
        for platform, _, ending, _ in self._each("zig", version, [], real):
            system, processor = platform.split("-")
            ending = ending.replace("gz", "xz")
            exe = ".exe" if system == "windows" else ""
            stub = program(f"zig {version}", platform)
            content = real or archive([(f"zig/zig{exe}", stub)], ending)
            address = f"ziglang.org/download/{version}/zig-{processor}-{system}-{version}.{ending}"
            self.files[address] = content
            row = {"tarball": f"https://{address}", "shasum": sha256(content)}
            listed.setdefault(version, {})[f"{processor}-{system}"] = row

    def _hashicorp(self, product, version, real=None):
        folder = f"releases.hashicorp.com/{product}"
        listed = self.lists.setdefault(f"{folder}/index.json", {"versions": {}})["versions"]
        listed |= {each: {"version": each} for each in (version, "9.0.0-beta1", "9.0.0+ent")}
        for platform, spelled, ending, _ in self._each(product, version, [], real):
            member = f"{product}.exe" if ending == "zip" else product
            stub = program(f"{product} {version}", platform)
            content = real or make_zip([("LICENSE.txt", "Terms"), (member, stub)])
            name = f"{product}_{version}_{spelled[0].replace('-', '_')}.zip"
            self._with_list(f"{folder}/{version}", name, content, f"{product}_{version}_SHA256SUMS")

    consul = partialmethod(_hashicorp, "consul")
    nomad = partialmethod(_hashicorp, "nomad")
    packer = partialmethod(_hashicorp, "packer")
    terraform = partialmethod(_hashicorp, "terraform")
    vault = partialmethod(_hashicorp, "vault")

    def gradle(self, version):
        listed = self.lists.setdefault("services.gradle.org/versions/all", [])
        listed[:0] = [{"version": "9.1-rc-1"}, {"version": version}]
        content = make_zip(_scripts("gradle/bin/gradle", ".bat", f"gradle {version}"))
        address = f"services.gradle.org/distributions/gradle-{version}-bin.zip"
        self._with_sidecar(address, content, ".sha256", "{digest}")

    def kubectl(self, version, real=None):
        for name in ("stable", "stable-1", f"stable-{version.rpartition('.')[0]}"):
            self.files[f"dl.k8s.io/release/{name}.txt"] = f"v{version}".encode()
        for platform, spelled, ending, _ in self._each("kubectl", version, [], real):
            name = "kubectl.exe" if ending == "zip" else "kubectl"
            address = f"dl.k8s.io/release/v{version}/bin/{spelled[0].replace('-', '/')}/{name}"
            content = real or program(f"kubectl {version}", platform)
            self._with_sidecar(address, content, ".sha256", "{digest}")

    def helm(self, version, real=None):
        listed = self.lists.setdefault("api.github.com/repos/helm/helm/releases?per_page=100", [])
        listed[:0] = [{"tag_name": "v9.0.0-rc.1"}, {"tag_name": f"v{version}"}]
        for _, spelled, ending, content in self._each("helm", version, ["top/helm"], real):
            address = f"get.helm.sh/helm-v{version}-{spelled[0]}.{ending}"
            self._with_sidecar(address, content, ".sha256sum")

    def maven(self, version, real=None):
        folder = "archive.apache.org/dist/maven/maven-3/"
        link = f'<a href="{version}/">{version}/</a>\n'.encode()
        self.files[folder] = self.files.get(folder, b'<a href="/dist/maven/">Up</a>') + link
        members = _scripts("maven/bin/mvn", ".cmd", f"maven {version}")
        address = f"{folder}{version}/binaries/apache-maven-{version}-bin.tar.gz"
        self._with_sidecar(address, real or archive(members, "tar.gz"), ".sha512", "{digest}")


def _scripts(path, ending_on_windows, says):
    return [
        (path, f"#!/bin/sh\necho {says}\n".encode()),
        (path + ending_on_windows, f"@echo {says}\r\n".encode()),
    ]


def archive(members, ending):
    if ending == "zip":
        return make_zip(members)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{ending[-2:]}") as writer:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(content), 0o755
            writer.addfile(info, io.BytesIO(content))
    return packed.getvalue()
