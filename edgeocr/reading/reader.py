"""`Reader`: a bundle, checked and ready to read lines."""

import os

from edgeocr.bundle.folder import Bundle
from edgeocr.errors import GateError
from edgeocr.reading.opening import open_artefact
from edgeocr.reading.pipeline import Pipeline, Reading
from edgeocr.runtimes.machine import this_machine
from edgeocr.text.metrics import score

__all__ = ["Reader", "Reading"]

# Another machine's rounding may flip a doubtful character. A broken kernel or charset does worse.
_SELF_CHECK_MAX_CER = 5.0


class Reader(Pipeline):
    """Reads line images with a bundle. Threads may share one.

    `bundle` is a folder that `edgeocr export` wrote, or `"builtin"`. By default one request runs
    on each core, which gives the most lines a second; `requests=1` gives one line all the
    `threads` instead. `simulate` runs a Jetson bundle on the CPU. `gated=False` opens a bundle
    whatever its verdict, in order to score it.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | Bundle,
        *,
        threads: int | None = None,
        requests: int | None = None,
        simulate: bool = False,
        gated: bool = True,
    ) -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.open(bundle)
        self.simulated = simulate
        parts = open_artefact(
            self.bundle.manifest.artefact,
            self.bundle.verified,
            simulate=simulate,
            threads=threads,
            requests=requests,
        )
        super().__init__(*parts)
        self.machine = this_machine(self.runtime.device)
        try:
            if gated:
                self.check()
        except BaseException:
            self.close()
            raise

    def check(self) -> None:
        """Raise GateError if the bundle failed on this machine, or misreads its known lines."""
        verdict = self.bundle.standing_verdict(self.machine)
        if not verdict.passed:
            raise GateError(
                f"{self.bundle.folder} failed its last gate on {verdict.machine}: "
                f"{verdict.failures[0]}. Export it again, or have it pass `edgeocr gate --data`."
            )
        expected = self.bundle.manifest.self_check
        texts = [self.read_one(self.bundle.verified(name)).text for name in expected]
        if score(texts, expected.values(), ignore_case=False).cer > _SELF_CHECK_MAX_CER:
            got, wanted = next(
                pair for pair in zip(texts, expected.values(), strict=True) if pair[0] != pair[1]
            )
            raise GateError(
                f"{self.bundle.folder} fails its self-check on {self.machine}: "
                f"it reads {got!r} where it read {wanted!r} at export"
            )
