PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
BIN = $(VENV)/bin

.PHONY: demo test test-encoder bounds lint

demo: $(VENV)/.installed
	$(BIN)/gensim-fewshot demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest

# The tests that need torch, which the others skip until this has installed it.
test-encoder: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet $(TORCH) --editable '.[encoder]'
	$(BIN)/python -c "import torch, transformers"
	$(BIN)/python -m pytest tests/test_encoder.py

# The same tests, with every index in the kernels checked.
bounds: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath $(VENV))/bounds $(BIN)/python -m pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy gensim_fewshot
	$(BIN)/lint-imports --no-cache

$(VENV)/.installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --editable '.[annoy]' || echo "annoy needs a C++ compiler: skipping its tests"
	touch $@
