PYTHON ?= python$(shell cat .python-version)
# The device side's tests run again in this Python, with no torch. JetPack 6 has 3.10.
DEVICE_PYTHON ?= $(PYTHON)

BIN := .venv/bin
DEVICE_BIN := .venv-device/bin
DEVICE_TESTS := $(addprefix tests/,bundle data devices gate pages reading runtimes text) \
	$(addprefix tests/cli/test_,bench.py device_faults.py doctor.py)
PINS := pyproject.toml constraints.txt

.PHONY: demo test lint test-device test-host

demo: .venv/.export
	$(BIN)/edgeocr export --target cpu-int8

test: lint test-device test-host

test-host: .venv/.dev .venv-device/.ready
	EDGEOCR_TEST_DEVICE_PYTHON=$(abspath $(DEVICE_BIN))/python OMP_NUM_THREADS=1 \
		$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-device: .venv-device/.ready
	PYTHONPATH=.venv-device/fakes-need $(DEVICE_BIN)/pytest -q $(DEVICE_TESTS)

# The stamp's name is the extra to install.
.venv/.%: $(PINS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[$*]'
	touch $@

.venv-device/.ready: $(PINS)
	test -d .venv-device || $(DEVICE_PYTHON) -m venv .venv-device
	$(DEVICE_BIN)/pip install -q -c constraints.txt -e '.[openvino]' pytest hypothesis
# The TensorRT fakes read graphs with onnx, which must stay out of the device's own install.
	$(DEVICE_BIN)/pip install -q -c constraints.txt --upgrade --no-deps \
		--target .venv-device/fakes-need onnx ml_dtypes
	touch $@
