"""int8 that is accurate and repeatable: smoothed channels, and a scale for each token."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absacli.models.layers import LoraLinear, replace_layers
from absacli.models.network import Network
from absacli.models.targets import Example


def channel_scales(network: Network, examples: Sequence[Example]) -> dict[str, Tensor]:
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
    device = network.device
    with torch.no_grad():
        for length in {len(example.ids) for example in examples}:
            batch = [example for example in examples if len(example.ids) == length]
            ids, domains = [example.ids for example in batch], [example.domain for example in batch]
            network.rehearse(torch.tensor(ids, device=device), torch.tensor(domains, device=device))
    for hook in hooks:
        hook.remove()
    # A channel that the sample never woke must not be blown up when a new text does.
    return {
        name: torch.maximum(seen, seen.median() / 2).clamp(min=1e-3).sqrt() for name, seen in largest.items()
    }


class Int8Linear(nn.Module):
    """A linear layer that exists to be exported. Integer sums are exact, and a token's scale is its own,
    so a sentence gives the same bits in any batch."""

    def __init__(self, layer: nn.Linear, channels: Tensor, shared: dict[str, Tensor]) -> None:
        super().__init__()
        smoothed = layer.weight.data.T * channels.unsqueeze(1)
        # Without VNNI, x86 adds each two neighbouring products in 16 bits. If the two weights' sum fits a
        # byte too, that can't overflow.
        pair_sums = smoothed[0:-1:2] + smoothed[1::2]
        columns = torch.cat([smoothed, pair_sums]).abs().amax(0).clamp(min=1e-12) / 127
        self.weight = nn.Buffer((smoothed / columns).round().to(torch.int8).contiguous())
        self.columns, self.smoothing = nn.Buffer(columns), nn.Buffer(1 / channels)
        self.bias, self._shared = layer.bias, shared

    def forward(self, inputs: Tensor) -> Tensor:
        shared, zero = self._shared, torch.tensor(128, dtype=torch.uint8)
        # Query, key and value read one tensor, so they have the same smoothing: quantise it once.
        if shared.get("inputs") is not inputs:
            rows = (inputs * self.smoothing).flatten(0, -2)
            # Two reductions, as `abs` would write a copy.
            scales = torch.maximum(rows.amax(1), -rows.amin(1)).clamp(min=1e-12) / 127
            steps = torch.onnx.ops.symbolic(
                "QuantizeLinear",
                (rows, scales, zero.expand(scales.shape)),
                {"axis": 0},
                dtype=torch.uint8,
                shape=rows.shape,
            )
            shared.update(
                inputs=inputs, steps=steps.view(inputs.shape), scales=scales.view(*inputs.shape[:-1], 1)
            )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (shared["steps"], self.weight, torch.tensor(1.0), self.columns, zero),
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], self.weight.shape[1]),
            version=1,
        )
        outputs = product * shared["scales"]
        return outputs if self.bias is None else outputs + self.bias


def quantize(network: Network, scales: dict[str, Tensor]) -> None:
    """A layer that calibration never ran, as its weight is used directly, is left as it is."""
    shared: dict[str, Tensor] = {}
    replace_layers(
        network,
        nn.Linear,
        lambda name, layer: Int8Linear(layer, scales[name].float(), shared) if name in scales else layer,
    )
    network.encoder.get_input_embeddings().half()
