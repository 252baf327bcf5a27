"""Whether PyTorch can compute on a GPU. Where it cannot, it falls back to the CPU in silence."""

import ctypes
import subprocess
import sys
import warnings

from likewise_runtime.errors import FailedPrecondition

_LEAST_DRIVERS = {"12": 525, "13": 580}
"""By CUDA's major version."""


def gpu_here() -> str:
    """The name of this process's GPU, once a sum has run on it. Fails with the cause."""
    import torch

    if torch.version.cuda is None:
        raise _no_gpu(f"PyTorch {torch.__version__} has no CUDA; use the image with the tag -cuda")
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise _no_gpu(
            "the driver's libcuda.so.1 is not on the library path. Give the container a GPU; on "
            "GKE, LD_LIBRARY_PATH must also hold /usr/local/nvidia/lib64"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device="cuda").sum().item()
    except RuntimeError as error:
        least = _LEAST_DRIVERS.get(torch.version.cuda.partition(".")[0])
        needs = f" This PyTorch needs NVIDIA's driver {least} or later." if least else ""
        raise _no_gpu(f"{str(error).splitlines()[0].rstrip('.')}.{needs}") from None
    return torch.cuda.get_device_name()


def require_gpu() -> str:
    """The same, asked in a child process, so that this one keeps no memory on the GPU."""
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        last = done.stderr.strip().splitlines()[-1:]
        raise FailedPrecondition(*last or [f"the GPU's check ended with {done.returncode}"])
    return done.stdout.strip()


def _no_gpu(cause: str) -> FailedPrecondition:
    return FailedPrecondition(f"no GPU can be used: {cause}")


if __name__ == "__main__":
    try:
        print(gpu_here())
    except FailedPrecondition as failure:
        sys.exit(str(failure))
