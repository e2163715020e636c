import json
import subprocess
import sys

BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "nncf", "openvino", "tensorrt", "lmdb"]))
from edgeocr.cli.main import main
main()
"""


def test_the_base_install_is_told_how_to_get_the_rest():
    printed = subprocess.check_output([sys.executable, "-c", BASE_INSTALL, "doctor", "--json"])
    diagnosis = json.loads(printed)
    targets = {each["target"]: each for each in diagnosis["targets"]}
    statuses = [targets[name]["status"] for name in ("onnx", "cpu-int8", "jetson-int8")]
    assert statuses == ["runs", "missing", "simulated"]
    assert "pip install '.[openvino]'" in targets["cpu-int8"]["remedy"]
    assert "pip install '.[export]'" in diagnosis["tools"]["export"]


def test_the_text_holds_what_the_json_does(cli):
    diagnosis, done = cli("doctor", "--json").json, cli("doctor")
    assert done.code == 0
    rows = [row.split()[:2] for row in done.out.splitlines()]
    assert all([each["target"], each["status"]] in rows for each in diagnosis["targets"])
    assert " ".join(diagnosis["machine"]["features"]) in done.out
