"""The ONNX graph of a BERT sequence classifier."""

from __future__ import annotations

from pathlib import Path

from unrot.encoders.hub import fetch, read_json

GRAPH_VERSION = "bert1"  # names the cached graph: change it whenever the graph changes


def write_graph(repo: str, folder: Path) -> None:
    from unrot.encoders.graph import INT32, INT64, Graph

    config = read_json(fetch(repo, "config.json"))
    graph = Graph(repo, folder)
    ids, types, mask = (
        graph.input(name, INT64, ["batch", "tokens"])
        for name in ("input_ids", "token_type_ids", "attention_mask")
    )
    lengths = graph.op("ReduceSum", mask, graph.integers([1]), keepdims=0)
    lengths = graph.op("Cast", lengths, to=INT32)

    def add_and_norm(first: str, second: str, block: str) -> str:
        terms = [graph.weight(f"{block}.LayerNorm.{part}") for part in ("weight", "bias")]
        total = graph.op("Add", first, second)
        return graph.op("LayerNormalization", total, *terms, epsilon=config["layer_norm_eps"])

    def table(kind: str) -> str:
        return graph.weight(f"bert.embeddings.{kind}_embeddings.weight")

    width = graph.op("Shape", ids, start=1)
    state = graph.op("Gather", table("word"), ids)
    state = graph.op("Add", state, graph.op("Gather", table("token_type"), types))
    positions = graph.op("Slice", table("position"), graph.integers([0]), width)
    state = add_and_norm(state, positions, "bert.embeddings")
    layers = config["num_hidden_layers"]
    for index in graph.layers(layers):
        layer = f"bert.encoder.layer.{index}"
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        attended = graph.op(
            "com.microsoft.MultiHeadAttention",
            *[graph.linear(state, part) for part in parts],
            "",  # the biases are already added
            lengths,
            num_heads=config["num_attention_heads"],
        )
        if index == layers - 1:  # the classifier reads only the first position
            first = graph.integers(0)
            state, attended = (graph.op("Gather", v, first, axis=1) for v in (state, attended))
        attended = graph.linear(attended, f"{layer}.attention.output.dense")
        state = add_and_norm(attended, state, f"{layer}.attention.output")
        inner = graph.op("Gelu", graph.linear(state, f"{layer}.intermediate.dense"))
        state = add_and_norm(graph.linear(inner, f"{layer}.output.dense"), state, f"{layer}.output")
    pooled = graph.op("Tanh", graph.linear(state, "bert.pooler.dense"))
    graph.save(graph.linear(pooled, "classifier"))
