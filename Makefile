PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint deploy/constraints.txt

.PHONY: demo test lint install reference

demo: install
	$(BIN)/crimeforecast demo

install: .venv/installed

test: lint tests/koop/node_modules
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

reference: install
	$(BIN)/python docs/reference/generate.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(PIP) --editable .
	touch $@

.venv/installed-for-tests: .venv/installed
	$(PIP) --editable '.[test]'
	touch $@

# Koop is an ArcGIS server to test against. Without Node.js its tests are skipped.
tests/koop/node_modules: tests/koop/package.json
	if command -v npm >/dev/null; then npm install --prefix tests/koop --ignore-scripts --no-package-lock --no-audit --no-fund --silent && touch $@; fi
