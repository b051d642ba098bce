PYTHON ?= python3
BIN := .venv/bin
# Options for the comparison, such as: make report ARGS="--instances 100"
ARGS ?=

.PHONY: install report test lint bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[cluster,dev,peers]"
	touch $@

report: install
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
