"""Writes three small models as GGUF files, for `make llama-check`. Usage: gguf_models.py FOLDER

conda-forge's llama.cpp has no converter, and the upstream one needs torch.
"""

import json
import re
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

Arch, Token = gguf.MODEL_ARCH, gguf.TokenType


def settings(model, name):
    return json.loads(Path(hf_hub_download(model, name)).read_bytes())


def weights(model):
    for name, tensor in deserialize(Path(hf_hub_download(model, "model.safetensors")).read_bytes()):
        if tensor["dtype"] == "BF16":
            wide = np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16
            yield name, wide.view("<f4").reshape(tensor["shape"])
        elif tensor["dtype"] == "F32":
            yield name, np.frombuffer(tensor["data"], "<f4").reshape(tensor["shape"])


def describe(writer, model):
    """Adds what both architectures have. Returns the settings and the tokenizer's."""
    config, tokenizer = settings(model, "config.json"), settings(model, "tokenizer.json")
    writer.add_name(model)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_token_types([Token.CONTROL if t in special else Token.NORMAL for t in tokens])
    if tokenizer["model"]["type"] == "WordPiece":
        # llama.cpp marks the start of a word, where WordPiece marks its continuation.
        tokens = [t if t in special else t[2:] if t[:2] == "##" else f"▁{t}" for t in tokens]
    writer.add_token_list(tokens)
    return config, tokenizer["model"]


def chat(path, model):
    writer = gguf.GGUFWriter(path, "llama")
    config, tokenizer = describe(writer, model)
    heads = {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]}
    writer.add_head_count_kv(heads["k"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings(model, "tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(Arch.LLAMA, config["num_hidden_layers"])
    for name, tensor in weights(model):
        if rotated := re.search(r"([qk])_proj", name):
            # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
            halves = tensor.reshape(heads[rotated[1]], 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        target = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
        else:
            writer.add_tensor(target, tensor)
    return writer


def encoder(path, model):
    writer = gguf.GGUFWriter(path, "bert")
    config, tokenizer = describe(writer, model)
    ranks, vocabulary = "Classification" in config["architectures"][0], tokenizer["vocab"]
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.RANK if ranks else gguf.PoolingType.MEAN)
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_bos_token_id(vocabulary["[CLS]"])
    writer.add_eos_token_id(vocabulary["[SEP]"])
    writer.add_sep_token_id(vocabulary["[SEP]"])
    writer.add_unk_token_id(vocabulary["[UNK]"])
    writer.add_pad_token_id(vocabulary["[PAD]"])
    names = gguf.get_tensor_name_map(Arch.BERT, config["num_hidden_layers"])
    head = {"pooler.dense": "cls", "classifier": "cls.output"}
    for name, tensor in weights(model):
        stem, _, part = name.removeprefix("bert.").rpartition(".")
        if ranks or stem not in head:
            writer.add_tensor(f"{head.get(stem) or names.get_name(stem)}.{part}", tensor)
    return writer


MODELS = {
    "chat": (chat, "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "embed": (encoder, "sentence-transformers/all-MiniLM-L6-v2"),
    "rerank": (encoder, "cross-encoder/ms-marco-MiniLM-L6-v2"),
}

if __name__ == "__main__":
    for purpose, (convert, model) in MODELS.items():
        path = Path(sys.argv[1], f"{purpose}.gguf")
        if not path.exists():
            writer = convert(path.with_suffix(".part"), model)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            path.with_suffix(".part").rename(path)
