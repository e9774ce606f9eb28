"""The ONNX graph of a Llama-shaped model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unrot.core.errors import InputError
from unrot.encoders.hub import fetch, read_json

GRAPH_VERSION = "llama1"  # names the cached graph: change it whenever the graph changes


@dataclass(frozen=True, slots=True)
class Shape:
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    window: int
    epsilon: float
    rope: dict[str, Any]


def read_shape(repo: str) -> Shape:
    """Refuses whatever the graph does not cover, since it would run and give wrong tokens."""
    path = fetch(repo, "config.json")
    config = read_json(path)
    rope = {"rope_theta": config.get("rope_theta", 10_000)}
    rope |= config.get("rope_parameters") or config.get("rope_scaling") or {}
    rope.setdefault("rope_type", rope.get("type", "default"))
    slides = config.get("sliding_window") and config.get("use_sliding_window", True)
    kinds = config.get("architectures") or ["ForCausalLM"]
    uncovered = {
        f"the {config.get('model_type')} architecture": config.get("model_type")
        not in ("llama", "mistral", "qwen2"),
        f"a {kinds[0]}": not kinds[0].endswith("ForCausalLM"),
        f"{rope['rope_type']} rope scaling": rope["rope_type"] not in ("default", "llama3"),
        f"the {config.get('hidden_act')} activation": config.get("hidden_act", "silu") != "silu",
        "sliding-window attention": slides,
        "quantized weights": config.get("quantization_config"),
    }
    for feature, present in uncovered.items():
        if present:
            raise InputError(f"local: cannot run {feature}. Use hf:{repo} instead.")
    try:
        heads = config["num_attention_heads"]
        return Shape(
            layers=config["num_hidden_layers"],
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head_size=config.get("head_dim") or config["hidden_size"] // heads,
            window=config["max_position_embeddings"],
            epsilon=config.get("rms_norm_eps", 1e-6),
            rope=rope,
        )
    except KeyError as key:
        raise InputError(f"{path} has no {key}. Use hf:{repo} instead.") from None


def write_graph(repo: str, shape: Shape, folder: Path) -> None:
    """The graph reads tokens into a KV cache, and gives logits for the positions in `wanted`."""
    from unrot.encoders.graph import FLOAT, INT32, INT64, Graph

    graph = Graph(repo, folder)
    tokens = graph.input("tokens", INT64, [1, "new"])
    wanted = graph.input("wanted", INT64, ["wanted"])
    lengths = graph.input("last_position", INT32, [1]), graph.input("total", INT32, [])
    rotation = [graph.floats(table) for table in _rotary_tables(shape)]
    cache_shape: list[int | str] = [1, shape.kv_heads, "capacity", shape.head_size]
    caches: dict[str, list[int | str]] = {}

    def norm(value: str, name: str) -> str:
        scale = graph.weight(f"{name}.weight")
        return graph.op("SimplifiedLayerNormalization", value, scale, epsilon=shape.epsilon)

    embeddings = graph.weight("model.embed_tokens.weight")
    state = graph.op("Gather", embeddings, tokens)
    for index in graph.layers(shape.layers):
        layer = f"model.layers.{index}"
        names = [f"key{index}", f"value{index}"]
        present = [f"present_{name}" for name in names]
        caches |= dict.fromkeys(present, cache_shape)
        projections = [f"{layer}.self_attn.{part}_proj" for part in "qkv"]
        attended = graph.op(
            "com.microsoft.GroupQueryAttention",
            graph.linear(norm(state, f"{layer}.input_layernorm"), *projections),
            "",  # the keys and values are packed with the queries
            "",
            *[graph.input(f"past_{name}", FLOAT, cache_shape) for name in names],
            *lengths,
            *rotation,
            also=present,
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            do_rotary=1,
        )
        if index == shape.layers - 1:  # from here on, nothing reads the other positions
            state, attended = (graph.op("Gather", v, wanted, axis=1) for v in (state, attended))
        state = graph.op("Add", state, graph.linear(attended, f"{layer}.self_attn.o_proj"))
        normed = norm(state, f"{layer}.post_attention_layernorm")
        gate = graph.linear(normed, f"{layer}.mlp.gate_proj")
        gate = graph.op("com.microsoft.QuickGelu", gate, alpha=1.0)  # which is SiLU
        inner = graph.op("Mul", gate, graph.linear(normed, f"{layer}.mlp.up_proj"))
        state = graph.op("Add", state, graph.linear(inner, f"{layer}.mlp.down_proj"))
    state = graph.op("Squeeze", norm(state, "model.norm"), graph.integers([0]))
    head = graph.weight("lm_head.weight") if graph.has("lm_head.weight") else embeddings
    graph.save(graph.op("Gemm", state, head, transB=1), caches)


def _rotary_tables(shape: Shape) -> tuple[Any, Any]:
    import numpy as np

    rope = shape.rope
    speeds = 1 / rope["rope_theta"] ** (np.arange(0, shape.head_size, 2) / shape.head_size)
    if rope["rope_type"] == "llama3":
        turns = rope["original_max_position_embeddings"] * speeds / (2 * np.pi)
        bounds = rope["low_freq_factor"], rope["high_freq_factor"]
        speeds *= np.interp(turns, bounds, (1 / rope["factor"], 1))
    # In single precision, as in training.
    angles = np.outer(np.arange(shape.window, dtype=np.float32), speeds.astype(np.float32))
    return np.cos(angles), np.sin(angles)
