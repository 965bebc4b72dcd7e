"""Stand-ins for a network's layers that make it cheap on a processor."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

LORA_ALPHA = 32


def replace_layers[Layer: nn.Module](
    model: nn.Module, kind: type[Layer], make: Callable[[str, Layer], nn.Module]
) -> None:
    for name, layer in list(model.named_modules()):
        if type(layer) is kind:
            model.set_submodule(name, make(name, layer))


class LoraLinear(nn.Module):
    """A frozen linear layer plus a low-rank update.

    Unlike peft's, it keeps the frozen weight cast for autocast, and adds the update in place.
    """

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base, self.scale = base.requires_grad_(False), LORA_ALPHA / rank
        self.down = nn.Parameter(
            nn.init.kaiming_uniform_(torch.empty(rank, base.in_features), a=math.sqrt(5))
        )
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))
        self._cast: Tensor = base.weight.data
        self.stand_in: Callable[[Tensor], Tensor] | None = None
        """A faster, rougher `base` for training steps."""

    def forward(self, inputs: Tensor) -> Tensor:
        device = inputs.device
        dtype = (
            torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else inputs.dtype
        )
        if (self._cast.dtype, self._cast.device) != (dtype, device):
            self._cast = self.base.weight.data.to(dtype)
        rows = inputs.flatten(0, -2).to(dtype)
        rough = self.stand_in if self.training else None
        outputs = rough(rows) if rough else functional.linear(rows, self._cast, self.base.bias)
        outputs.addmm_(functional.linear(rows, self.down), self.up.T.to(dtype), alpha=self.scale)
        return outputs.unflatten(0, inputs.shape[:-1])  # type: ignore[no-any-return]

    def merged(self) -> nn.Linear:
        self.base.weight.data = self.base.weight.data.addmm(self.up.data, self.down.data, alpha=self.scale)
        return self.base


def add_adapters(encoder: nn.Module, rank: int) -> None:
    encoder.requires_grad_(False)
    replace_layers(encoder, nn.Linear, lambda _, layer: LoraLinear(layer, rank))


def merge_adapters(encoder: nn.Module) -> None:
    replace_layers(encoder, LoraLinear, lambda _, layer: layer.merged())


class PooledDropout(nn.Dropout):
    """Dropout whose masks are slices of one long mask. Drawing each afresh is a tenth of a step's time."""

    def __init__(self, p: float, mask: Tensor) -> None:
        super().__init__(p)
        self._mask = mask

    def forward(self, input: Tensor) -> Tensor:
        spare = len(self._mask) - input.numel()
        if not self.training or spare < len(self._mask) // 2:
            return super().forward(input)
        start = int(torch.randint(spare, ()))
        return input * self._mask[start : start + input.numel()].view(input.shape).to(input.dtype)


def pool_dropout(model: nn.Module) -> None:
    rates = {layer.p for layer in model.modules() if type(layer) is nn.Dropout}
    masks = {p: functional.dropout(torch.ones(1 << 22), p) for p in sorted(rates)}
    replace_layers(model, nn.Dropout, lambda _, layer: PooledDropout(layer.p, masks[layer.p]))


class OneDnnLinear(nn.Module):
    """For prediction in fp32. torch's own goes through MKL, which on AMD processors is half as fast."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.bias, self.packed = base.bias, torch.ops.mkldnn._reorder_linear_weight(base.weight.data, 128)
        self.weight = base.weight.data.new_empty(0)  # T5 asks for its type

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")
        return outputs


def use_onednn(model: nn.Module, but: nn.Module | None = None) -> None:
    if torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available():
        replace_layers(model, nn.Linear, lambda _, layer: layer if layer is but else OneDnnLinear(layer))
