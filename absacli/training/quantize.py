"""int8 that is accurate and repeatable: smoothed channels, and a scale for each token."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absacli.models.layers import LoraLinear
from absacli.models.span_network import SpanNetwork
from absacli.models.span_targets import Example


def channel_scales(network: SpanNetwork, examples: Sequence[Example]) -> dict[str, Tensor]:
    """For each linear layer, the square root of each input channel's largest magnitude on `examples`."""
    largest: dict[str, Tensor] = {}

    def watch(name: str, layer: nn.Module) -> torch.utils.hooks.RemovableHandle:
        def note(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            seen = inputs[0].abs().flatten(0, -2).amax(0).float()
            largest[name] = torch.maximum(largest.get(name, seen), seen)

        return layer.register_forward_pre_hook(note)

    hooks = [
        watch(n, layer) for n, layer in network.named_modules() if isinstance(layer, nn.Linear | LoraLinear)
    ]
    device = network.heads.domains.device
    with torch.no_grad():
        for length in {len(example.ids) for example in examples}:
            batch = [example for example in examples if len(example.ids) == length]
            ids, domains = [example.ids for example in batch], [example.domain for example in batch]
            _, firsts, lasts, *_ = network(
                torch.tensor(ids, device=device), torch.tensor(domains, device=device)
            )
            network.label(firsts, lasts, torch.ones(firsts.shape[:2], dtype=torch.int64, device=device))
    for hook in hooks:
        hook.remove()
    # A channel that the sample never woke must not be blown up when a new text does.
    return {
        name: torch.maximum(seen, seen.median() / 2).clamp(min=1e-3).sqrt() for name, seen in largest.items()
    }
