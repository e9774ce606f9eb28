"""Folders of tiny models with random weights, made without torch or a download."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|start|>", "<|end|>"]
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def write_tiny_llama(folder, *, seed=0, template=TEMPLATE, **settings):
    """One token for each byte. It writes nonsense that depends on every token of the prompt."""
    folder.mkdir(exist_ok=True)
    symbols = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"))
    named = {"eos_token": "<|end|>", "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(named))
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": len(symbols),
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
        "eos_token_id": 1,
        "tie_word_embeddings": False,
        **settings,
    }
    (folder / "config.json").write_text(json.dumps(config))

    shapes = {"model.embed_tokens.weight": (len(symbols), 64), "model.norm.weight": (64,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (len(symbols), 64)
    for layer in ("model.layers.0", "model.layers.1"):
        for part, size in {"q": 64, "k": 32, "v": 32, "o": 64}.items():
            shapes[f"{layer}.self_attn.{part}_proj.weight"] = (size, 64)
            if config["model_type"] == "qwen2" and part != "o":
                shapes[f"{layer}.self_attn.{part}_proj.bias"] = (size,)
        for part, shape in {"gate": (96, 64), "up": (96, 64), "down": (64, 96)}.items():
            shapes[f"{layer}.mlp.{part}_proj.weight"] = shape
        for part in ("input", "post_attention"):
            shapes[f"{layer}.{part}_layernorm.weight"] = (64,)
    rng = np.random.default_rng(seed)
    weights = {
        name: rng.normal("norm" in name, 0.25, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder
