"""Loading and saving a generator: from the hub or a model folder, whole or with an adapter."""

import importlib.util
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from absacli.core.errors import AbsaError, UsageError, first_line
from absacli.models.generator import Generator, LocalWriter
from absacli.models.hub import fetch, quiet
from absacli.models.layers import replace_layers, use_onednn
from absacli.models.llm import Llm
from absacli.models.precision import has_bf16, pick_device
from absacli.models.seq2seq import Seq2Seq
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import GENERATOR, WEIGHTS, Card, write_card


@cache
def can_quantize() -> bool:
    """Imports bitsandbytes, if it is installed, without the kernel that it would fetch from the hub."""
    if importlib.util.find_spec("bitsandbytes") is None:
        return False
    modules: dict[str, Any] = sys.modules
    kernels, modules["kernels"] = modules.get("kernels"), None
    try:
        importlib.import_module("bitsandbytes")
    finally:
        del modules["kernels"]
        modules.update({"kernels": kernels} if kernels else {})
    return True


def base_folder(card: Card, folder: Path | None) -> Path:
    """Where the network is, apart from any adapter. An adapter of a hub model only names it."""
    if folder and not (card.adapter_rank and card.revision):
        return folder / GENERATOR
    return fetch(card.backbone, card.revision)


@quiet()
def load_generator(card: Card, folder: Path | None, device: torch.device, dtype: torch.dtype) -> Generator:
    """From a model folder, or without one from the card's backbone."""
    source, is_llm = base_folder(card, folder), card.method == "llm"
    if card.generation.quantized and not can_quantize():
        raise UsageError("4-bit weights need bitsandbytes", "Install it: pip install bitsandbytes.")
    options: dict[str, Any] = {"use_safetensors": True} if folder and source == folder / GENERATOR else {}
    if card.generation.quantized:
        options["device_map"] = {"": device}
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=torch.bfloat16 if has_bf16(device) else torch.float32,
        )
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network = _network(source, is_llm, dtype=dtype, **options).to(device).eval()
        if not folder and network.config.model_type == "mbart":
            codes = sorted(
                token for token in tokenizer.get_vocab() if re.fullmatch("[a-z]{2}_[A-Z]{2}", token)
            )
            card = replace(card, generation=replace(card.generation, languages=codes))
        generator = (Llm if is_llm else Seq2Seq)(card, network, tokenizer)
    except Exception as error:  # each architecture and file format fails in its own way
        kind = "a decoder-only language model" if is_llm else "an encoder-decoder such as T5, mT5 or mBART"
        raise UsageError(f"can't load it ({first_line(error)})", f"Give {kind}.", card.backbone) from None
    # mT5's and Flan-T5's activation, which transformers spells out in eight passes over its input.
    replace_layers(network, transformers.activations.NewGELUActivation, lambda *_: torch.nn.GELU("tanh"))
    for layer in network.modules() if card.generation.quantized else ():
        # Else scoring dev would repack its weights in place, into a form that can't be trained through.
        layer.support_avx512bf16_for_cpu = False
    if folder and card.adapter_rank:
        add_adapter(generator, card.adapter_rank)
        try:
            stored = load_file(folder / WEIGHTS)
            network.load_state_dict({name: stored[name] for name in _adapter(network)}, strict=False)
        except (KeyError, RuntimeError, SafetensorError) as error:
            cause = f"the weights don't fit the model's card ({first_line(error)})"
            raise AbsaError(cause, "Copy the folder again.", str(folder)) from None
    return generator


def _network(source: Path, is_llm: bool, **options: Any) -> Any:
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    # transformers would also make a causal model, which has never been trained as one, out of an encoder.
    if config.is_encoder_decoder == is_llm or any("MaskedLM" in name for name in config.architectures or ()):
        raise ValueError(f"it is a {config.model_type} model")
    loader: Any = transformers.AutoModelForCausalLM if is_llm else transformers.AutoModelForSeq2SeqLM
    # A configuration can name a kernel on the hub, which is code.
    built_in = {"attn_implementation": None, "experts_implementation": None}
    return loader.from_pretrained(source, trust_remote_code=False, **built_in, **options)


def add_adapter(generator: Generator, rank: int) -> None:
    """LoRA on every projection: in a Llama, all seven."""
    can_quantize()  # before peft imports it
    import peft

    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    peft.inject_adapter_in_model(config, generator.network)
    for weight in _adapter(generator.network).values():
        weight.data = weight.data.float()  # small updates vanish in bf16
    generator.card = replace(generator.card, adapter_rank=rank)


@quiet()
def save_generator(generator: Generator, folder: Path, base: Path) -> None:
    """`base` is where its network came from."""
    card, network = generator.card, generator.network
    if card.adapter_rank:
        save_file(
            {name: weight.detach().cpu() for name, weight in _adapter(network).items()}, folder / WEIGHTS
        )
    if not (card.adapter_rank and card.revision):
        whole = _network(base, card.method == "llm", dtype="auto") if card.adapter_rank else network
        whole.generation_config = transformers.GenerationConfig(eos_token_id=generator.vocabulary.stops)
        whole.save_pretrained(folder / GENERATOR)
        generator.tokenizer.save_pretrained(folder / GENERATOR)
    write_card(folder, card)


def open_writer(
    card: Card, folder: Path | None, device_name: str, precision: str | None, decoding: Decoding
) -> LocalWriter:
    """What `runtime` calls, by name. Only an LLM on a GPU is in bf16 unasked: it might not fit otherwise."""
    device = pick_device(device_name)
    halved = precision == "bf16" or (
        not precision and card.method == "llm" and device.type == "cuda" and has_bf16(device)
    )
    generator = load_generator(card, folder, device, torch.bfloat16 if halved else torch.float32)
    if not card.generation.quantized:
        for name, layer in list(generator.network.named_modules()):
            if hasattr(layer, "lora_A"):
                layer.merge()
                generator.network.set_submodule(name, layer.get_base_layer())
        if device.type == "cpu" and not halved:
            use_onednn(generator.network, generator.network.get_output_embeddings())
    return LocalWriter(generator, decoding)


def _adapter(network: Any) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in network.named_parameters() if "lora_" in name}
