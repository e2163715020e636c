"""From an ONNX graph to a serialised engine."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edgeocr.errors import InputError, UnavailableError
from edgeocr.progress import say
from edgeocr.runtimes.session import Precision, SessionOptions
from edgeocr.runtimes.tensorrt.build_progress import run_with_progress
from edgeocr.runtimes.tensorrt.log import Listener, Log, log_of
from edgeocr.runtimes.tensorrt.profiles import Profile, plan_profiles
from edgeocr.runtimes.tensorrt.weak_typing import follow_graph_precisions

BUILD_REVISION = 1
"""Part of the cache key. Raise it when a change here or in weak_typing changes the engines."""


class Built(NamedTuple):
    engine: bytes
    timings: bytes


def is_weakly_typed(trt: Any) -> bool:
    """TensorRT 11 and TensorRT-RTX have no precision flags: they take types from the graph."""
    return hasattr(trt.BuilderFlag, "FP16")


def check_precision(precision: Precision) -> None:
    if precision not in ("fp16", "int8"):
        raise UnavailableError(f"edgeocr runs TensorRT in fp16 or int8, not in {precision}.")


def say_warnings(severity: str, message: str) -> None:
    if severity == "WARNING":
        say(f"TensorRT: {message.strip()}")


def build_engine(
    trt: Any,
    graph: bytes,
    options: SessionOptions,
    *,
    timings: bytes = b"",
    configure: Callable[[Any], None] = lambda config: None,
    listener: Listener = say_warnings,
) -> Built:
    """Build with the module `trt`, reusing the kernel `timings` of earlier builds.

    `configure` has the last word on the builder's config; `listener` hears the whole log.
    """
    check_precision(options.precision)
    log = log_of(trt)
    log.take_errors()
    with log.heard_by(listener):
        builder = trt.Builder(log.logger)
        network = builder.create_network(_network_flags(trt))
        parser = trt.OnnxParser(network, log.logger)  # It owns the weights until the build ends.
        if not parser.parse(graph):
            log.take_errors()
            reasons = [str(parser.get_error(index)) for index in range(parser.num_errors)]
            heading = f"TensorRT {trt.__version__} does not accept this graph."
            raise UnavailableError("\n  ".join([heading, *reasons]))
        _check_quantisation(trt, network, options.precision)

        config = builder.create_builder_config()
        for profile in _profiles_for(network, options):
            ranges = builder.create_optimization_profile()
            ranges.set_shape(network.get_input(0).name, *profile)
            if config.add_optimization_profile(ranges) < 0:
                raise log.failure(f"use the shapes {profile.smallest} to {profile.largest}")
        # Each shape gets an execution context, so contexts must be light and share profiles.
        config.max_aux_streams = 0
        if trt.__version__.startswith("8."):
            config.set_preview_feature(trt.PreviewFeature.PROFILE_SHARING_0806, True)
        if is_weakly_typed(trt):
            follow_graph_precisions(trt, network, config, options.precision)
        timing_cache = _attach_timings(config, timings, log)
        configure(config)

        engine = run_with_progress(
            trt, config, lambda: builder.build_serialized_network(network, config)
        )
        if engine is None:
            raise log.failure(f"build an {options.precision} engine")
        return Built(bytes(engine), bytes(timing_cache.serialize()))


def _network_flags(trt: Any) -> int:
    flags = trt.NetworkDefinitionCreationFlag
    if not is_weakly_typed(trt):
        return 1 << int(flags.STRONGLY_TYPED)
    return 1 << int(flags.EXPLICIT_BATCH) if trt.__version__.startswith("8.") else 0


def _check_quantisation(trt: Any, network: Any, precision: Precision) -> None:
    """A float engine must never pass for INT8, nor the reverse."""
    kinds = (network.get_layer(index).type for index in range(network.num_layers))
    quantised = trt.LayerType.DEQUANTIZE in kinds
    if quantised != (precision == "int8"):
        has = "has" if quantised else "has no"
        raise InputError(f"The graph {has} Q/DQ nodes, so it cannot run as {precision}.")


def _profiles_for(network: Any, options: SessionOptions) -> Sequence[Profile]:
    if network.num_inputs != 1:
        raise InputError(f"The graph has {network.num_inputs} inputs; edgeocr feeds one.")
    declared = tuple(network.get_input(0).shape)
    for shape in options.shapes:
        if len(shape) != len(declared) or any(
            fixed not in (-1, size) for fixed, size in zip(declared, shape, strict=True)
        ):
            raise InputError(f"The graph takes {declared} (-1 is any size), not {tuple(shape)}.")
    return plan_profiles(options.shapes)


def _attach_timings(config: Any, timings: bytes, log: Log) -> Any:
    for content in (timings, b""):  # Timings from another device are refused; start afresh.
        cache = config.create_timing_cache(content)
        if cache is not None and config.set_timing_cache(cache, False):
            log.take_errors()
            return cache
    raise log.failure("create a timing cache")
