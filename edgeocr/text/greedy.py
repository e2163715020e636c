"""Greedy decoding, from the best class of each step, which the graph has already picked.

In plain Python: on a line's few dozen steps, NumPy's calls cost more than the work.
"""

from edgeocr.text.decoded import Decoded, Outputs
from edgeocr.text.spec import Spec


class GreedyDecoder:
    def __init__(self, spec: Spec) -> None:
        self._is_ctc = spec.task == "ctc"
        self._classes, self._blank = spec.classes, spec.blank

    def __call__(self, outputs: Outputs, width: int) -> list[Decoded]:
        ids, confidences = outputs["ids"].tolist(), outputs["confidences"].tolist()
        if self._is_ctc:
            return [self._collapsed(*line, width) for line in zip(ids, confidences, strict=True)]
        return list(map(self._until_the_end, ids, confidences, outputs["positions"].tolist()))

    def _collapsed(self, ids: list[int], confidences: list[float], width: int) -> Decoded:
        """Each run of a class is one character, at its middle and with its peak confidence."""
        classes, blank, step_width = self._classes, self._blank, width / len(ids)
        characters, peaks, centres = decoded = Decoded([], [], [])
        previous = blank
        for step, current in enumerate(ids):
            if current == blank:
                pass
            elif current != previous:
                characters.append(classes[current])
                peaks.append(confidences[step])
                centres.append((step + 0.5) * step_width)
            else:
                peaks[-1] = max(peaks[-1], confidences[step])
                centres[-1] += step_width / 2
            previous = current
        return decoded

    def _until_the_end(
        self, ids: list[int], confidences: list[float], positions: list[float]
    ) -> Decoded:
        # A line with no end token may go on, so nothing can be said for its last character.
        confidences[-1] = 0.0
        end = ids.index(self._blank) if self._blank in ids else len(ids)
        characters = [self._classes[each] for each in ids[:end]]
        return Decoded(characters, confidences[:end], positions[:end])
