"""An embedding model and a reranker, each from a folder in the Hugging Face layout."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from daybook.meaning.bert import Array, Bert

_TOKENS = 256


def _tokenizer(folder: Path) -> Any:
    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TOKENS)
    return tokenizer


def onnx_runtime() -> Any:
    # Its official builds report to Microsoft unless this is set first; see its Privacy.md.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Embedder:
    """One text at a time, so that a vector does not depend on the texts beside it."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = _tokenizer(folder)
        pooling = folder / "1_Pooling/config.json"
        self._takes_first = pooling.exists() and json.loads(pooling.read_bytes()).get(
            "pooling_mode_cls_token"
        )
        graph = next(filter(Path.exists, (folder / "model.onnx", folder / "onnx/model.onnx")), None)
        if graph:
            options = onnx_runtime().SessionOptions()
            options.intra_op_num_threads = 1  # it works in the background of the user's machine
            self._session = onnx_runtime().InferenceSession(
                graph, options, ["CPUExecutionProvider"]
            )
        self._bert = None if graph else Bert(folder)
        digest = hashlib.sha256(b"%d" % bool(self._takes_first))
        for path in (folder / "tokenizer.json", graph or folder / "model.safetensors"):
            with path.open("rb") as file:
                while piece := file.read(1 << 20):
                    digest.update(piece)
        self.fingerprint = digest.hexdigest()

    def embed(self, text: str) -> Array:
        tokens = self._tokenizer.encode(text)
        states = self._bert.states(tokens.ids, tokens.type_ids) if self._bert else self._run(tokens)
        vector = states if states.ndim == 1 else states[0] if self._takes_first else states.mean(0)
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    def _run(self, tokens: Any) -> Array:
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {
            each.name: np.array([given[each.name]], np.int64) for each in self._session.get_inputs()
        }
        return self._session.run(None, inputs)[0][0]


class Reranker:
    def __init__(self, folder: Path) -> None:
        self._tokenizer, self._bert = _tokenizer(folder), Bert(folder)

    def score(self, question: str, text: str) -> float:
        tokens = self._tokenizer.encode(question, text)
        return self._bert.score(tokens.ids, tokens.type_ids)
