PYTHON ?= python3
BIN := .venv/bin
NATIVE := setup.py $(wildcard fsmr/platform/native/*.[ch])
EXAMPLE := examples/static_data/config.yaml

# Without cached bytecode, each process that a test starts would compile fsmr again.
unexport PYTHONDONTWRITEBYTECODE

# What needs no compiler, browser, cluster or watcher.
FAST_TESTS ?= tests/core tests/config tests/formats tests/types tests/plan tests/state tests/worker tests/cli \
	tests/export/test_shipping.py tests/export/test_drop.py tests/export/test_lineage.py \
	tests/engine/test_problems.py tests/engine/test_linked.py tests/workspace/test_analysis.py tests/test_layout.py
# What Windows does in its own way: processes, open files, the store's map, the C module.
WINE_TESTS ?= tests/platform/windows tests/cli/test_terminal.py tests/store tests/export/test_destination.py tests/platform/native \
	tests/state/test_writing.py::test_a_hard_linked_file_is_not_both_moved_and_edited \
	tests/workspace/test_buffers.py::test_an_unfinished_iteration_keeps_no_attempt_open
# What the C module takes part in.
WITHOUT_C_TESTS := tests/formats/yaml tests/export/pack tests/engine/test_model.py \
	tests/engine/test_faults.py::test_killed_at_random_moments_the_store_holds_one_whole_build
# What leans most on libraries.
LOWEST_TESTS ?= tests/formats tests/config tests/store tests/export/pack tests/export/test_formats.py

.PHONY: demo extension lint check test test-slow test-lowest test-wine test-wine-all toolchains

demo: .venv/has-fsmr
	$(BIN)/fsmr build $(EXAMPLE)
	$(BIN)/fsmr get $(EXAMPLE) stations 6001

extension: dist/fsmr.vsix

dist/fsmr.vsix: $(wildcard editors/vscode/*)
	editors/vscode/pack $@

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# About a minute, and needs only Python.
check: lint
	$(BIN)/pytest -n auto --dist worksteal $(FAST_TESTS)

test: lint toolchains
	FSMR_NO_NATIVE=1 FSMR_MODEL_STEPS=80 FSMR_KILLS=3 $(BIN)/pytest -n auto $(WITHOUT_C_TESTS)
	$(BIN)/pytest -n auto --dist worksteal

# The benchmarks at a tiny scale, every way of installing, cells as LibreOffice saves them, and the extension.
test-slow: .venv/has-dev
	.ci/toolchains --slow
	$(BIN)/pytest -n auto -m slow

# With the oldest version of each library that pyproject.toml allows. LOWEST_TESTS=tests runs them all.
test-lowest: .venv/lowest/has-dev
	.venv/lowest/bin/pytest -n auto $(LOWEST_TESTS)

test-wine: .venv/has-dev
	.ci/wine -m pytest -n auto $(WINE_TESTS)

test-wine-all: .venv/has-dev
	.ci/wine -m pytest -n auto

# The compilers, the browser and Wine. A test whose program is missing is skipped, and named at the end.
toolchains: .venv/has-dev
	.ci/toolchains

# The second install adds the tests' tools, and leaves the libraries as they are.
.venv/lowest/has-dev: .venv/has-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --resolution lowest-direct -r pyproject.toml --extra dask
	$(BIN)/uv pip install --quiet --python $(@D) -e '.[dev]' pip
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-fsmr: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/has-dev: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -e '.[dev]'
	touch $@
