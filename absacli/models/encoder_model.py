"""An encoder method's model in torch: making, loading, saving and running one."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from absacli.core.errors import AbsaError, UsageError, first_line
from absacli.core.labels import Schema
from absacli.core.tasks import TASKS, Task
from absacli.models.encoder import framing_of, load_encoder
from absacli.models.hub import fetch, quiet
from absacli.models.layers import add_adapters, merge_adapters, use_onednn
from absacli.models.network import Network
from absacli.models.paper_networks import Classifier, HierGcn, VaRegressor
from absacli.models.precision import pick_device
from absacli.models.span_network import SpanNetwork
from absacli.runtime.engine import Floats, Ints
from absacli.runtime.folder import ENCODER, SCALES, TOKENIZER, WEIGHTS, Card, read_card, write_card
from absacli.runtime.windows import Windower, encode_with

NETWORKS: dict[str, type[Network]] = {
    "span": SpanNetwork,
    "classifier": Classifier,
    "hier-gcn": HierGcn,
    "va": VaRegressor,
}


@dataclass
class EncoderModel:
    card: Card
    network: Network
    tokenizer: Tokenizer

    @cached_property
    def windower(self) -> Windower:
        return Windower(partial(encode_with, self.tokenizer), self.card.framing)

    @classmethod
    def new(
        cls, method: str, task: Task, schema: Schema, backbone: str, layers: int | None, device: torch.device
    ) -> EncoderModel:
        folder = fetch(backbone)
        encoder, tokenizer, pooler = load_encoder(folder, device, layers)
        revision = None if Path(backbone).is_dir() else folder.name  # the hub's cache names it by its commit
        framing = framing_of(encoder, tokenizer, with_term=method == "va")
        card = Card(method, task.name, backbone, schema, framing, revision=revision, layers=layers)
        network = _network(encoder, card)
        if isinstance(pooler, nn.Linear) and hasattr(network.heads, "pooler"):
            network.heads.pooler = pooler
        return cls(card, network, tokenizer)

    @classmethod
    def load(cls, folder: Path, device: torch.device, layers: int | None = None) -> EncoderModel:
        """With `layers`, only the lowest are kept."""
        card = read_card(folder)
        if layers and card.layers and layers > card.layers:
            raise UsageError(f"the model has only {card.layers} layers", "Lower --layers.")
        card = replace(card, layers=layers or card.layers)
        if _digest(folder) != card.digest:
            raise AbsaError("the model's weights are damaged", "Copy the folder again.", str(folder))
        source = fetch(card.backbone, card.revision) if card.adapter_rank else folder / ENCODER
        encoder, tokenizer, _ = load_encoder(source, device, card.layers, ours=not card.adapter_rank)
        if card.adapter_rank:
            add_adapters(encoder, card.adapter_rank)
        model = cls(card, _network(encoder, card), tokenizer)
        try:
            stored = load_file(folder / WEIGHTS)
            model.network.load_state_dict({name: stored[name] for name in model._own_weights()}, strict=False)
        except (KeyError, RuntimeError, SafetensorError) as error:
            cause = f"the weights don't fit the model's card ({first_line(error)})"
            raise AbsaError(cause, "Copy the folder again.", str(folder)) from None
        return model

    def grow(self, task: Task, schema: Schema) -> None:
        """Make room for another task, and for new categories and domains."""
        before, self.card = self.network, replace(self.card, task=task.name, schema=schema)
        self.network = _network(before.encoder, self.card)
        self.network.inherit(before)

    def merge(self) -> None:
        """Fold any adapter into the encoder, which then differs from the hub's."""
        merge_adapters(self.network.encoder)
        self.card = replace(self.card, adapter_rank=0)

    @quiet()
    def save(self, folder: Path, scales: dict[str, Tensor]) -> None:
        if not self.card.adapter_rank:
            self.network.encoder.save_pretrained(folder / ENCODER)
            self.tokenizer.save(str(folder / ENCODER / TOKENIZER))
        for name, tensors in ((WEIGHTS, self._own_weights()), (SCALES, scales)):
            save_file(
                {key: tensor.to("cpu", torch.float16) for key, tensor in tensors.items()}, folder / name
            )
        write_card(folder, replace(self.card, digest=_digest(folder)))

    def _own_weights(self) -> dict[str, Tensor]:
        """The heads and the adapter: all that is not the encoder's."""
        return {
            name: weight.detach()
            for name, weight in self.network.named_parameters()
            if name.startswith("heads.") or name.endswith((".down", ".up"))
        }


class TorchEngine:
    threads = 1

    def __init__(self, network: Network, bf16: bool = False) -> None:
        self.steps, self.bf16, self.device = network.steps(), bf16, network.device
        self.batch_tokens = 1024 if self.device.type == "cpu" else 16384

    def run(self, step: str, *inputs: Floats | Ints) -> list[Floats]:
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            outputs = self.steps[step].call(*(torch.from_numpy(array).to(self.device) for array in inputs))
        return [output.float().cpu().numpy() for output in outputs]


def open_engine(folder: Path, device_name: str) -> tuple[TorchEngine, Windower]:
    """What `runtime` calls, by name, to predict in fp32 or on a GPU."""
    device = pick_device(device_name)
    model = EncoderModel.load(folder, device)
    model.merge()
    if device.type == "cpu":
        use_onednn(model.network.encoder)
    return TorchEngine(model.network.to(device).eval()), model.windower


def _network(encoder: nn.Module, card: Card) -> Network:
    return NETWORKS[card.method](encoder, card.schema, TASKS[card.task])


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in (folder / WEIGHTS, folder / SCALES, *sorted(folder.glob(f"{ENCODER}/*.safetensors"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
