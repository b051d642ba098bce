PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt -e
# Options for the comparison or a check, such as: make report ARGS="--instances 100"
ARGS ?=

.PHONY: install report lint test bench check-install check-docs

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A comparison needs none of the tools and peers.
.venv/runnable: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[cluster,dev,peers]"
	touch .venv/runnable $@

report: .venv/runnable
	$(BIN)/python -m benchmarks.compare $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2

bench: install
	$(BIN)/pytest --benchmark-only

check-install: install
	$(BIN)/python -m tests.shipping.installs $(ARGS)

check-docs: install
	$(BIN)/python -m tests.shipping.examples $(ARGS)
