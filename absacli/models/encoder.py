"""Loading a pretrained encoder and its tokenizer."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from absacli.core.errors import UsageError, first_line
from absacli.models.hub import quiet
from absacli.runtime.folder import TOKENIZER, Framing
from absacli.runtime.windows import MAX_WIDTH, for_plain_text

MAX_WINDOW = 128


@quiet()
def load_encoder(
    folder: Path, device: torch.device, layers: int | None, ours: bool = False
) -> tuple[Any, Tokenizer, Any]:
    """The encoder, its tokenizer, and the pooling layer that was taken out of it, if it had one.

    It has only its lowest `layers`, if that is given.
    `ours` is for the encoder in a model folder, which has only safetensors and a finished tokenizer.
    """
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise ValueError(f"{config.model_type} is an encoder-decoder")
        if layers:
            _cut(config, layers)
        encoder = transformers.AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            use_safetensors=ours or None,
            # On short sentences a processor's fused attention has a backward pass several times slower.
            attn_implementation="eager" if device.type == "cpu" else None,
        )
        tokenizer = for_plain_text(_tokenizer(folder, ours))
    except UsageError:
        raise
    except Exception as error:  # each architecture and file format fails in its own way
        raise UsageError(
            f"can't load an encoder ({first_line(error)})",
            "Give one that transformers' AutoModel reads.",
            str(folder),
        ) from None
    if (pooler := getattr(encoder, "pooler", None)) is not None:
        encoder.pooler = None
    return encoder, tokenizer, getattr(pooler, "dense", pooler)


def framing_of(encoder: Any, tokenizer: Tokenizer, with_term: bool) -> Framing:
    sample = tokenizer.encode("a", "a" if with_term else None)
    text = [at for at, sequence in enumerate(sample.sequence_ids) if sequence is not None]
    before, after = sample.ids[: text[0]], sample.ids[text[-1] + 1 :]
    between = [sample.ids[at] for at in range(text[0], text[-1]) if at not in text]
    positions = getattr(encoder.config, "max_position_embeddings", 512) - 2  # RoBERTa reserves two
    room = positions - len(before + between + after) - with_term * MAX_WIDTH
    return Framing(before, after, min(MAX_WINDOW, room), between)


def _cut(config: Any, layers: int) -> None:
    if layers > config.num_hidden_layers:
        raise UsageError(f"the encoder has only {config.num_hidden_layers} layers", "Lower --layers.")
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def _tokenizer(folder: Path, ours: bool) -> Tokenizer:
    if ours:
        return Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer: Tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, trust_remote_code=False
    ).backend_tokenizer
    return tokenizer
