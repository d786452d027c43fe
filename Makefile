# Each target installs what it needs into $(VENV), at the versions in constraints.txt.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: example test test-remaining lint docs judges clean

# Compile the Fashion-MNIST example, and print its accuracy, memory and speed.
example: $(VENV)/.installed
	$(BIN)/python examples/fashion_mnist/evaluate.py

# Tests skip without the packages of `make judges`, or the programs that .ci/run installs.
test: $(VENV)/.installed-test
	$(PYTEST)

# What the last `make test` did not pass. Here a missing package or program is a failure.
# Status 5 means that nothing remained.
test-remaining: $(VENV)/.installed-test
	NPU_MLIR_NO_SKIPS=1 $(PYTEST) --remaining || [ $$? = 5 ]

lint: $(VENV)/.installed-test
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerate the pages that are written from the code.
docs: $(VENV)/.installed
	$(BIN)/npu-translate --list-operators -o docs/operators.md
	$(BIN)/npu-opt --reference passes > docs/passes.md
	$(BIN)/npu-opt --reference dialects > docs/dialects.md
	$(BIN)/python -m npu_mlir.targets.tables docs/targets.md

# tosa-tools pins older numpy, ml-dtypes and flatbuffers, but runs with those in constraints.txt.
judges: $(VENV)/.installed-judges
	$(INSTALL) --no-deps tosa-tools

clean:
	rm -rf build .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "needs Python 3.11 or newer")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e '.[$*]'
	touch $@ $(VENV)/.installed
