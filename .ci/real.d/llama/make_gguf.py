"""Download a SmolLM2 model and write it as a GGUF file for llama.cpp, without torch.

Usage: make_gguf.py MODEL FOLDER OUTPUT
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    controls = {added["content"] for added in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds[token in controls] for token in tokens])
    writer.add_add_bos_token(False)
    # The merges, the special tokens and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def read_tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Read bfloat16 safetensors as float32, of which each value is the upper half."""
    data = path.read_bytes()
    (header_size,) = struct.unpack_from("<Q", data)
    body = memoryview(data)[8 + header_size :]
    for name, entry in json.loads(data[8 : 8 + header_size]).items():
        if name != "__metadata__":
            halves = np.frombuffer(body[slice(*entry["data_offsets"])], dtype="<u2")
            values = np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)
            yield name, values.reshape(entry["shape"])


def interleave(weights: np.ndarray, head_size: int) -> np.ndarray:
    """llama.cpp rotates adjacent rows of a head; Hugging Face pairs its two halves."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    heads = np.arange(0, len(weights), head_size)
    return weights[np.add.outer(heads, within_head).ravel()]


def main() -> None:
    model, folder, output = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    for name in FILES:
        hf_hub_download(model, name, local_dir=folder)
    config = json.loads((folder / "config.json").read_text())
    unfinished = output.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, folder)

    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in read_tensors(folder / "model.safetensors"):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave(weights, head_size)
        kinds = gguf.GGMLQuantizationType
        kind = kinds.Q8_0 if weights.ndim == 2 else kinds.F32
        writer.add_tensor(
            names[name.removesuffix(".weight")] + ".weight",
            gguf.quantize(weights, kind),
            raw_dtype=kind,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(output)


if __name__ == "__main__":
    main()
