"""Tiny seeded generators of the real architectures."""

import string

from helpers import toy_records

LABEL_WORDS = "food quality service general ambience restaurant prices great bad ok none it is because"


def make_generator(kind, folder, spread=1.0):
    """`spread` scales the weights, so that an untrained model's choices are not all near ties."""
    import torch
    import transformers

    tokenizer = _byte_tokenizer() if kind in ("llama", "gpt2") else _piece_tokenizer(kind)
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    if kind in ("t5", "mt5", "umt5"):
        sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4, "dropout_rate": 0.0}
        sizes |= {"decoder_start_token_id": 0}
    elif kind.startswith("mbart"):
        each = {"layers": 2, "attention_heads": 4, "ffn_dim": 128}
        sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in each.items()}
        sizes |= {"d_model": 64, "scale_embedding": True, "dropout": 0.0, "init_std": 0.05 * spread}
    else:
        sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "bos_token_id": 0}
        sizes |= {"initializer_range": 0.05 * spread, "max_position_embeddings": 2048}
        sizes |= {"intermediate_size": 96, "num_key_value_heads": 2} if kind == "llama" else {}
    config = transformers.AutoConfig.for_model(
        "mbart" if kind.startswith("mbart") else kind, vocab_size=len(tokenizer), **ids, **sizes
    )
    auto = (
        transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    )
    torch.manual_seed(0)
    network = auto.from_config(config)
    if kind.startswith("mbart"):
        network.final_logits_bias.normal_(std=0.3)
    if kind in ("mt5", "umt5"):  # its logits are not scaled, and real ones have an output matrix of their own
        network.lm_head.weight = torch.nn.Parameter(0.1 * spread * torch.randn_like(network.lm_head.weight))
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _piece_tokenizer(kind):
    import transformers

    words = {word.strip(".!") for record in toy_records() for word in record["text"].split()}
    pieces = [f"▁{word}" for word in sorted(words | set(LABEL_WORDS.split()))]
    pieces += ["▁", "▁[", "▁|", *string.ascii_letters, *'.,![];"|']
    scored = [(piece, -2.0) for piece in pieces]
    if not kind.startswith("mbart"):
        return transformers.T5Tokenizer([(t, 0.0) for t in ("<pad>", "</s>", "<unk>")] + scored, extra_ids=0)
    vocabulary = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")] + scored
    return (transformers.MBart50Tokenizer if kind == "mbart50" else transformers.MBartTokenizer)(vocabulary)


def _byte_tokenizer():
    import tokenizers
    import transformers

    from absacli.core.prompts import DEFINITIONS, TEMPLATE

    bytewise = tokenizers.ByteLevelBPETokenizer()
    texts = [TEMPLATE, *DEFINITIONS.values(), *map(str, toy_records())]
    bytewise.train_from_iterator(
        [text.replace("'", '"') for text in texts], 600, 1, False, ["<|start|>", "<|end|>"]
    )
    template = "{% for m in messages %}<|start|>{{ m.content }}<|end|>{% endfor %}<|start|>"
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise._tokenizer, eos_token="<|end|>", pad_token="<|end|>", chat_template=template
    )
