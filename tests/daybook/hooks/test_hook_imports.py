"""What a hook's process imports: little, and nothing private that it cannot do without."""

import sys

from support.agents.daybook import RECIPE, event
from support.machine import posix, run

CORE = RECIPE.with_name("core")
WITHOUT_PRIVATE_MODULES = """
import builtins, runpy, sys

def import_(name, module_globals=None, *arguments, real=builtins.__import__, **options):
    importer = (module_globals or {}).get("__name__", "")
    if name.startswith("_") and importer.startswith("daybook"):
        raise ModuleNotFoundError(name)
    return real(name, module_globals, *arguments, **options)

builtins.__import__ = import_
sys.argv = ["main.py", "hook"]
runpy.run_path("main.py")
"""


@posix("its pipe needs ctypes, which imports more")
def test_a_hook_imports_nothing_slow():
    script = "import sys, daybook.clients.hook, daybook.clients.git_hook; print(*sys.modules)"
    imported = set(run(sys.executable, "-S", "-B", "-c", script, cwd=CORE).stdout.split())
    assert "daybook.clients.connection" in imported
    assert imported & {"hashlib", "json", "re", "socket", "subprocess", "typing"} == set()


@posix("its pipe needs _winapi, as Python's own subprocess does")
def test_a_hook_works_on_a_python_without_the_private_modules(daybook, monkeypatch):
    daybook.broker()
    folders = {"DATA": "store/data", "CUSTODY": "store/custody", "TRANSIENT": "transient"}
    for name, folder in folders.items():
        monkeypatch.setenv(f"STRONGROOM_{name}_DIR", str(daybook.app / folder))
    monkeypatch.setenv("STRONGROOM_STORE_LOCK", str(daybook.folder / "lock"))
    (main,) = daybook.app.glob("runtimes/*/files/*/main.py")
    start = event("SessionStart", daybook.folder)
    done = run(sys.executable, "-B", "-c", WITHOUT_PRIVATE_MODULES, cwd=main.parent, input=start)
    assert "lasting memory" in done.stdout, done
