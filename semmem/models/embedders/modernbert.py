"""Builds the ONNX graph of a ModernBERT encoder from its weights, with no PyTorch.

The graph takes one row of token ids, with no padding, and gives the first token's last state.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx  # it also gives NumPy the bfloat16 type that the weights have
from numpy.typing import NDArray
from safetensors.numpy import load_file

# The first with Attention and RotaryEmbedding, and the file format that goes with it.
_OPSET, _IR_VERSION = 23, 11
_CONTRIBUTED = "com.microsoft"
# Weights are unsigned around this: signed ones overflow on x86 processors without VNNI.
_ZERO = np.uint8(128)


def graph_of(config: Path, weights: Path, longest: int) -> bytes:
    """`longest` is the most tokens that it will be given."""
    builder = _Builder(json.loads(config.read_bytes()), load_file(weights), longest)
    serialized: bytes = builder.model().SerializeToString()
    return serialized


class _Builder:
    """Values in the graph are passed around by their names."""

    def __init__(
        self, config: dict[str, Any], weights: dict[str, NDArray[Any]], longest: int
    ) -> None:
        self._config = config
        self._weights = weights
        self._heads = config["num_attention_heads"]
        opsets = [onnx.helper.make_opsetid("", _OPSET), onnx.helper.make_opsetid(_CONTRIBUTED, 1)]
        self._model = onnx.ModelProto(ir_version=_IR_VERSION, opset_import=opsets)
        self._graph = self._model.graph
        length = self._node("Squeeze", self._node("Shape", "ids", start=1))
        positions = self._node("Range", self._constant(0), length, self._constant(1))
        self._positions = self._node("Unsqueeze", positions, self._constant([0]))
        self._is_near = self._window(config["local_attention"] // 2)
        self._global_angles = self._angles(config["global_rope_theta"], longest)
        self._local_angles = self._angles(config["local_rope_theta"], longest)

    def model(self) -> onnx.ModelProto:
        table = self._constant(self._weights.pop("embeddings.tok_embeddings.weight"))
        state = self._node("Cast", self._node("Gather", table, "ids"), to=onnx.TensorProto.FLOAT)
        state = self._norm(state, "embeddings.norm")
        for layer in range(self._config["num_hidden_layers"]):
            state = self._node("Add", state, self._attention(state, layer))
            state = self._node("Add", state, self._mlp(state, layer))
        first = self._norm(self._node("Gather", state, self._constant(0), axis=1), "final_norm")
        value = onnx.helper.make_tensor_value_info
        self._graph.input.append(value("ids", onnx.TensorProto.INT64, [1, "tokens"]))
        self._graph.output.append(value(first, onnx.TensorProto.FLOAT, None))
        return self._model

    def _attention(self, state: str, layer: int) -> str:
        if layer:  # the first layer's input has just been normalized
            state = self._norm(state, f"layers.{layer}.attn_norm")
        is_global = layer % self._config["global_attn_every_n_layers"] == 0
        angles = self._global_angles if is_global else self._local_angles
        mask = [] if is_global else [self._is_near]
        query, key, value = self._split(self._int8_linear(state, f"layers.{layer}.attn.Wqkv"), 3)
        query, key = (
            self._node("RotaryEmbedding", each, *angles, self._positions, num_heads=self._heads)
            for each in (query, key)
        )
        attended = self._node(
            "Attention", query, key, value, *mask, q_num_heads=self._heads, kv_num_heads=self._heads
        )
        return self._int8_linear(attended, f"layers.{layer}.attn.Wo")

    def _mlp(self, state: str, layer: int) -> str:
        state = self._norm(state, f"layers.{layer}.mlp_norm")
        signal, gate = self._split(self._int8_linear(state, f"layers.{layer}.mlp.Wi"), 2)
        silu = self._node("Mul", signal, self._node("Sigmoid", signal))
        # This product has outliers, for which one 8-bit scale would round the rest away.
        output = self._constant(self._weight(f"layers.{layer}.mlp.Wo").T)
        return self._node("MatMul", self._node("Mul", silu, gate), output)

    def _int8_linear(self, state: str, name: str) -> str:
        matrix = self._weight(name).T
        scales = np.abs(matrix).max(axis=0) / 127
        steps = ((matrix / scales).round() + _ZERO).astype(np.uint8)
        operands = map(self._constant, (steps, scales, _ZERO))
        return self._node("DynamicQuantizeMatMul", state, *operands, domain=_CONTRIBUTED)

    def _norm(self, state: str, name: str) -> str:
        scale = self._constant(self._weight(name))
        return self._node("LayerNormalization", state, scale, epsilon=self._config["norm_eps"])

    def _window(self, reach: int) -> str:
        """For each pair of tokens, whether they are within `reach` of each other."""
        offsets = self._node("Sub", self._positions, self._node("Transpose", self._positions))
        return self._node("LessOrEqual", self._node("Abs", offsets), self._constant(reach))

    def _angles(self, theta: float, longest: int) -> list[str]:
        """The cosines and sines by which each position rotates a head's pairs of dimensions."""
        width = self._config["hidden_size"] // self._heads
        angles = np.outer(np.arange(longest), theta ** -(np.arange(0, width, 2) / width))
        return [self._constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights[f"{name}.weight"].astype(np.float32)

    def _constant(self, value: object) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._graph.node)}"
        self._graph.node.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _split(self, value: str, parts: int) -> list[str]:
        names = [f"{value}.{part}" for part in range(parts)]
        split = onnx.helper.make_node("Split", [value], names, axis=-1, num_outputs=parts)
        self._graph.node.append(split)
        return names
