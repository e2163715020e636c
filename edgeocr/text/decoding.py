"""The choice of decoder, which is made at export and stored in the bundle."""

from typing import Literal, get_args

import msgspec

from edgeocr.errors import InputError
from edgeocr.text.beam import BeamDecoder
from edgeocr.text.decoded import Decoder
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec

Search = Literal["greedy", "beam", "prefix"]
WIDEST_BEAM = 1024


class Decoding(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    search: Search = "greedy"
    beam_width: int = 8
    length_penalty: float = 0.0
    """The reading chosen has the highest log-probability / max(length, 1) ** length_penalty."""
    language_model_weight: float = 0.3

    def __post_init__(self) -> None:
        if self.search not in get_args(Search):
            raise InputError(f"the decoder must be greedy, beam or prefix, not {self.search!r}")
        if not 1 <= self.beam_width <= WIDEST_BEAM:
            raise InputError(
                f"the beam width must be from 1 to {WIDEST_BEAM}, not {self.beam_width}"
            )
        if not -4 <= self.length_penalty <= 4:
            raise InputError(f"the length penalty must be from -4 to 4, not {self.length_penalty}")
        if not 0 <= self.language_model_weight <= 10:
            raise InputError(
                f"the language model's weight must be from 0 to 10, "
                f"not {self.language_model_weight}"
            )

    def check(self, spec: Spec, has_language_model: bool) -> None:
        """Raise InputError if these options do not suit the model or each other."""
        if spec.task == "page" and self.search != "greedy":
            raise InputError("--decoder is for line models")
        if spec.task == "attention" and self.search == "prefix":
            raise InputError("prefix search is for CTC models; use --decoder beam")
        if spec.task == "attention" and has_language_model:
            raise InputError("a language model is for CTC models, and this one uses attention")
        if self.search == "greedy" and has_language_model:
            raise InputError("greedy decoding cannot use a language model; add --decoder prefix")
        if self.search == "greedy" and self.length_penalty:
            better = "prefix" if spec.task == "ctc" else "beam"
            raise InputError(f"greedy decoding cannot use a length penalty; add --decoder {better}")

    def needs_logits(self, spec: Spec) -> bool:
        """Whether the search runs outside the graph, on its `logits` output."""
        return spec.task == "ctc" and self.search != "greedy"


def make_decoder(spec: Spec, decoding: Decoding, language_model: NGram | None = None) -> Decoder:
    decoding.check(spec, language_model is not None)
    if not decoding.needs_logits(spec):
        return GreedyDecoder(spec)
    return BeamDecoder(
        spec,
        sum_paths=decoding.search == "prefix",
        beam_width=decoding.beam_width,
        length_penalty=decoding.length_penalty,
        language_model=language_model,
        language_model_weight=decoding.language_model_weight,
    )
