"""The command that builds an engine with no Python, for JetPack 5 and C++ programs."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from edgeocr.runtimes.session import SessionOptions, Shape
from edgeocr.runtimes.tensorrt.profiles import plan_profiles


def trtexec_command(
    graph_name: str, input_name: str, options: SessionOptions, float32_nodes: Sequence[str] = ()
) -> str:
    """A shell command for trtexec 8.5 to 10.

    `float32_nodes` are those to keep out of FP16 in a graph that has FP16 parts.
    trtexec 8.5 takes one profile, so this one spans every width, at the batch sizes of the widest.
    """
    profiles = plan_profiles(options.shapes)
    smallest = tuple(map(min, zip(*(profile.smallest for profile in profiles), strict=True)))
    batch, *_ = largest = profiles[0].largest
    usual_batch, *usual = profiles[len(profiles) // 2].usual
    # trtexec splits at colons, except inside single quotes.
    name = f"'{input_name}'" if ":" in input_name else input_name

    def spelled(shape: Shape) -> str:
        return f"{name}:{'x'.join(map(str, shape))}"

    words = [
        "trtexec",
        f"--onnx={graph_name}",
        f"--saveEngine={PurePosixPath(graph_name).with_suffix('.engine')}",
        f"--minShapes={spelled(smallest)}",
        f"--optShapes={spelled((min(usual_batch, batch), *usual))}",
        f"--maxShapes={spelled(largest)}",
    ]
    if options.precision == "int8":
        words.append("--int8")
    if options.precision == "fp16" or float32_nodes:
        words.append("--fp16")
    if float32_nodes:
        pins = ",".join(f"{node}:fp32" for node in float32_nodes)
        words += [
            "--precisionConstraints=obey",
            f"--layerPrecisions={pins}",
            f"--layerOutputTypes={pins}",
        ]
    return shlex.join(words)
