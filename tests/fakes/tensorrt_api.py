"""The enums of each fake TensorRT version, and the means to hide what a version lacks."""

import enum

from tests.fakes.cuda import require

VERSIONS = {"8.6": "8.6.2", "10.3": "10.3.0", "11": "11.4.0.106"}
WEAKLY_TYPED = ("8.6", "10.3")

DataType = enum.Enum("DataType", "FLOAT HALF INT8 INT32 BOOL UINT8 INT64")
LayerType = enum.Enum("LayerType", "CAST CONSTANT CONVOLUTION QUANTIZE DEQUANTIZE ELEMENTWISE")
TensorIOMode = enum.Enum("TensorIOMode", "NONE INPUT OUTPUT")
MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")
Severity = enum.Enum("Severity", "INTERNAL_ERROR ERROR WARNING INFO VERBOSE")
Strategy = enum.Enum("ExecutionContextAllocationStrategy", "STATIC ON_PROFILE_CHANGE USER_MANAGED")

DATA_TYPES = {
    1: DataType.FLOAT,
    2: DataType.UINT8,
    3: DataType.INT8,
    6: DataType.INT32,
    7: DataType.INT64,
    9: DataType.BOOL,
    10: DataType.HALF,
}
"""By ONNX element type."""

_PRECISION_FLAGS = "FP16 INT8 OBEY_PRECISION_CONSTRAINTS PREFER_PRECISION_CONSTRAINTS"
_NETWORK_FLAGS = {
    "8.6": "EXPLICIT_BATCH EXPLICIT_PRECISION",
    "10.3": "EXPLICIT_BATCH STRONGLY_TYPED",
    "11": "STRONGLY_TYPED",
}


def enums_of(version):
    weak = version in WEAKLY_TYPED
    members = {
        "BuilderFlag": f"{_PRECISION_FLAGS} TF32" if weak else "TF32",
        "NetworkDefinitionCreationFlag": _NETWORK_FLAGS[version],
        "PreviewFeature": "PROFILE_SHARING_0806" if weak else "ALIASED_PLUGIN_IO_10_03",
    }
    enums = {name: enum.IntEnum(name, names, start=0) for name, names in members.items()}
    enums |= {kind.__name__: kind for kind in (DataType, LayerType, TensorIOMode, MemoryPoolType)}
    return enums if version == "8.6" else enums | {Strategy.__name__: Strategy}


class ILogger:
    def log(self, severity, msg):
        raise NotImplementedError


class IProgressMonitor:
    pass


class Native:
    """Like a pybind11 object, it has no attributes but those of its class in its version."""

    _writable = ()
    _only_in = {}  # noqa: RUF012

    def __init__(self, machine):
        self._machine = machine

    def __getattribute__(self, name):
        if not name.startswith("_"):
            self._check_version(name)
        return super().__getattribute__(name)

    def __setattr__(self, name, value):
        if not name.startswith("_"):
            self._check_version(name)
            require(name in self._writable, f"{type(self).__name__}.{name} cannot be set")
        super().__setattr__(name, value)

    def _check_version(self, name):
        if self._machine.version not in self._only_in.get(name, VERSIONS):
            raise AttributeError(f"TensorRT {self._machine.version} has no {name}")
