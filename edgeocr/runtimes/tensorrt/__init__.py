"""TensorRT on a Jetson or a desktop GPU. Importing this loads neither TensorRT nor CUDA."""

from edgeocr.runtimes.tensorrt.availability import missing
from edgeocr.runtimes.tensorrt.session import open_session
from edgeocr.runtimes.tensorrt.trtexec import trtexec_command

__all__ = ["missing", "open_session", "trtexec_command"]
