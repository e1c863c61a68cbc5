"""workloads.py NAME: does some work on the GPU, and prints its results and the CUDA files mapped."""

import json
import re
import sys


def torch_work():
    import torch
    from torch.cuda.jiterator import _create_jit_fn

    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    x = torch.randn(4, 3, 32, 32, device="cuda")
    square = x[0, 0] @ x[0, 1]
    jit = _create_jit_fn("template <typename T> T f(T x) { return ::sin(x) + x; }")
    return [torch.nn.Conv2d(3, 8, 3).cuda()(x).sum().item(), square.sum().item(), jit(x).sum().item(),
            torch.fft.fft(x).abs().sum().item(), torch.linalg.inv(square).sum().item()]


def nccl_work():
    import torch
    import torch.distributed as group

    group.init_process_group("nccl", store=group.HashStore(), rank=0, world_size=1)
    x = torch.ones(4, device="cuda")
    group.all_reduce(x)
    group.destroy_process_group()
    return [x.sum().item()]


def cupy_work():
    import cupy

    x = cupy.arange(1024, dtype="float32").reshape(32, 32) / 1024
    kernel = cupy.ElementwiseKernel("float32 x", "float32 y", "y = sinf(x) * 3", "triple_sine")
    return [float(kernel(x).sum()), float((x @ x).sum()), float(abs(cupy.fft.fft(x)).sum())]


def jax_work():
    import jax
    import jax.numpy as jnp

    assert jax.default_backend() == "gpu"
    x = jnp.arange(1024, dtype="float32").reshape(32, 32) / 1024
    return [float(jax.jit(lambda a: jnp.sin(a @ a).sum())(x)), float(jnp.abs(jnp.fft.fft(x)).sum())]


results = globals()[f"{sys.argv[1]}_work"]()
with open("/proc/self/maps") as maps:
    files = {line.split(None, 5)[-1].strip() for line in maps if re.search(r"/lib(cu|nv|nccl)[^/]*$", line)}
print(json.dumps({"results": results, "files": sorted(f for f in files if "libcudaresolve" not in f)}))
