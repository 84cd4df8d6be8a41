PYTHON ?= python3
BIN := .venv/bin

.PHONY: run ui test lint wheel-check benchmark

run: .venv/.runs
	@$(BIN)/attribution refresh data

ui: .venv/.runs
	$(BIN)/attribution ui data

test: .venv/.tests
	$(BIN)/pytest -q -rfEs -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/.tests
	bash .ci/wheel-check $(PYTHON)

benchmark: .venv/.runs
	$(BIN)/pip install -q -c constraints.txt -e '.[benchmark]'
	$(BIN)/python benchmarks/peers.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runs: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; the first time takes a minute or two." >&2
	@$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/.tests: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.runs
