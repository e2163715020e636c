"""The building half of the fake TensorRT. A layer is an ONNX node or an initializer."""

from types import SimpleNamespace

import msgspec
import onnx
from google.protobuf.message import DecodeError

from tests.fakes.cuda import require
from tests.fakes.tensorrt_api import DATA_TYPES, WEAKLY_TYPED, DataType, LayerType, Native

LAYER_TYPES = {
    "Cast": LayerType.CAST,
    "Constant": LayerType.CONSTANT,
    "Conv": LayerType.CONVOLUTION,
    "QuantizeLinear": LayerType.QUANTIZE,
    "DequantizeLinear": LayerType.DEQUANTIZE,
}
UNSUPPORTED = ("QLinearConv", "ConvInteger", "MatMulInteger", "DynamicQuantizeLinear", "Det")


class Plan(msgspec.Struct):
    """A serialised engine, and the record of how it was built."""

    made_for: str
    graph: bytes
    profiles: list[list[tuple[int, ...]]]
    shares_profiles: bool
    flags: set[str]
    pinned: set[str]
    """Layers whose precision and float outputs were all set to float32."""
    reused_timings: bool
    workspace: int | None


class Layer(Native):
    _writable = ("precision",)
    _only_in = dict.fromkeys(("precision", "set_output_type"), WEAKLY_TYPED)

    def __init__(self, machine, name, kind, inputs, outputs):
        super().__init__(machine)
        self._name, self._kind, self._inputs, self._outputs = name, kind, inputs, outputs
        self._output_types = {}

    name = property(lambda self: self._name)
    type = property(lambda self: self._kind)
    num_inputs = property(lambda self: len(self._inputs))
    num_outputs = property(lambda self: len(self._outputs))

    def get_input(self, index):
        return self._inputs[index]

    def get_output(self, index):
        return self._outputs[index]

    def set_output_type(self, index, dtype):
        require(self._outputs[index].dtype == DataType.FLOAT, "only a float output takes a type")
        self._output_types[index] = dtype

    def _is_pinned(self):
        if "precision" not in vars(self):
            return False
        floats = [i for i, tensor in enumerate(self._outputs) if tensor.dtype == DataType.FLOAT]
        require(floats, f"{self._name} is not a float layer, and cannot be pinned")
        return {self.precision, *map(self._output_types.get, floats)} == {DataType.FLOAT}


class INetworkDefinition(Native):
    def __init__(self, machine, strongly_typed):
        super().__init__(machine)
        self._strongly_typed = strongly_typed
        self._layers, self._inputs = [], []

    num_layers = property(lambda self: len(self._layers))
    num_inputs = property(lambda self: len(self._inputs))

    def get_layer(self, index):
        return self._layers[index]

    def get_input(self, index):
        return self._inputs[index]


class OnnxParser(Native):
    def __init__(self, machine, network, logger):
        super().__init__(machine)
        machine.adopt(logger)
        self._network, self._errors = network, []

    num_errors = property(lambda self: len(self._errors))

    def get_error(self, index):
        return self._errors[index]

    def parse(self, model, path=None):
        try:
            graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(model)).graph
        except DecodeError:
            self._errors = ["Failed to parse the ONNX model."]
            return False
        self._errors = [
            f"In node {node.name}: no importer registered for op: {node.op_type}"
            for node in graph.node
            if node.op_type in UNSUPPORTED
        ]
        if not self._errors:
            self._network._graph = bytes(model)
            self._add_layers(graph)
        return not self._errors

    def _add_layers(self, graph):
        values = [*graph.input, *graph.value_info, *graph.output]
        types = {value.name: value.type.tensor_type.elem_type for value in values}
        types |= {weights.name: weights.data_type for weights in graph.initializer}
        tensors = {"": None}

        def tensor(name, states_type):
            dtype = DATA_TYPES.get(types.get(name), DataType.FLOAT)
            if dtype == DataType.HALF and not states_type and self._machine.version == "8.6":
                dtype = DataType.FLOAT  # The worst that a weakly typed network may report.
            tensors[name] = SimpleNamespace(name=name, dtype=dtype, is_shape_tensor=False)
            return tensors[name]

        def add(name, op, inputs, outputs):
            kind = LAYER_TYPES.get(op, LayerType.ELEMENTWISE)
            given = [tensor(output, op in ("Cast", "Constant")) for output in outputs if output]
            taken = [tensors[source] for source in inputs]
            self._network._layers.append(Layer(self._machine, name, kind, taken, given))

        for value in graph.input:
            self._network._inputs.append(tensor(value.name, True))
            dimensions = value.type.tensor_type.shape.dim
            tensors[value.name].shape = tuple(size.dim_value or -1 for size in dimensions)
        for weights in graph.initializer:
            add(weights.name, "Constant", [], [weights.name])
        for node in graph.node:
            add(node.name, node.op_type, node.input, node.output)


