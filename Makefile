PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run demo test lint bench

install: .venv/with-extras

run: .venv/installed
	$(BIN)/qcnode serve --config config.toml

demo: .venv/installed
	$(BIN)/qcnode demo

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet dicomsdl
	$(BIN)/python -m benchmarks

# Serving needs no torch, so `make run` does not wait for it.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-extras: .venv/installed constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,dev]"
	touch $@
