PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --constraint deploy/constraints.txt
# On Linux, PyPI's torch brings several GB of CUDA that is never used. CI, or an empty index, skips the attempt.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
TRY_CPU_WHEEL := $(and $(TORCH_INDEX),$(filter Linux,$(shell uname)),$(if $(CI),,yes))

.PHONY: demo test lint install reference torch constraints

demo: install
	$(BIN)/crimeforecast demo

install: $(VENV)/installed

test: lint tests/koop/node_modules $(VENV)/oldest-duckdb
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

reference: install
	$(BIN)/python docs/reference/generate.py

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(MAKE) --no-print-directory torch
	$(PIP) --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(PIP) --editable '.[test]'
	touch $@

# Without its dependencies, which come from the usual index along with ours.
torch:
ifeq ($(TRY_CPU_WHEEL),)
	$(PIP) --no-deps torch
else
	@$(PIP) --no-deps --retries 0 --timeout 5 --index-url $(TORCH_INDEX) torch 2>/dev/null || { \
		echo "No CPU wheel of PyTorch from $(TORCH_INDEX), so taking the usual one, which is several GB."; \
		$(PIP) --no-deps torch; }
endif

# Pins what is installed, without local versions such as +cpu.
constraints:
	pins=$$($(BIN)/pip list --format freeze --exclude crimeforecast --exclude pip) && \
		printf '# The tested versions. Written by `make constraints`.\n%s\n' "$$pins" \
		| sed 's/+.*//' >deploy/constraints.txt

# The oldest client that must be able to read the published store.
$(VENV)/oldest-duckdb: | $(VENV)/installed
	$(BIN)/pip install --quiet --no-deps --only-binary :all: --target $@ 'duckdb==1.2.*'

# Koop is an ArcGIS server to test against. Without Node.js its tests are skipped.
tests/koop/node_modules: tests/koop/package.json
	if command -v npm >/dev/null; then npm install --prefix tests/koop --ignore-scripts --no-package-lock --no-audit --no-fund --silent && touch $@; fi