class IOptimizationProfile(Native):
    def set_shape(self, input, min, opt, max):
        ordered = all(low <= usual <= high for low, usual, high in zip(min, opt, max, strict=True))
        require(ordered, "a profile needs min <= opt <= max")
        self._input, self._shapes = input, [tuple(min), tuple(opt), tuple(max)]


class ITimingCache(Native):
    def serialize(self):
        return memoryview(self._content)


class IBuilderConfig(Native):
    _writable = ("max_aux_streams", "progress_monitor")
    _only_in = dict.fromkeys(["progress_monitor"], ("10.3", "11"))

    def __init__(self, machine):
        super().__init__(machine)
        self._flags, self._profiles = set(), []
        self._shares_profiles = machine.version != "8.6"
        self._timings = self._workspace = None

    def set_flag(self, flag):
        require(isinstance(flag, self._machine.trt.BuilderFlag), "not a BuilderFlag")
        self._flags.add(flag.name)

    def set_preview_feature(self, feature, enable):
        if feature.name == "PROFILE_SHARING_0806":
            self._shares_profiles = enable

    def set_memory_pool_limit(self, pool, pool_size):
        self._workspace = pool_size

    def add_optimization_profile(self, profile):
        self._profiles.append(profile)
        return len(self._profiles) - 1

    def create_timing_cache(self, serialized_timing_cache):
        cache = ITimingCache(self._machine)
        cache._content = bytes(serialized_timing_cache)
        return cache

    def set_timing_cache(self, cache, ignore_mismatch):
        require(not ignore_mismatch, "timings from another device can give wrong results")
        if cache._content not in (b"", self._machine.identity.encode()):
            return self._machine.fail("Timing cache header mismatch", False)
        self._timings = cache
        return True


class Builder(Native):
    def __init__(self, machine, logger):
        super().__init__(machine)
        machine.adopt(logger)

    def create_network(self, flags=0):
        known = self._machine.trt.NetworkDefinitionCreationFlag
        names = {flag.name for flag in known if flags & 1 << flag}
        require(flags < 1 << len(known), "unknown network flag")
        require(self._machine.version != "8.6" or "EXPLICIT_BATCH" in names, "ONNX needs it on 8.6")
        strongly_typed = self._machine.version == "11" or "STRONGLY_TYPED" in names
        return INetworkDefinition(self._machine, strongly_typed)

    def create_builder_config(self):
        return IBuilderConfig(self._machine)

    def create_optimization_profile(self):
        return IOptimizationProfile(self._machine)

    def build_serialized_network(self, network, config):
        machine = self._machine
        self._check(network, config)
        monitor = vars(config).get("progress_monitor")
        if monitor:
            monitor.phase_start("Building engine", None, 2)
            monitor.step_complete("Building engine", 0)
        if failure := machine.during_build():
            return machine.fail(failure, None)
        if monitor:
            go_on = monitor.step_complete("Building engine", 1)
            monitor.phase_finish("Building engine")
            if not go_on:
                return machine.fail("The build was cancelled", None)
        obeys = "OBEY_PRECISION_CONSTRAINTS" in config._flags
        plan = Plan(
            made_for=machine.identity,
            graph=network._graph,
            profiles=[profile._shapes for profile in config._profiles],
            shares_profiles=config._shares_profiles,
            flags=config._flags,
            pinned={layer.name for layer in network._layers if layer._is_pinned() and obeys},
            reused_timings=bool(config._timings and config._timings._content),
            workspace=config._workspace,
        )
        if config._timings:
            config._timings._content = machine.identity.encode()
        machine.builds.append(plan)
        return memoryview(msgspec.msgpack.encode(plan))

    def _check(self, network, config):
        (image,) = network._inputs
        require(config._profiles or -1 not in image.shape, "a dynamic input needs a profile")
        for profile in config._profiles:
            require(profile._input == image.name, "the profile names no input")
            for shape in profile._shapes:
                sizes = zip(image.shape, shape, strict=True)
                require(all(fixed in (-1, size) for fixed, size in sizes), "a fixed size differs")
        if network._strongly_typed:
            require(not config._flags & {"FP16", "INT8"}, "strong typing takes no precision flag")
            return
        for layer in network._layers:
            if any(tensor.dtype == DataType.HALF for tensor in layer._outputs):
                require("FP16" in config._flags, "an FP16 tensor needs the FP16 flag")
            if layer.type == LayerType.DEQUANTIZE:
                require("INT8" in config._flags, "Q/DQ layers need the INT8 flag")
