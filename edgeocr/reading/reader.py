"""`Reader` and `PageReader`: bundles, checked and ready to read."""

import os
from contextlib import ExitStack
from typing import Any, ClassVar

from edgeocr import builtin
from edgeocr.bundle.folder import Bundle
from edgeocr.data.images import ImageSource
from edgeocr.errors import GateError, InputError
from edgeocr.reading.batching import Batcher
from edgeocr.reading.opening import must_simulate, open_artefact
from edgeocr.reading.pages import PageLine, PagePipeline, PageReading
from edgeocr.reading.pipeline import Pipeline, Reading
from edgeocr.reading.segmenter import Segmenter
from edgeocr.runtimes.machine import this_machine
from edgeocr.text.metrics import score

__all__ = ["PageLine", "PageReader", "PageReading", "Reader", "Reading"]

# Another machine's rounding may flip a doubtful character. A broken kernel or charset does worse.
_SELF_CHECK_MAX_CER = 5.0

BundleLike = str | os.PathLike[str] | Bundle


def _bundle(given: BundleLike) -> Bundle:
    return given if isinstance(given, Bundle) else Bundle.open(given)


class _Checked(Batcher[Any]):
    _for_pages: ClassVar[bool]

    def __init__(
        self,
        bundle: BundleLike,
        *,
        threads: int | None = None,
        requests: int | None = None,
        simulate: bool = False,
        gated: bool = True,
    ) -> None:
        self.bundle = _bundle(bundle)
        if self.bundle.finds_regions != self._for_pages:
            does = "finds the text on pages" if self.bundle.finds_regions else "reads lines"
            raise InputError(
                f"{self.bundle.folder} {does}. Whole pages take both kinds: "
                "edgeocr read LINE_BUNDLE PAGE... --pages PAGE_BUNDLE"
            )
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

    def read_one(self, image: ImageSource) -> Any:
        raise NotImplementedError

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


class Reader(Pipeline, _Checked):
    """Reads line images with a bundle. Threads may share one.

    `bundle` is a folder that `edgeocr export` wrote, or `"builtin"`. By default one request runs
    on each core, which gives the most lines a second; `requests=1` gives one line all the
    `threads` instead. `simulate` runs a Jetson bundle on the CPU. `gated=False` opens a bundle
    whatever its verdict, in order to score it.
    """

    _for_pages = False


class RegionFinder(Segmenter, _Checked):
    """Gives the masks of a page bundle. It takes the arguments of `Reader`."""

    _for_pages = True


class PageReader(PagePipeline):
    """Reads whole pages with a line bundle and a page bundle. Threads may share one.

    The other arguments are those of `Reader`.
    """

    def __init__(
        self,
        lines: BundleLike = builtin.LINES,
        pages: BundleLike = builtin.PAGES,
        *,
        threads: int | None = None,
        requests: int | None = None,
        simulate: bool = False,
        gated: bool = True,
    ) -> None:
        def options(bundle: Bundle) -> dict[str, Any]:
            # One of the two may be a CPU bundle, which has nothing to simulate.
            simulated = simulate and must_simulate(bundle.manifest.artefact)
            return {"threads": threads, "requests": requests, "simulate": simulated, "gated": gated}

        lines, pages = _bundle(lines), _bundle(pages)
        with ExitStack() as opening:
            self.finder = opening.enter_context(RegionFinder(pages, **options(pages)))
            self.reader = opening.enter_context(Reader(lines, **options(lines)))
            opening.pop_all()
        self.simulated = self.finder.simulated or self.reader.simulated
        super().__init__(self.finder, self.reader)
