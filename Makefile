PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := examples/static_data/config.yaml

.PHONY: demo test

demo: .venv/has-fsmr
	$(BIN)/fsmr build $(EXAMPLE)
	$(BIN)/fsmr get $(EXAMPLE) stations 6001

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-fsmr: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@
