"""Names that exist only so that libraries can import them. None is a feature.

A placeholder can be imported, subclassed, named in an annotation and given to `isinstance`. Using it raises.
Leave out a name that libraries only ask for, with `try` or `hasattr`: they would then use it.
"""

from __future__ import annotations

import functools
from typing import NoReturn

_FIRST_FSDP = """
    BackwardPrefetch CPUOffload FullOptimStateDictConfig FullStateDictConfig FullyShardedDataParallel MixedPrecision
    ShardedOptimStateDictConfig ShardedStateDictConfig ShardingStrategy StateDictType
"""
_SECOND_FSDP = "CPUOffloadPolicy FSDPModule MixedPrecisionPolicy OffloadPolicy fully_shard"
# By what is not supported, then by module below `torch`. A name that starts with a capital letter is a class.
TABLE = {
    "sharded models and tensors": {
        "distributed": "DeviceMesh init_device_mesh",
        "distributed._composable.fsdp": _SECOND_FSDP,
        "distributed._tensor": "DTensor DeviceMesh",
        "distributed.device_mesh": "DeviceMesh init_device_mesh",
        "distributed.fsdp": f"{_FIRST_FSDP} {_SECOND_FSDP}",
        "distributed.fsdp.fully_sharded_data_parallel": _FIRST_FSDP,
        "distributed.fsdp.sharded_grad_scaler": "ShardedGradScaler",
        "distributed.fsdp.wrap": """
            ModuleWrapPolicy lambda_auto_wrap_policy size_based_auto_wrap_policy transformer_auto_wrap_policy
        """,
        "distributed.tensor": "DTensor DeviceMesh distribute_module distribute_tensor init_device_mesh",
        "distributed.tensor._utils": "compute_local_shape_and_global_offset",
        "distributed.tensor.parallel": """
            ColwiseParallel ParallelStyle RowwiseParallel SequenceParallel parallelize_module
        """,
    },
    "functional collectives": {
        "distributed._functional_collectives": """
            AsyncCollectiveTensor all_gather_tensor all_reduce all_to_all_single all_to_all_single_autograd wait_tensor
        """,
    },
    "remote procedure calls": {
        "distributed.rpc": "RRef TensorPipeRpcBackendOptions init_rpc remote rpc_async rpc_sync shutdown",
    },
    "readers of a checkpoint's single records": {"": "PyTorchFileReader"},
    "communication hooks and reducers": {
        "_C._distributed_c10d": "Reducer",
        "distributed.algorithms.ddp_comm_hooks.default_hooks": """
            bf16_compress_hook bf16_compress_wrapper fp16_compress_hook fp16_compress_wrapper
        """,
        "distributed.algorithms.ddp_comm_hooks.powerSGD_hook": "PowerSGDState batched_powerSGD_hook powerSGD_hook",
        "distributed.algorithms.ddp_comm_hooks.post_localSGD_hook": "PostLocalSGDState post_localSGD_hook",
    },
    "graph capture and export": {
        "": "SymBool SymFloat SymInt",
        "_C": "Graph Value",
        "_subclasses": "FakeTensor",
        "_subclasses.fake_tensor": "FakeTensor",
    },
    "torchvision's models other than ResNets, VGG and MobileNetV2 (timm has them)": {
        "vision.models.densenet": "DenseNet"
    },
    "GPUs": {"autograd.profiler": "emit_nvtx", "cuda": "CUDAGraph graph", "nn.parallel.scatter_gather": "scatter"},
    "C++ extensions": {"utils.cpp_extension": "load"},
    "data pipes": {"utils.data.datapipes.iter.combinatorics": "ShufflerIterDataPipe"},
}
_REASONS = {
    f"rushlight.{module}".rstrip(".") + f".{name}": topic
    for topic, modules in TABLE.items()
    for module, names in modules.items()
    for name in names.split()
}
# Each module that holds a placeholder, and the packages above it.
MODULES = {name.rsplit(".", depth)[0] for name in _REASONS for depth in range(1, name.count("."))}


def explain(dotted: str) -> str:
    """Why using a name such as `rushlight.cuda.graph`, or a member of it, raises; nothing if it is no placeholder."""
    topic = _REASONS.get(dotted) or _REASONS.get(dotted.rpartition(".")[0])
    return f"{topic} are not supported yet" if topic else ""


def find(module: str, name: str) -> object:
    """The placeholder, or None. Namesakes for one topic are one object, as they are in PyTorch."""
    topic = _REASONS.get(f"{module}.{name}")
    return topic and _make(name, topic)


class _PlaceholderType(type):
    _refusal: str

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(f"cannot use {cls.__name__}.{name}: {cls._refusal}", name=name, obj=None)


@functools.cache  # an entry for each name in the table
def _make(name: str, topic: str) -> object:
    refusal = f"{name} is only a placeholder in rushlight, where {topic} are not supported yet"

    def refuse(*_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError(refusal)

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__doc__ = refusal
    members = {"__new__": refuse, "__doc__": refusal, "_refusal": refusal}
    return _PlaceholderType(name, (), members) if name.lstrip("_")[0].isupper() else refuse
