"""install.ps1 in PowerShell 7 for Windows, and a bundled Windows Python, under Wine."""

import os
import re

import pytest

import strongroom
from support.machine import missing, tree
from support.publisher import Publisher
from support.servers.simulator import Simulator, dropping_after, serving
from support.windows.wine import WINE, WindowsUser, windows_path

pytestmark = pytest.mark.slow
DRIVE = WINE.parents[1] / "prefix/drive_c"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not WINE.exists():
        missing("Wine, from scripts/setup-wine,")
    publisher = Publisher(tmp_path_factory.mktemp("windows") / "publisher")
    server = Simulator(publisher.folder / "dist")
    pair = strongroom.keygen(out=publisher.folder / "key")
    target = {"from": str(DRIVE / "venv/Scripts/rg.exe"), "python": str(DRIVE / "Python")}
    recipe = publisher.recipe(
        name="rg",
        url=f"{server.url}/{{archive}}?$(ni owned)'\u2019;ni owned;'",
        updates=f"{server.url}/",
        platforms={"windows-x86_64": target},
        profile={"args": ["--version"]},
    )
    server.released = strongroom.build_release(
        recipe, out=server.folder, sign=pair["secret_key"], bundle_python=True
    )
    server.line = re.search('"(.*)"', *server.released["lines"].values())[1]
    yield server
    server.stop()


@pytest.fixture
def windows(site, tmp_path, monkeypatch):
    """A user with no Python on PATH."""
    monkeypatch.setattr(site, "_scripts", {})
    site.requests.clear()
    user = WindowsUser(tmp_path / "Zoë O'Neil")
    user.variables["PATH"] = user.variables["PATH"].replace("C:\\Python;", "")
    yield user
    user.log_off()


def leftovers(windows):
    return [name for name in tree(windows.folder) if re.search("strongroom|\\.local|owned", name)]


def test_the_line_with_no_python_from_install_to_purge(site, windows):
    assert os.path.getsize(*site.released["cores"][0]["pythons"]) <= 10_000_000
    assert site.released["key"] in windows.powershell(site.line)
    assert "ripgrep" in windows.run("cmd /c rg --version")
    assert (
        not list(windows.local.glob("Temp/strongroom*")) and not (windows.folder / "owned").exists()
    )
    with_options = f"& ([scriptblock]::Create((irm {site.url}/install.ps1))) --json"
    assert '"action": "none"' in windows.powershell(with_options)
    assert len(site.asked("-python.zip")) == 1
    command = windows.folder / ".local/bin/strongroom.exe"
    assert windows.json(command, "update", "rg")["action"] == "none"
    windows.run(command, "backup", "rg", "--destination", "saved.zip")
    purge = ["--purge-data", "--purge-runtime", "--confirm", "DELETE-RG"]
    (warning,) = windows.json(command, "uninstall", "rg", *purge)["warnings"]
    assert windows_path(next(windows.home.glob("pythons/*"))) in warning


def test_a_python_that_is_there_is_used(site, windows):
    assert "Installed rg" in windows.powershell(site.line, PATH="C:\\OldPython;C:\\Python")
    assert not site.asked("-python.zip")


def test_what_goes_wrong_gets_one_message_and_leaves_nothing(site, windows):
    script = (site.folder / "install.ps1").read_text().rstrip()
    (windows.folder / "script.txt").write_text(script)
    cuts = ",".join(
        str(at) for at in [*range(0, len(script), 97), *range(len(script) - 12, len(script))]
    )
    attempt = "try { iex $script.Substring(0, $_) } catch {}"
    each_cut = f"$script = gc -Raw script.txt; {cuts} | % {{ {attempt} }}; 'over'"
    assert (windows.powershell(each_cut).strip(), site.requests) == ("over", [])
    on_x86 = f"$env:PROCESSOR_ARCHITECTURE = 'x86'; {site.line}"
    assert "unsupported_platform" in windows.powershell(on_x86, code=7)
    size = next(site.folder.glob("*.pyz")).stat().st_size
    for reply, code, exit_code in (
        (dropping_after(1000), "download_failed", 4),
        (serving(bytes(size)), "digest_mismatch", 3),
        (serving(bytes(2 * size)), "size_mismatch", 3),
    ):
        site.on(".pyz", reply)
        assert re.findall(r"error \((\w+)", windows.powershell(site.line, code=exit_code)) == [code]
    site.on(".pyz", serving(None))
    site.on("x86_64.zip", serving(b"swapped"))
    assert "size_mismatch" in windows.powershell(site.line, code=3)
    assert leftovers(windows) == []


def test_a_bundle_with_its_own_python(site, windows):
    script = windows.extract(next(site.folder.glob("*-bundle.zip"))) / "install.cmd"
    assert "Installed rg" in windows.script(script)
    script.parent.rename(script.parent.with_name("gone"))
    assert "ripgrep" in windows.run("cmd /c rg --version") and not site.requests
