import os
import shlex
import shutil

import pytest
from hypothesis import HealthCheck, settings

import strongroom
from strongroom.system import limits
from support import toolkits
from support.agents.daybook import RECIPE
from support.agents.hosts import host_class, loopback_only
from support.agents.model import Model
from support.backups import write
from support.machine import BIN, WINDOWS, User, missing, needs_sh
from support.publisher import Publisher
from support.servers.forges import Gitea, GitHub
from support.servers.simulator import Authority, Simulator
from support.servers.upstream import Hub, Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

collect_ignore = [] if WINDOWS else ["windows"]
_AMBIENT = (
    "STRONGROOM_",
    "XDG_",
    "CARGO_",
    "CODEX_",
    "CLAUDE_",
    "FORGEJO_",
    "GH_",
    "GITEA_",
    "GITHUB_",
    "NETRC",
    "RESTIC_",
    "AWS_",
    "SUDO_",
    "ZDOTDIR",
)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow suites too")
    parser.addoption("--every-step", action="store_true", help="sweep the longest commands whole")
    parser.addoption("--half", type=int, choices=(0, 1), help="run every other test")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    if config.getoption("--half") is not None:
        items[:] = items[config.getoption("--half") :: 2]


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, request):
    """Every test has a home of its own, with a space and a quote in its path."""
    is_for_pip = request.node.get_closest_marker("slow")  # which may need the machine's proxy
    for name in list(os.environ):
        if name.startswith(_AMBIENT) or (name.lower().endswith("_proxy") and not is_for_pip):
            monkeypatch.delenv(name)
    user = User(tmp_path / "jo's home")
    monkeypatch.setenv("HOME", str(user.folder))
    if WINDOWS:
        from support.windows import strict_windows

        monkeypatch.setenv("USERPROFILE", str(user.folder))
        monkeypatch.setenv("LOCALAPPDATA", str(user.home.parent))
        monkeypatch.setenv("APPDATA", str(user.folder / ".config"))
        strict_windows.apply(monkeypatch)
    monkeypatch.setattr(limits, "FIRST_RETRY_SECONDS", 0.001)
    yield user
    user.end_processes()


@pytest.fixture
def publisher(tmp_path):
    return Publisher(tmp_path / "publisher")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def serve(authority, monkeypatch):
    """Start release simulators on loopback. Those with TLS are signed by a trusted authority."""
    started = []

    def start(folder=None, tls=False):
        if tls:
            monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
        started.append(Simulator(folder, authority if tls else None))
        return started[-1]

    yield start
    for simulator in started:
        simulator.stop()


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory, authority):
    yield (gitea := Gitea(tmp_path_factory.mktemp("gitea"), authority))
    gitea.stop()


@pytest.fixture
def gitea(gitea_server, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
    monkeypatch.setenv("CURL_CA_BUNDLE", str(authority.certificate))
    monkeypatch.setenv("GITEA_TOKEN", gitea_server.token)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return gitea_server


@pytest.fixture
def any_host(serve, monkeypatch):
    """A server that answers under every name, behind a proxy on loopback."""
    site, proxy = serve(tls=True), serve()
    proxy.tunnel_to = site
    for name in ("https_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    return site


@pytest.fixture
def hub(any_host):
    """A GitHub with other people's releases."""
    return Hub(any_host)


@pytest.fixture
def github(any_host, monkeypatch):
    """A GitHub to publish to, as acme/demo."""
    github = GitHub("ghp_verysecret")
    github.site = any_host
    any_host.on("", github)
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    return github


@pytest.fixture
def project(user):
    return Project(user.folder / "a project")


@pytest.fixture
def real_host(user, monkeypatch, request, tool):
    """Set real hosts up. The test's module names the plugin that the model calls, as `PLUGIN`."""
    folders = dict.fromkeys([os.path.dirname(tool("node")), str(BIN), "/usr/bin", "/bin"])
    with loopback_only():
        for name in os.environ.keys() - {"HOME", "CI", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PATH", os.pathsep.join(folders))
        model = Model(request.module.PLUGIN)
        yield lambda build, user=user: host_class(build)(build, user, model, monkeypatch)
        model.stop()


@pytest.fixture(scope="session")
def tool():
    """A system program's path. Its absence skips the test, except in CI."""

    def find(name):
        return shutil.which(name) or missing(name)

    return find


@pytest.fixture(scope="session")
def packed_daybook(tmp_path_factory):
    out = tmp_path_factory.mktemp("daybook")
    strongroom.pack(RECIPE, out=out)
    return out


@pytest.fixture(params=toolkits.KINDS)
def either_toolkit(request, user, tmp_path, monkeypatch):
    """Run a test with each kind of Strongroom, as the user's command and the only one on PATH."""
    needs_sh()
    folder = toolkits.folder_with_command(request.param, tmp_path / "toolkit")
    user.strongroom = folder / "strongroom"
    monkeypatch.setenv("PATH", f"{user.command.parent}:{folder}:/usr/bin:/bin")


@pytest.fixture
def restic(monkeypatch, tool):
    """restic is on PATH, and its password is set."""
    monkeypatch.setenv("RESTIC_PASSWORD", "correct horse")
    return tool("restic")


@pytest.fixture
def crontab(tmp_path, monkeypatch):
    """A `crontab` that keeps its table in a file, where there is no systemd."""
    folder = tmp_path / "own"
    table = shlex.quote(str(folder / "table"))
    write(
        folder / "crontab",
        f'#!/bin/sh\nif [ "$1" = -l ]; then cat {table}; else cat >{table}; fi\n',
    )
    write(folder / "systemctl", "#!/bin/sh\nexit 1\n")
    for program in folder.iterdir():
        program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{folder}:{BIN}:{os.environ['PATH']}")
    return folder / "table"
