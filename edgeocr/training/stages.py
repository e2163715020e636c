"""Teaching a recogniser from labelled lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from edgeocr.data.lines import Line
from edgeocr.gate.evaluate import ignores_case, labels_of, read_all
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.session import torch_pipeline
from edgeocr.text.metrics import score
from edgeocr.training.batches import Batch, Pick, load_batch, mixed, plan_epoch
from edgeocr.training.hardware import Hardware
from edgeocr.training.losses import TextLoss
from edgeocr.training.settings import Settings
from edgeocr.training.store import LineStore
from edgeocr.training.taught import TaughtLogits

_CTC_WEIGHT = 0.3
_BACKBONE_SHARE = 0.08
_SHARE_AS_TAUGHT = 0.4


@dataclass(frozen=True)
class Lessons:
    """The data of a run."""

    store: LineStore
    real_sets: int
    """The store's first sets are real, and the rest synthetic."""
    validation: Sequence[Line]
    taught: TaughtLogits | None = None


class CTCObjective(nn.Module):
    def __init__(self, model: Recogniser, settings: Settings) -> None:
        super().__init__()
        self.model = model
        self.loss = TextLoss(model.spec, settings)

    def forward(self, batch: Batch) -> Tensor:
        logits = self.model(batch.pixels)
        return self.loss.ctc(logits, batch) + self.loss.imitation(logits, batch)


class AttentionObjective(nn.Module):
    def __init__(self, model: AttentionRecogniser, settings: Settings, decodes: bool) -> None:
        super().__init__()
        self.model = model
        self.loss = TextLoss(model.spec, settings)
        self._decodes = decodes

    def forward(self, batch: Batch) -> Tensor:
        model = self.model
        features = model.features(model.normalise(batch.pixels))
        ctc = self.loss.ctc(model.ctc_logits(features), batch)
        if not self._decodes:
            return ctc
        encoded = model.encode(features, model.steps(batch.pixels.shape[2]))
        logits = model.guided_logits(encoded.memory, batch.targets)
        losses = self.loss.cross_entropy(logits, batch) + _CTC_WEIGHT * ctc
        losses = losses + self.loss.imitation(logits, batch)
        if encoded.counted is not None:
            lengths = batch.lengths.float()
            losses = losses + smooth_l1_loss(encoded.counted, lengths, reduction="none", beta=0.2)
        return losses


@dataclass
class LineStage:
    name: str
    settings: Settings
    objective: nn.Module
    model: Recogniser
    lessons: Lessons
    hardware: Hardware
    readable: bool = True

    def plan(self, progress: float, rng: Generator) -> Sequence[Sequence[Pick]]:
        store, spec, settings = self.lessons.store, self.model.spec, self.settings
        lines = mixed(store.set_numbers < self.lessons.real_sets, settings, rng)
        plan = partial(
            plan_epoch,
            store,
            spec=spec,
            progress=progress,
            rng=rng,
            few_shapes=self.hardware.is_gpu,
        )
        if not (self.lessons.taught and spec.task == "ctc"):
            return plan(lines, settings=settings)
        # A CTC teacher's steps fit a line only as it saw it, so just some lines are shown that way.
        as_seen = rng.random(len(lines)) < _SHARE_AS_TAUGHT
        unmoved = replace(settings, augment=False, squeeze=1.0)
        steps = plan(lines[~as_seen], settings=settings) + [
            [pick._replace(in_place=True) for pick in step]
            for step in plan(lines[as_seen], settings=unmoved)
        ]
        return [steps[index] for index in rng.permutation(len(steps))]

    def load(self, pick: Pick, rng: Generator) -> Batch:
        damage = rng if self.settings.augment else None
        lessons, model = self.lessons, self.model
        batch = load_batch(lessons.store, pick, model.spec, damage)
        if lessons.taught and (pick.in_place or model.spec.task == "attention"):
            lines = [lessons.store.lines[index] for index in pick.lines]
            steps = model.steps(batch.pixels.shape[2])
            batch = batch._replace(taught=lessons.taught.probabilities(lines, steps))
        return batch

    def validate(self) -> float | None:
        if not self.readable:
            return None
        lines = self.lessons.validation
        with torch_pipeline(self.model, self.hardware.autocast) as pipeline:
            texts = read_all(pipeline, lines, "Validating")
        return score(texts, labels_of(lines), ignores_case(lines)).f1


def recipe(
    model: Recogniser, settings: Settings, lessons: Lessons, hardware: Hardware, fine_tunes: bool
) -> list[LineStage]:
    """The stages that train this model, which share the run's time and epochs."""
    stage = partial(LineStage, model=model, lessons=lessons, hardware=hardware)
    if not isinstance(model, AttentionRecogniser):
        return [stage("train", settings, CTCObjective(model, settings))]
    joint = AttentionObjective(model, settings, decodes=True)
    if fine_tunes:
        return [stage("joint", settings, joint)]
    # Attention has nothing to align until the backbone tells characters apart.
    backbone = AttentionObjective(model, settings, decodes=False)
    first = replace(settings.share(_BACKBONE_SHARE), schedule="constant")
    return [
        stage("backbone", first, backbone, readable=False),
        stage("joint", settings.share(1 - _BACKBONE_SHARE), joint),
    ]
