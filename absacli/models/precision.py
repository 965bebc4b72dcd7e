"""Which device to use, and in which precision."""

import torch

from absacli.core.errors import UsageError, shown


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except RuntimeError, AssertionError, ImportError:  # torch raises each, by device type and build
        raise UsageError(
            f"torch has no device {shown(name)} here", "Use auto, cpu, cuda or cuda:N."
        ) from None
    return device


def trains_in_int8(device: torch.device) -> bool:
    """Whether frozen weights are fastest in int8: on x86 with AVX2 but no bf16."""
    x86 = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))
    return x86 and torch.backends.mkldnn.is_available() and not has_bf16(device)


def has_bf16(device: torch.device) -> bool:
    """Only in hardware: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
