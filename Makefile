PYTHON ?= python3
BIN := .venv/bin
TOOLCHAINS := .venv/toolchains
NATIVE := setup.py $(wildcard fsmr/native/*.[ch])
EXAMPLE := examples/static_data/config.yaml

# Without cached bytecode, each process that a test starts would compile fsmr again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test toolchains

demo: .venv/has-fsmr
	$(BIN)/fsmr build $(EXAMPLE)
	$(BIN)/fsmr get $(EXAMPLE) stations 6001

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto
	FSMR_NO_NATIVE=1 $(BIN)/pytest -n auto tests/loaders/yaml tests/worker tests/engine/test_model.py tests/engine/test_faults.py

# The compilers that the tests of generated code skip without, apart from g++. See tests/toolchains.py.
toolchains: $(TOOLCHAINS)/has-typescript $(TOOLCHAINS)/has-dotnet

$(TOOLCHAINS)/has-typescript: | $(BIN)/python
	npm install --silent --no-package-lock --prefix $(TOOLCHAINS)/typescript typescript@7 @types/node@20
	touch $@

$(TOOLCHAINS)/has-dotnet: | $(BIN)/python
	mkdir -p $(TOOLCHAINS)
	if ! dotnet --list-sdks 2>/dev/null | grep -q '^8\.'; then \
		conda=$$(command -v micromamba || command -v mamba || command -v conda) \
			|| { echo "Install the .NET 8 SDK, or micromamba to fetch it with" >&2; exit 1; }; \
		"$$conda" create --yes --quiet --prefix "$(CURDIR)/$(TOOLCHAINS)/dotnet" --channel conda-forge dotnet-sdk=8; \
	fi
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-fsmr: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/has-dev: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@
