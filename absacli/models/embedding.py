"""The network that gives phrases their vectors, for `runtime.embedder`."""

from typing import Any

import torch
from torch import Tensor, nn

from absacli.core.labels import Schema
from absacli.core.tasks import TASKS
from absacli.models.network import Network, Step, sample_ids

GENERIC = (
    *("product", "quality", "service", "price", "order", "staff", "size", "colour", "time", "place"),
    *("design", "parts", "work", "people", "problem", "material", "use", "information", "system", "help"),
    *("equipment", "company", "experience", "goods", "thing", "options", "features", "speed", "look"),
    "condition",
)
"""Words that any review might hold. What their vectors share tells no two subjects apart."""
CENTRE_SHARE = 0.8


class EmbeddingNetwork(Network):
    def __init__(self, encoder: Any) -> None:
        super().__init__(encoder, Schema(), TASKS["ate"])

    def forward(self, ids: Tensor) -> tuple[Tensor]:
        return (self.encoder(inputs_embeds=self.encoder.get_input_embeddings()(ids).float())[0],)

    def steps(self) -> dict[str, Step]:
        return {"embed": Step(self.forward, (sample_ids(),), (2,))}

    def rehearse(self, ids: Tensor, domains: Tensor) -> None:
        self(ids)

    def centre(self, words: list[list[int]]) -> Tensor:
        vectors = torch.cat([self(torch.tensor([ids]))[0].sum(1) for ids in words])
        return CENTRE_SHARE * nn.functional.normalize(vectors).mean(0)
