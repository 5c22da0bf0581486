"""Starting the models' process, and asking it."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from daybook import limits
from daybook.errors import DaybookError
from daybook.system.places import BUILD

_REPAIR = "Run `strongroom doctor daybook`, and install it again."


class Folders(NamedTuple):
    embedding: str | None
    reranker: str | None


def chosen_folders(model_folder: str) -> Folders | None:
    """Return the folders of the models that the user chose, or None if there is no choice."""
    embedding = os.environ.get("STRONGROOM_OPTION_EMBEDDING", "none")
    reranker = os.environ.get("STRONGROOM_OPTION_RERANKER", "none")
    if embedding == reranker == "none":
        if model_folder:
            message = "A model folder needs the libraries that run it."
            hint = "Run `strongroom update daybook --with embedding=custom`."
            raise DaybookError("model_failed", message, hint)
        return None
    _require_component("inference")
    if model_folder:
        embedding_folder = model_folder
    elif embedding in ("none", "custom"):
        embedding_folder = None
    else:
        embedding_folder = _require_component(embedding)
    reranker_folder = None if reranker == "none" else _require_component("reranker")
    return Folders(embedding_folder, reranker_folder)


def _require_component(name: str) -> str:
    """Return a component's folder. The launcher does not name one that has changed."""
    folder = os.environ.get(f"STRONGROOM_COMPONENT_{name.upper()}")
    if not folder:
        raise DaybookError(
            "model_failed", f"The component {name} is missing or has changed.", _REPAIR
        )
    return folder


class ModelProcess:
    def __init__(self) -> None:
        cache = ["-X", f"pycache_prefix={sys.pycache_prefix}"] if sys.pycache_prefix else ["-B"]
        self._process = subprocess.Popen(
            # -S keeps the system's own NumPy from standing in for the pinned one.
            [sys.executable, "-E", "-S", *cache, os.path.join(BUILD, "main.py"), "models"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                **os.environ,
                "TOKENIZERS_PARALLELISM": "false",
                "OPENBLAS_NUM_THREADS": "1",
            },
        )
        self._queue = ThreadPoolExecutor(1)
        self.pid = self._process.pid

    def submit(self, *request: object) -> Future[Any]:
        return self._queue.submit(self._ask, request)

    def _ask(self, request: tuple[object, ...]) -> Any:
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(limits.MODEL_SECONDS, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            reply = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            self._process.kill()
            reply = {"error": f"its process ended with code {self._process.wait()}"}
        finally:
            watchdog.cancel()
        if "error" in reply:
            raise DaybookError("model_failed", f"The model failed: {reply['error']}.", _REPAIR)
        return reply["result"]

    def end(self) -> None:
        self._process.kill()
        self._process.wait()


def self_test(model_folder: str = "") -> list[str]:
    """Load the chosen models, which tries each on a few texts. Return their folders."""
    folders = chosen_folders(model_folder)
    if folders is None:
        return []
    process = ModelProcess()
    try:
        process.submit("load", *folders).result()
    finally:
        process.end()
    return [folder for folder in folders if folder]
