"""What this machine offers, found without importing torch."""

import ctypes
import importlib.util
import sys
from pathlib import Path


def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def has_gpu() -> bool:
    """Whether the NVIDIA driver sees a device, and the installed torch is a CUDA build."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    torch = importlib.util.find_spec("torch")
    if not (torch and torch.origin and any(Path(torch.origin).parent.glob("lib/*torch_cuda*"))):
        return False
    devices = ctypes.c_int()
    return driver.cuInit(0) == driver.cuDeviceGetCount(ctypes.byref(devices)) == 0 and devices.value > 0
