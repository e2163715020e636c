"""A torch model behind the runtimes' interface, so that it reads lines exactly as a bundle does."""

import torch

from edgeocr.models.recogniser import Recogniser
from edgeocr.reading.opening import pipeline_for
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.segmenter import Segmenter
from edgeocr.runtimes.session import Array, RuntimeInfo


class TorchSession:
    def __init__(self, model: Recogniser, autocast: torch.dtype | None) -> None:
        self._model = model
        self._autocast = autocast
        self._device = next(model.parameters()).device
        precision = str(autocast or torch.float32).removeprefix("torch.")
        self.info = RuntimeInfo(
            "torch",
            str(torch.__version__),
            str(self._device),
            precision,
            torch.get_num_threads(),
            1,
        )

    def __call__(self, batch: Array) -> dict[str, Array]:
        autocast = torch.autocast(self._device.type, self._autocast, self._autocast is not None)
        with torch.inference_mode(), autocast:
            outputs = self._model.outputs(torch.from_numpy(batch).to(self._device))
            confidences, ids = (logits := outputs["logits"].float()).softmax(-1).max(-1)
        outputs |= {"logits": logits, "ids": ids, "confidences": confidences}
        return {name: tensor.cpu().numpy() for name, tensor in outputs.items()}

    def close(self) -> None:
        """The model belongs to the caller."""


def torch_pipeline(model: Recogniser, autocast: torch.dtype | None = None) -> Pipeline | Segmenter:
    return pipeline_for(TorchSession(model, autocast), model.spec)
