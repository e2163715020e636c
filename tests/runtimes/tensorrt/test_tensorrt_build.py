import signal
import threading

import pytest

from edgeocr.errors import InputError, UnavailableError
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import build_progress
from edgeocr.runtimes.tensorrt.build import build_engine
from tests.fakes.graphs import HEIGHT, node_named, shapes, small_model
from tests.fakes.tensorrt import VERSIONS, Machine

ALWAYS_FLOAT = {"brightest", "planes", "normalise", "pool", "logits", "softmax", "confidence"}


def build(machine, model, precision, all_shapes=None):
    options = SessionOptions(precision, all_shapes or shapes())
    build_engine(machine.trt, model.SerializeToString(), options)
    return machine.builds[-1]


@pytest.mark.parametrize("version", ["8.6", "10.3"])
class TestWeakTyping:
    def test_what_the_graph_left_in_float32_is_pinned_and_nothing_else(self, version):
        plan = build(Machine(version), small_model("fp16", "fp32", "fp16"), "fp16")
        assert plan.flags == {"FP16", "OBEY_PRECISION_CONSTRAINTS"}
        assert plan.pinned == ALWAYS_FLOAT | {"kernel1", "conv1", "relu1"}

    def test_an_int8_graph_without_fp16_parts_gets_no_fp16(self, version):
        plan = build(Machine(version), small_model("int8", "fp32"), "int8")
        assert (plan.flags, plan.pinned) == ({"INT8"}, set())

    def test_pins_stay_off_the_int8_layers_of_a_mixed_graph(self, version):
        plan = build(Machine(version), small_model("int8", "int8", "fp16"), "int8")
        assert plan.flags == {"INT8", "FP16", "OBEY_PRECISION_CONSTRAINTS"}
        assert plan.pinned == ALWAYS_FLOAT | {"relu1"}


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_tensorrt_11_gets_no_flags(precision):
    assert build(Machine("11"), small_model(precision), precision).flags == set()


@pytest.mark.parametrize(("kind", "precision"), [("fp16", "int8"), ("int8", "fp16")])
def test_an_engine_is_never_labelled_with_another_precision(kind, precision):
    with pytest.raises(InputError, match=f"cannot run as {precision}"):
        build(Machine("10.3"), small_model(kind), precision)


def test_other_precisions_are_refused():
    with pytest.raises(UnavailableError, match="not in bf16"):
        build(Machine("10.3"), small_model("fp32"), "bf16")


def test_shapes_that_the_graph_cannot_take_are_refused():
    with pytest.raises(InputError, match=r"not \(1, 8, 32, 1\)"):
        build(Machine("10.3"), small_model("fp16", width=64), "fp16", [(1, HEIGHT, 32, 1)])


def test_the_parsers_complaint_names_the_node():
    model = small_model("fp16")
    node_named(model, "relu0").op_type = "Det"
    with pytest.raises(UnavailableError, match="relu0"):
        build(Machine("8.6"), model, "fp16")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_long_build_reports_progress_and_warnings(version, monkeypatch, capsys):
    machine, reported, reports = Machine(version), threading.Semaphore(0), []
    monkeypatch.setattr(build_progress, "SECONDS_BETWEEN_REPORTS", 0.01)
    monkeypatch.setattr(build_progress, "say", lambda s: (reports.append(s), reported.release()))

    def linger():
        machine.log("WARNING", "3 weights are subnormal")
        machine.log("VERBOSE", "chatter")
        for _ in range(len(reports) + 2):
            assert reported.acquire(timeout=60)

    machine.during_build = linger
    build(machine, small_model("fp16"), "fp16")
    assert any("Building engine 1/2" in report for report in reports) == (version != "8.6")
    assert capsys.readouterr().err == "TensorRT: 3 weights are subnormal\n"


def test_ctrl_c_stops_the_build(monkeypatch):
    machine, stopping = Machine("10.3"), threading.Event()
    monkeypatch.setattr(build_progress, "SECONDS_BETWEEN_REPORTS", 0.01)

    def interrupt_once(message):
        if "Stopping" in message:
            stopping.set()
        else:
            signal.default_int_handler(signal.SIGINT, None)

    def linger():
        assert stopping.wait(60)

    monkeypatch.setattr(build_progress, "say", interrupt_once)
    machine.during_build = linger
    with pytest.raises(KeyboardInterrupt):
        build(machine, small_model("fp16"), "fp16")
    assert not machine.builds
