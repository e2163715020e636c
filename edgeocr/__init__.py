"""Put OCR models on edge devices, and refuse to ship them if they read worse."""

import os
from typing import TYPE_CHECKING, Any

# Each runtime reports usage unless told otherwise before its first import.
for _opt_out in ("ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "NNCF_CI"):
    os.environ.setdefault(_opt_out, "1")

if TYPE_CHECKING:
    from edgeocr.reading.reader import PageLine, PageReader, PageReading, Reader, Reading

__all__ = ["PageLine", "PageReader", "PageReading", "Reader", "Reading"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `edgeocr --help` does not wait for numpy and OpenCV.
    if name in __all__:
        from edgeocr.reading import reader

        return getattr(reader, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
