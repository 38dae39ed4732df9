# Needs only Python 3.11 or later and make. uv is installed into .tools on first use.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready
DEMO := .venv/.demo

.PHONY: demo dev test lint format clean

demo: $(DEMO) ## Store some facts and find them again
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

dev: $(DEMO) ## Run a server on a scratch store, with debug logs
	$(BIN)/fraise serve --db build/dev.db --log-level debug

test: $(READY) ## Run the tests
	$(BIN)/pytest -n 2

lint: $(READY) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Mend what the linter can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

clean: ## Remove everything that make has built
	rm -rf .venv .tools build dist

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.13.15'

# The demo needs only Fraise itself, which is far less to download than the tests do.
$(DEMO): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --no-dev --compile-bytecode --python .tools/bin/python
	@touch $@

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --all-extras --compile-bytecode --python .tools/bin/python
	@touch $@
