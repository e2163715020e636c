import shutil

import pytest
from msgspec.structs import replace

from edgeocr.builtin import bundle_path
from edgeocr.bundle.folder import Bundle
from edgeocr.errors import InputError


@pytest.fixture
def bundle(tmp_path):
    return Bundle.open(shutil.copytree(bundle_path("builtin"), tmp_path / "bundle"))


def test_two_gates_that_overlap_both_keep_their_verdicts(bundle):
    (verdict,) = bundle.manifest.verdicts
    for cpu in ("one", "other"):
        bundle.record(replace(verdict, machine=replace(verdict.machine, cpu=cpu)))
    recorded = Bundle.open(bundle.folder).manifest.verdicts
    assert [each.machine.cpu for each in recorded[1:]] == ["one", "other"]


def test_a_verdict_is_not_written_into_a_bundle_exported_meanwhile(bundle):
    newer = Bundle(bundle.folder, replace(bundle.manifest, files={"model.onnx": "new"})).save()
    with pytest.raises(InputError, match="was replaced"):
        bundle.record(bundle.manifest.verdicts[0])
    assert Bundle.open(bundle.folder) == newer
