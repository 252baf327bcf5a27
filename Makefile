PYTHON ?= python3
BIN := .venv/bin
SERVE ?= 1
DATA ?= data
# One more than two cores, since many tests wait for a server, a lease or a browser.
JOBS ?= 3

# .ci/run puts buf, helm and the other programs from conda-forge here.
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin
# Read by the shell, so that any character may stand in the path.
export LIKEWISE_MAKE_SOURCE := $(value SOURCE)

.PHONY: run setup test lint check-install check-woocommerce stubs docs baseline cluster chaos

run: .venv/.ready
	@$(BIN)/likewise $(if $(value SOURCE),run "$$LIKEWISE_MAKE_SOURCE",demo) $(if $(filter 0,$(SERVE)),--no-serve)

setup: .venv/.ready

# Tests marked `programs` need Chromium, Redis and the like: .ci/run installs those, and sets ALL=1.
test: .venv/.ready-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $(JOBS) --dist loadgroup --no-loadscope-reorder \
		$(if $(ALL),,-m "not programs") $(ARGS)

lint: .venv/.ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/python scripts/generate_async_types.py --check
	$(BIN)/python -m scripts.generate_docs --check
	buf lint
	buf breaking --against protos/baseline.binpb

check-install:
	PYTHON=$(PYTHON) scripts/check_install.sh

check-woocommerce: .venv/.ready-dev
	$(if $(SHOP),,$(error Name the shop's folder with SHOP=FOLDER; see docs/exports.md))
	$(BIN)/python -m scripts.check_woocommerce "$(SHOP)"

stubs: .venv/.ready-dev
	$(BIN)/python scripts/generate_stubs.py
	$(BIN)/python scripts/generate_async_types.py

docs: .venv/.ready-dev
	$(BIN)/python -m scripts.generate_docs

baseline: .venv/.ready-dev
	$(BIN)/python -m tests.released.record

cluster: .venv/.ready-dev
	$(BIN)/likewise cluster $(ARGS)

chaos: .venv/.ready-dev
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench-%: .venv/.ready-bench
	$(BIN)/python -m benchmarks.$(subst -,_,$*) --data "$(DATA)" $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Likewise needs Python 3.11 or newer; name one with PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/.ready-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	touch $@ .venv/.ready

.venv/.ready-bench: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e '.[bench]'
	@# cblearn asks for NumPy 1, and works with 2.
	$(BIN)/python -m pip install -c constraints.txt --no-deps cblearn
	touch $@ .venv/.ready
