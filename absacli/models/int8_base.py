"""Training an adapter through frozen weights in int8, which without bf16 is twice as fast as fp32."""

from typing import Any

import torch
from torch import Tensor


class _Product:
    """Rows times a fixed matrix, with a scale for each row and for each output."""

    def __init__(self, weight: Tensor) -> None:
        # Seven bits: without VNNI, x86 adds pairs of products in 16 bits, and eight would overflow them.
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        steps = (weight / self._scales.unsqueeze(1)).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(steps, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, rows: Tensor) -> Tensor:
        scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-20).div_(127)
        steps = torch.addcmul(torch.tensor(128.5), rows, scales.reciprocal()).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            steps,
            1.0,
            128,
            self._packed,
            self._scales,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return product.mul_(scales)


class Int8Base:
    """`channels` smooths the inputs, as it does for prediction."""

    def __init__(self, weight: Tensor, bias: Tensor | None, channels: Tensor) -> None:
        self.bias, self.smoothing = bias, 1 / channels
        self.forward, self.backward = _Product(weight * channels), _Product(weight.T)

    def __call__(self, rows: Tensor) -> Tensor:
        outputs: Tensor = _Through.apply(rows, self)
        return outputs


class _Through(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, base: Int8Base) -> Tensor:
        ctx.base = base
        outputs = base.forward(rows * base.smoothing)
        return outputs if base.bias is None else outputs.add_(base.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.base.backward(gradient.contiguous()), None
