"""Strict fakes of TensorRT 8.6, 10.3 and 11 and of cuda-bindings, with real outputs.

    machine = install(monkeypatch, "10.3")

They check how the product uses the API. They say nothing of TensorRT's arithmetic or speed.
"""

import sys
import tempfile
import weakref
from functools import partial
from types import ModuleType

from tests.fakes import tensorrt_api as api
from tests.fakes.cuda import Device, Driver, require
from tests.fakes.tensorrt_builder import Builder, OnnxParser
from tests.fakes.tensorrt_engine import Runtime

VERSIONS = tuple(api.VERSIONS)


class Machine:
    def __init__(self, version):
        self.version = version
        self.device = Device()
        self.builds = []
        """The Plan of each engine built."""
        self.native_objects = weakref.WeakSet()
        """Engines and execution contexts that are alive."""
        self.refuses_capture = False
        self.run_failure = None
        self.during_build = lambda: None
        """Called in the middle of a build, which fails with the message it returns, if any."""
        self.cache = tempfile.TemporaryDirectory(prefix="edgeocr-engines-")
        self._logger = None

        self.trt = ModuleType("tensorrt")
        vars(self.trt).update(api.enums_of(version), __version__=api.VERSIONS[version])
        self.trt.ILogger = api.ILogger
        if version != "8.6":
            self.trt.IProgressMonitor = api.IProgressMonitor
        for kind in (Builder, OnnxParser, Runtime):
            setattr(self.trt, kind.__name__, partial(kind, self))

    @property
    def identity(self):
        device = self.device
        return f"{self.version} {device.name} {device.capability} {device.multiprocessors}"

    def adopt(self, logger):
        require(isinstance(logger, api.ILogger), "a logger derives from ILogger")
        require(self._logger in (None, logger), "TensorRT ignores every logger but the first")
        self._logger = logger

    def log(self, severity, message):
        self._logger.log(api.Severity[severity], message)

    def fail(self, message, result):
        self.log("ERROR", message)
        return result


def install(monkeypatch, version, cache=None):
    """Make the fakes importable, with an engine cache in `cache` or in a new empty folder."""
    machine = Machine(version)
    monkeypatch.setitem(sys.modules, "tensorrt", machine.trt)
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", Driver(machine.device))
    monkeypatch.setenv("EDGEOCR_CACHE", str(cache or machine.cache.name))
    return machine
