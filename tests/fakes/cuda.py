"""A strict stand-in for `cuda.bindings.driver`.

Work on a stream happens only when the stream is synchronised, new memory holds rubbish, and what
CUDA leaves undefined raises `Misuse`.
"""

import enum
import itertools
import threading

import numpy as np


class Misuse(BaseException):
    """Not an Exception, so that the product cannot catch it by accident."""


def require(condition, rule):
    if not condition:
        raise Misuse(rule)


class CUresult(enum.IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_NO_DEVICE = 100
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901


class CUdevice_attribute(enum.IntEnum):
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76


class CUstream_flags(enum.IntEnum):
    CU_STREAM_DEFAULT = 0
    CU_STREAM_NON_BLOCKING = 1


class CUstreamCaptureMode(enum.IntEnum):
    CU_STREAM_CAPTURE_MODE_GLOBAL = 0
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1


OK = CUresult.CUDA_SUCCESS


class Handle:
    """Like the bindings' handles, it converts to an int and is not one."""

    def __init__(self, value):
        self._value = value

    def __int__(self):
        return self._value


class Stream:
    def __init__(self):
        self.pending = []
        self.captured = None
        self.invalidated = False
        self.thread = None

    def put(self, work):
        thread = threading.get_ident()
        require(self.thread in (None, thread), "two threads have work on one stream")
        self.thread = thread
        (self.pending if self.captured is None else self.captured).append(work)


class Device:
    """The GPU behind the fakes. Tests change its public attributes and read its counts."""

    def __init__(self):
        self.name = "Orin"
        self.capability = (8, 7)
        self.multiprocessors = 8
        self.memory_bytes = 8 * 2**30
        self.present = True
        self.initialised = False
        self.retained = 0
        self.graph_launches = 0
        self.live = {}
        """Whatever has been allocated and not freed: address to (kind, object)."""
        self.thread = threading.local()
        self._addresses = itertools.count(2**32, 2**32)

    @property
    def context_depth(self):
        return getattr(self.thread, "depth", 0)

    @property
    def allocated_bytes(self):
        return sum(item.size for kind, item in self.live.values() if kind in ("device", "pinned"))

    def require_context(self):
        require(self.retained and self.context_depth, "no CUDA context is current on this thread")

    def require_no_capture(self):
        require(not getattr(self.thread, "capturing", False), "not allowed during a capture")

    def create(self, kind, item, address=None):
        self.require_context()
        address = address or next(self._addresses)
        self.live[address] = kind, item
        return address

    def find(self, kind, address):
        self.require_context()
        found_kind, item = self.live.get(int(address), (None, None))
        require(found_kind == kind, f"{int(address):#x} is not a live {kind} object")
        return item

    def destroy(self, kind, address):
        self.find(kind, address)
        self.require_no_capture()
        del self.live[int(address)]
        return (OK,)

    def memory(self, kind, address, size):
        block = self.find(kind, address)
        require(size <= block.size, f"{size} bytes do not fit {block.size} of {kind} memory")
        return block[:size]


class Driver:
    CUresult = CUresult
    CUdevice_attribute = CUdevice_attribute
    CUstream_flags = CUstream_flags
    CUstreamCaptureMode = CUstreamCaptureMode

    def __init__(self, device):
        self._device = device

    def cuInit(self, Flags):
        require(Flags == 0, "cuInit takes 0")
        self._device.initialised = self._device.present
        return (OK if self._device.present else CUresult.CUDA_ERROR_NO_DEVICE,)

    def cuDriverGetVersion(self):
        return OK, 12060

    def cuDeviceGet(self, ordinal):
        require(self._device.initialised and ordinal == 0, "cuInit comes first")
        return OK, Handle(0)

    def cuDeviceGetName(self, length, dev):
        return OK, (self._device.name.encode() + b"\0").ljust(length, b" ")

    def cuDeviceGetAttribute(self, attrib, dev):
        major, minor = self._device.capability
        return OK, {16: self._device.multiprocessors, 75: major, 76: minor}[attrib.value]

    def cuDeviceTotalMem(self, dev):
        return OK, self._device.memory_bytes

    def cuDevicePrimaryCtxRetain(self, dev):
        self._device.retained += 1
        return OK, Handle(1)

    def cuDevicePrimaryCtxRelease(self, dev):
        require(self._device.retained, "the context is released more often than retained")
        self._device.retained -= 1
        return (OK,)

    def cuCtxPushCurrent(self, ctx):
        require(self._device.retained, "the context has been released")
        self._device.thread.depth = self._device.context_depth + 1
        return (OK,)

    def cuCtxPopCurrent(self):
        require(self._device.context_depth, "no context to pop")
        self._device.thread.depth -= 1
        return OK, Handle(1)

    def cuStreamCreate(self, Flags):
        require(Flags == 1, "a blocking stream is spoilt by work on the default stream")
        return OK, Handle(self._device.create("stream", Stream()))

    def cuStreamDestroy(self, hStream):
        require(not self._device.find("stream", hStream).pending, "the stream still has work")
        return self._device.destroy("stream", hStream)

    def cuStreamSynchronize(self, hStream):
        self._device.require_no_capture()
        stream = self._device.find("stream", hStream)
        while stream.pending:
            stream.pending.pop(0)()
        stream.thread = None
        return (OK,)

    def cuMemAlloc(self, bytesize):
        if (block := self._rubbish(bytesize)) is None:
            return CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        return OK, Handle(self._device.create("device", block))

    def cuMemAllocHost(self, bytesize):
        if (block := self._rubbish(bytesize)) is None:
            return CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        return OK, self._device.create("pinned", block, block.ctypes.data)

    def cuMemFree(self, dptr):
        return self._device.destroy("device", dptr)

    def cuMemFreeHost(self, p):
        return self._device.destroy("pinned", p)

    def cuMemcpyHtoDAsync(self, dstDevice, srcHost, ByteCount, hStream):
        return self._copy(("device", dstDevice), ("pinned", srcHost), ByteCount, hStream)

    def cuMemcpyDtoHAsync(self, dstHost, srcDevice, ByteCount, hStream):
        return self._copy(("pinned", dstHost), ("device", srcDevice), ByteCount, hStream)

    def cuStreamBeginCapture(self, hStream, mode):
        require(mode.value == 1, "a global capture is spoilt by other threads")
        self._device.require_no_capture()
        stream = self._device.find("stream", hStream)
        stream.captured, stream.invalidated = [], False
        self._device.thread.capturing = True
        return (OK,)

    def cuStreamEndCapture(self, hStream):
        stream = self._device.find("stream", hStream)
        require(stream.captured is not None, "the stream is not capturing")
        captured, stream.captured = stream.captured, None
        self._device.thread.capturing = False
        if stream.invalidated:
            return CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
        return OK, Handle(self._device.create("graph", captured))

    def cuGraphInstantiate(self, hGraph, flags):
        return OK, Handle(self._device.create("executable", self._device.find("graph", hGraph)))

    def cuGraphLaunch(self, hGraphExec, hStream):
        self._device.graph_launches += 1
        for work in self._device.find("executable", hGraphExec):
            self._device.find("stream", hStream).put(work)
        return (OK,)

    def cuGraphDestroy(self, hGraph):
        return self._device.destroy("graph", hGraph)

    def cuGraphExecDestroy(self, hGraphExec):
        return self._device.destroy("executable", hGraphExec)

    def _rubbish(self, size):
        require(isinstance(size, int) and size > 0, "CUDA allocates a positive number of bytes")
        self._device.require_no_capture()
        if self._device.allocated_bytes + size > self._device.memory_bytes:
            return None
        return np.full(size, 0xFF, np.uint8)

    def _copy(self, target, source, size, stream):
        def work():
            self._device.memory(*target, size)[:] = self._device.memory(*source, size)

        self._device.find("stream", stream).put(work)
        return (OK,)
