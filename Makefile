PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo check test contract

install: .venv/.train

demo: .venv/.local
	$(BIN)/storygen run --pipeline local --tuples 4 --dir data/demo
	$(BIN)/storygen preview --no-prompts --dir data/demo

check: TESTS := -m 'not slow'
# Many tests wait on servers, so three workers suit two cores. mypy takes the time that they leave idle.
check test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 19 $(BIN)/mypy & types=$$!; \
	OMP_NUM_THREADS=1 $(BIN)/pytest $(TESTS) --numprocesses 3 --dist loadfile --no-loadscope-reorder; tests=$$?; \
	wait $$types && exit $$tests

# Real vLLM request validation and parsers on a CPU. It has an environment of its own, of about 3 GB.
contract: .venv-contract/.ready
	.venv-contract/bin/pytest contract

# One stamp for each extra: local, train or dev.
.venv/.%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[$*]'
	touch $@

.venv-contract/.ready: pyproject.toml contract/install.py
	$(PYTHON) -m venv .venv-contract
	.venv-contract/bin/python contract/install.py
	touch $@
