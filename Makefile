PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install
INSTALLER := $(PIP_INSTALL)
INSTALL := $(INSTALLER) --quiet --constraint constraints.txt
# The tests start many processes, and each would otherwise compile semmem again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint constraints

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py

test: $(VENV)/.base
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --without-extras --ignore tests/data_sets

test-all: $(VENV)/.all $(VENV)/.node $(VENV)/.hosts
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(TESTS)

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites constraints.txt from what is installed.
constraints: $(VENV)/.all
	{ echo "# The versions that the tests last passed with. Written by: make constraints"; \
	  $(BIN)/python -m pip freeze --exclude-editable | grep '==' | sed 's/+cpu$$//'; } > constraints.txt

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[test]'
	touch $@

# The gateway is tested with MCP's TypeScript client, and with servers from npm.
$(VENV)/.node: tests/servers/node/package.json
	mkdir -p $(VENV)/node
	cp $< $(VENV)/node
	cd $(VENV)/node && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

# `semmem install` and the hook are tested in real coding agents.
$(VENV)/.hosts: tests/hosts/package.json
	mkdir -p $(VENV)/hosts
	cp $< $(VENV)/hosts
	cd $(VENV)/hosts && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

# PyTorch goes in first, by its exact version and with pip, which may know of a local CPU build.
# Compiling every module of the extras would take minutes, and the tests import few of them.
$(VENV)/.all: $(VENV)/.base
	$(PIP_INSTALL) --quiet --no-compile --no-deps torch==2.13.0
	$(INSTALL) --no-compile --editable '.[test-all,lint]'
	touch $@
