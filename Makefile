PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
BIN = $(VENV)/bin
# Two processes, whose BLAS and torch threads would only compete.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal

.PHONY: demo test test-extras bounds lint

demo: $(VENV)/.installed
	$(BIN)/gensim-fewshot demo

test: $(VENV)/.installed-dev
	$(PYTEST)

# The tests that need torch or spaCy, which the others skip until this has installed them.
test-extras: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet $(TORCH) --editable '.[encoder,spacy]'
	$(BIN)/python -c "import spacy, torch, transformers"
	$(PYTEST) -k "test_encoder or spacy"

# The same tests, with every index in the kernels checked.
bounds: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath $(VENV))/bounds $(PYTEST)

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
