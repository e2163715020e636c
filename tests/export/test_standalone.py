import json

import numpy as np
import onnx
import onnxruntime
import pytest
from msgspec.structs import replace
from onnx import TensorProto, helper

from edgeocr import Reader
from edgeocr.export.standalone import make_standalone
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec


@pytest.mark.parametrize("padding", ["mean", "edge", "grey", "black"])
@pytest.mark.parametrize("colour", ["grey", "rgb"])
def test_the_graph_pads_exactly_as_python_does(padding, colour, tmp_path):
    spec = replace(Spec(charset=("a",)), padding=padding, colour=colour)
    given, got = (
        helper.make_tensor_value_info(name, TensorProto.UINT8, None) for name in ("pixels", "out")
    )
    graph = helper.make_graph(
        [helper.make_node("Identity", ["pixels"], ["out"])], "g", [given], [got]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, tmp_path / "g.onnx")
    make_standalone(tmp_path / "g.onnx", spec)
    session, rng = onnxruntime.InferenceSession(tmp_path / "g.onnx"), np.random.default_rng(0)
    for width in (1, 32, 33, 257, 1279, 1280):
        lines = rng.integers(256, size=(2, 32, width, spec.channels), dtype=np.uint8)
        (padded,) = session.run(None, {"pixels": lines})
        assert np.array_equal(
            padded,
            stack(list(lines[..., 0] if colour == "grey" else lines), spec.bucket(width), spec),
        )


def test_the_file_alone_reads_as_reader_does(exported, samples):
    bundle = exported("mobile-int8")
    session = onnxruntime.InferenceSession((bundle / "model.onnx").read_bytes())
    classes = json.loads(session.get_modelmeta().custom_metadata_map["edgeocr"])["classes"]
    assert [each.domain for each in onnx.load(bundle / "model.onnx").opset_import] == [""]
    with Reader(bundle) as reader:
        for line in samples[:40]:
            pixels = load_line(line.image, reader.spec)[None, :, :, None]
            ((ids,),) = session.run(["ids"], {"pixels": pixels})
            text = "".join(
                classes[each] for step, each in enumerate(ids) if not step or each != ids[step - 1]
            )
            assert text.strip() == reader.read_one(line.image).text


def test_a_decoder_that_runs_outside_the_graph_is_refused(cli):
    finished = cli("export", "--target", "mobile-int8", "--decoder", "prefix")
    assert finished.code == 2 and "drop --decoder" in finished.err
