"""A BERT encoder in NumPy, for the models that are published without an ONNX file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
_TYPES = {"F32": "<f4", "F16": "<f2"}


class Bert:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        if (self._config["model_type"], self._config["hidden_act"]) != ("bert", "gelu"):
            raise ValueError("only a BERT model can be run without a model.onnx")
        self._weights = _mapped(folder / "model.safetensors")

    def states(self, ids: list[int], types: list[int]) -> Array:
        """A row for each token."""
        rows = {"word": ids, "position": slice(len(ids)), "token_type": types}
        tables = (
            self._weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items()
        )
        x = self._normed(sum(table.astype(np.float32) for table in tables), "embeddings")
        for layer in (f"encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])):
            attended = self._dense(
                self._attention(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense"
            )
            x = self._normed(x + attended, f"{layer}.attention.output")
            wide = _gelu(self._dense(x, f"{layer}.intermediate.dense"))
            x = self._normed(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return x

    def score(self, ids: list[int], types: list[int]) -> float:
        pooled = np.tanh(self._dense(self.states(ids, types)[0], "pooler.dense"))
        return float(self._dense(pooled, "classifier")[0])

    def _attention(self, x: Array, name: str) -> Array:
        heads = self._config["num_attention_heads"]
        query, key, value = (
            self._dense(x, f"{name}.{part}").reshape(len(x), heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    def _dense(self, x: Array, name: str) -> Array:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, x: Array, name: str) -> Array:
        spread = np.sqrt(x.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return (x - x.mean(-1, keepdims=True)) / spread * scale + shift


def _gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))  # NumPy has no erf


def _mapped(path: Path) -> dict[str, Array]:
    """Mapped, not read: a large vocabulary then costs only the rows that are used."""
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name.removeprefix("bert."): np.require(
            content[start:][slice(*each["data_offsets"])]
            .view(_TYPES[each["dtype"]])
            .reshape(each["shape"]),
            requirements=() if "word_embeddings" in name else "A",  # BLAS needs aligned rows
        )
        for name, each in json.loads(content[8:start].tobytes()).items()
        if each.get("dtype") in _TYPES
    }
