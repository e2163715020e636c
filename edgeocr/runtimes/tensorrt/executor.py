"""Running an engine, in the same way on TensorRT 8.6, 10 and 11."""

from collections.abc import Callable, Iterable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from edgeocr.errors import InputError
from edgeocr.progress import say
from edgeocr.runtimes.session import Array, Shape
from edgeocr.runtimes.tensorrt.gpu import Gpu
from edgeocr.runtimes.tensorrt.log import log_of
from edgeocr.runtimes.tensorrt.profiles import plan_profiles

# trt.nptype breaks on some pairs of TensorRT and NumPy versions.
_DTYPES = {
    "UINT8": "uint8",
    "INT8": "int8",
    "INT32": "int32",
    "INT64": "int64",
    "HALF": "float16",
    "FLOAT": "float32",
    "BOOL": "bool",
}


class Executor:
    """Not thread-safe. Use it inside `gpu.current()`; closing the GPU releases it.

    A CUDA graph holds on to the state of the context it was captured from, so each shape gets a
    context of its own. They run one at a time, and so share their activation and I/O memory.
    """

    def __init__(self, trt: Any, engine: Any, gpu: Gpu, shapes: Iterable[Shape]) -> None:
        self._trt, self._engine, self._gpu, self._log = trt, engine, gpu, log_of(trt)
        self._runs: dict[Shape, Callable[[], None]] = {}
        self._captured_contexts: list[Any] = []
        self._plain_contexts: dict[int, Any] = {}
        """By profile: the one context that runs all its shapes once capture has been refused."""

        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (self._input,) = (n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.INPUT)
        self._outputs = [name for name in names if name != self._input]
        self._dtypes = {
            name: np.dtype(_DTYPES[engine.get_tensor_dtype(name).name]) for name in names
        }
        self.input_dtype = self._dtypes[self._input]

        ordered = sorted(shapes)
        self._profile_of = {
            shape: index
            for index, profile in enumerate(plan_profiles(ordered))
            for shape in filter(profile.covers, ordered)
        }
        self._has_v2_memory = hasattr(engine, "device_memory_size_v2")  # From TensorRT 10.1.
        self._activation_bytes = (
            engine.device_memory_size_v2 if self._has_v2_memory else engine.device_memory_size
        )
        self._activations = gpu.allocate(self._activation_bytes)
        self._tensor_shapes = self._infer_tensor_shapes()
        self._buffers = {
            name: gpu.buffer(max(self._size(name, shape) for shape in ordered)) for name in names
        }
        gpu.on_close(self._release)

    def run(self, batch: Array) -> dict[str, Array]:
        shape = batch.shape
        self._log.take_errors()
        self._host_view(self._input, shape)[...] = batch
        self._gpu.upload(self._buffers[self._input], batch.nbytes)
        try:
            if shape not in self._runs:
                self._runs[shape] = self._prepare(shape)
            self._runs[shape]()
            for name in self._outputs:
                self._gpu.download(self._buffers[name], self._size(name, shape))
        finally:
            self._gpu.synchronize()
        return {name: self._host_view(name, shape).copy() for name in self._outputs}

    def _prepare(self, shape: Shape) -> Callable[[], None]:
        profile = self._profile_of[shape]
        if profile not in self._plain_contexts:
            context = self._new_context(profile)
            for name, buffer in self._buffers.items():
                if not context.set_tensor_address(name, buffer.device):
                    raise self._log.failure(f"bind {name}")
            # The first run at a shape does work that cannot be captured.
            self._enqueue(context, shape)
            self._gpu.synchronize()
            if replay := self._gpu.capture(partial(context.execute_async_v3, self._gpu.stream)):
                self._captured_contexts.append(context)
                return replay
            self._log.take_errors()
            if not self._plain_contexts:
                say("This engine cannot run as a CUDA graph; its kernels are launched one by one.")
            self._plain_contexts[profile] = context
        return lambda: self._enqueue(self._plain_contexts[profile], shape)

    def _new_context(self, profile: int) -> Any:
        if self._has_v2_memory:
            strategy = self._trt.ExecutionContextAllocationStrategy.USER_MANAGED
            context = self._engine.create_execution_context(strategy)
        else:
            context = self._engine.create_execution_context_without_device_memory()
        if context is None:
            raise self._log.failure("create an execution context")
        if self._has_v2_memory:
            context.set_device_memory(self._activations, self._activation_bytes)
        else:
            context.device_memory = self._activations
        if not context.set_optimization_profile_async(profile, self._gpu.stream):
            raise self._log.failure(f"select optimisation profile {profile}")
        self._gpu.synchronize()
        return context

    def _set_shape(self, context: Any, shape: Shape) -> None:
        if not context.set_input_shape(self._input, shape):
            raise self._log.failure(f"take an input of shape {shape}")

    def _enqueue(self, context: Any, shape: Shape) -> None:
        self._set_shape(context, shape)
        if not context.execute_async_v3(self._gpu.stream):
            raise self._log.failure(f"run an input of shape {shape}")

    def _infer_tensor_shapes(self) -> dict[Shape, dict[str, Shape]]:
        contexts = {index: self._new_context(index) for index in {*self._profile_of.values()}}
        inferred = {}
        for shape, profile in self._profile_of.items():
            self._set_shape(contexts[profile], shape)
            inferred[shape] = {self._input: shape}
            for name in self._outputs:
                dimensions = contexts[profile].get_tensor_shape(name)
                # Invalid dimensions have a length of -1, which len() refuses.
                if dimensions.__len__() < 0:
                    raise self._log.failure(f"work out the size of {name} for the input {shape}")
                if -1 in tuple(dimensions):
                    raise InputError(f"The size of the output {name} must follow from the input's.")
                inferred[shape][name] = tuple(dimensions)
        return inferred

    def _size(self, name: str, shape: Shape) -> int:
        return prod(self._tensor_shapes[shape][name]) * self._dtypes[name].itemsize

    def _host_view(self, name: str, shape: Shape) -> Array:
        used = self._buffers[name].host[: self._size(name, shape)]
        return used.view(self._dtypes[name]).reshape(self._tensor_shapes[shape][name])

    def _release(self) -> None:
        self._runs.clear()
        self._captured_contexts.clear()
        self._plain_contexts.clear()
        self._engine = None
