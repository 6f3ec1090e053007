"""Which cores, device and number format to use. Importing torch takes seconds, so it waits."""

import os
import shutil
from functools import cache
from typing import TYPE_CHECKING

from birdseg.errors import BirdsegError

if TYPE_CHECKING:
    import torch

# How a network is run. docs/speed.md explains them.
ENGINES = "auto", "cpu", "fp32", "gpu"


@cache
def physical_cores() -> int:
    """Those that this process may use."""
    import joblib

    return joblib.cpu_count(only_physical_cores=True)


def thread_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdecimal() else physical_cores()


def chosen_engine(engine: str) -> str:
    """One of ENGINES that this machine has, and not "auto"."""
    if engine not in ENGINES:
        raise BirdsegError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    if engine == "auto":
        # NVIDIA's driver comes with nvidia-smi, so without that there is no need to ask torch.
        return "gpu" if shutil.which("nvidia-smi") and best_device().type == "cuda" else "cpu"
    if engine == "gpu" and best_device().type != "cuda":
        raise BirdsegError("the engine is gpu, but torch finds no CUDA GPU")
    return engine


def best_device() -> "torch.device":
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def gpu_bytes() -> int:
    import torch

    return torch.cuda.get_device_properties(0).total_memory


def fast_dtype(device: "torch.device") -> "torch.dtype":
    """16 bits only where the hardware has instructions for them: emulation is slower than fp32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if native else torch.float32
