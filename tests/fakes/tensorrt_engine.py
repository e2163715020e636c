"""The running half of the fake TensorRT. ONNX Runtime computes the outputs."""

import weakref
from functools import lru_cache
from math import prod

import msgspec
import numpy as np
import onnx
import onnxruntime

from tests.fakes.cuda import require
from tests.fakes.tensorrt_api import DATA_TYPES, Native, Strategy, TensorIOMode
from tests.fakes.tensorrt_builder import Plan

ACTIVATION_BYTES_PER_PIXEL = 16


class Network:
    def __init__(self, graph):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Optimised, Q/DQ would run as the CPU's integer kernels and not as written.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        parsed = onnx.load_from_string(graph).graph
        values = [*parsed.input, *parsed.output]
        self.types = {value.name: value.type.tensor_type.elem_type for value in values}
        self.input, *self.outputs = self.types
        self.dtype = onnx.helper.tensor_dtype_to_np_dtype(self.types[self.input])
        self._measured = {}

    def run(self, batch):
        return dict(zip(self.outputs, self._session.run(None, {self.input: batch}), strict=True))

    def output_shape(self, name, shape):
        """Extrapolated from batches of one and two, since a session asks about every shape."""
        batch, *rest = shape
        one, two = (self._measure((size, *rest))[name] for size in (1, min(batch, 2)))
        return tuple(a + (b - a) * (batch - 1) for a, b in zip(one, two, strict=True))

    def _measure(self, shape):
        if shape not in self._measured:
            outputs = self.run(np.zeros(shape, self.dtype))
            self._measured[shape] = {name: array.shape for name, array in outputs.items()}
        return self._measured[shape]


network_of = lru_cache(maxsize=8)(Network)


class Runtime(Native):
    def __init__(self, machine, logger):
        super().__init__(machine)
        machine.adopt(logger)

    def deserialize_cuda_engine(self, serialized_engine):
        self._machine.device.require_context()
        try:
            plan = msgspec.msgpack.decode(serialized_engine, type=Plan)
        except msgspec.DecodeError:
            return self._machine.fail("Serialization assertion failed: magic tag differs", None)
        if plan.made_for != self._machine.identity:
            return self._machine.fail("The engine plan file is not compatible", None)
        return ICudaEngine(self._machine, plan)


class ICudaEngine(Native):
    _only_in = {  # noqa: RUF012
        "device_memory_size": ("8.6", "10.3"),
        "create_execution_context_without_device_memory": ("8.6", "10.3"),
        "device_memory_size_v2": ("10.3", "11"),
    }

    def __init__(self, machine, plan):
        super().__init__(machine)
        self._plan, self._network = plan, network_of(plan.graph)
        self._memory = ACTIVATION_BYTES_PER_PIXEL * max(prod(high) for *_, high in plan.profiles)
        self._contexts = weakref.WeakSet()
        machine.native_objects.add(self)

    num_io_tensors = property(lambda self: len(self._network.types))
    device_memory_size = device_memory_size_v2 = property(lambda self: self._memory)

    def get_tensor_name(self, index):
        return list(self._network.types)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == self._network.input else TensorIOMode.OUTPUT

    def get_tensor_dtype(self, name):
        return DATA_TYPES[self._network.types[name]]

    def create_execution_context(self, strategy=None):
        require(strategy is None or self._machine.version != "8.6", "8.6 takes no strategy")
        return IExecutionContext(self, owns_memory=strategy != Strategy.USER_MANAGED)

    def create_execution_context_without_device_memory(self):
        return IExecutionContext(self, owns_memory=False)


class IExecutionContext(Native):
    _writable = ("device_memory",)
    _only_in = dict.fromkeys(["set_device_memory"], ("10.3", "11"))

    def __init__(self, engine, owns_memory):
        super().__init__(engine._machine)
        self._machine.device.require_context()
        self._machine.device.require_no_capture()
        self._engine, self._network, self._owns_memory = engine, engine._network, owns_memory
        self._profile, self._shape, self._addresses = 0, None, {}
        self._memory = None
        self._has_run_at_shape = False
        engine._contexts.add(self)
        self._machine.native_objects.add(self)

    device_memory = property(None, lambda self, memory: self._set_memory(memory))

    def set_device_memory(self, memory, size):
        self._machine.device.memory("device", memory, size)
        require(size >= self._engine._memory, "too little activation memory")
        self._set_memory(memory)

    def set_optimization_profile_async(self, profile_index, stream_handle):
        self._stream(stream_handle)
        plan = self._engine._plan
        others = {context._profile for context in self._engine._contexts if context is not self}
        if profile_index in others and not plan.shares_profiles:
            return self._machine.fail(f"Profile {profile_index} is used by another context", False)
        require(0 <= profile_index < len(plan.profiles), "no such profile")
        self._profile, self._shape = profile_index, None
        return True

    def set_input_shape(self, name, shape):
        require(name == self._network.input, f"{name} is not an input")
        low, _, high = self._engine._plan.profiles[self._profile]
        inside = all(a <= size <= b for a, size, b in zip(low, shape, high, strict=True))
        require(inside, f"{shape} is outside the profile {low} to {high}")
        self._has_run_at_shape &= tuple(shape) == self._shape
        self._shape = tuple(shape)
        return True

    def get_tensor_shape(self, name):
        require(self._shape, "the input's shape comes first")
        if name == self._network.input:
            return self._shape
        return self._network.output_shape(name, self._shape)

    def set_tensor_address(self, name, memory):
        require(name in self._network.types and isinstance(memory, int), "a name and an address")
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        stream = self._stream(stream_handle)
        require(self._shape, "the input's shape is not set")
        require(self._addresses.keys() == self._network.types.keys(), "a tensor has no address")
        require(self._owns_memory or self._memory, "the context has no activation memory")
        if stream.captured is not None:
            require(self._has_run_at_shape, "a shape must run once before it is captured")
            if self._machine.refuses_capture:
                stream.invalidated = True
                return self._machine.fail("operation not permitted when stream is capturing", False)
        if self._machine.run_failure:
            return self._machine.fail(self._machine.run_failure, False)
        self._has_run_at_shape = True
        reference, state = weakref.ref(self), self._state()

        def work():
            context = reference()
            require(context and context._state() == state, "the context changed before it ran")
            context._compute()

        stream.put(work)
        return True

    def _set_memory(self, memory):
        require(isinstance(memory, int), "an address is an int")
        self._memory = memory

    def _stream(self, handle):
        require(isinstance(handle, int), "a stream handle is an int")
        return self._machine.device.find("stream", handle)

    def _state(self):
        return self._profile, self._shape, dict(self._addresses), self._memory

    def _compute(self):
        device, network = self._machine.device, self._network
        if not self._owns_memory:
            device.memory("device", self._memory, self._engine._memory)
        size = prod(self._shape) * network.dtype.itemsize
        batch = device.memory("device", self._addresses[network.input], size)
        for name, array in network.run(batch.view(network.dtype).reshape(self._shape)).items():
            require(array.shape == self.get_tensor_shape(name), f"the shape of {name} is erratic")
            target = device.memory("device", self._addresses[name], array.nbytes)
            target[:] = np.frombuffer(array.tobytes(), np.uint8)
