# Needs only Python 3.11 or later and make. uv is installed into .tools on first use.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# With worksteal, a worker keeps neighbouring tests, which share their imports and fixtures.
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
READY := .venv/.ready
DEMO := .venv/.demo
PLOTS := .venv/.plots
PEERS := .venv/.peers
AGENTS := build/agents/.ready
WINDOWS := build/windows/.ready
# Without cached bytecode, every test process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

CORE_TESTS := tests/model tests/mcp_tests tests/server tests/providers tests/fql
CORE_TESTS += tests/behaviour/test_remember.py tests/faults/test_moved_files.py
CORE_TESTS += tests/faults/test_failover.py tests/faults/test_forks.py::test_forks_under_load_with_the_model
CORE_TESTS += tests/agents/test_setup.py
CORE_TESTS += tests/search/test_vectors.py tests/formats/test_notes.py tests/terminal/test_shell.py
CORE_TESTS += tests/search/test_against_reference.py::test_facts_with_nothing_to_index_fill_a_block
# It passes `dimensions`, which the oldest hub client does not take.
CORE_TESTS += --deselect 'tests/providers/test_embedders.py::test_one_text_gives_one_vector[huggingface]'
# Old libraries use what newer ones have deprecated.
OLD_WARNINGS := -W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning
SLOW_TESTS := tests/faults tests/explorer tests/integrations tests/providers tests/test_typescript.py
AGENT_TESTS := tests/agents/test_real_agents.py
FRAMEWORK_TESTS := tests/integrations/test_tools.py tests/integrations/test_langgraph.py

# Makes the environment build/lowest/$(1), with the lower bounds of the extras $(2).
define at_lowest
	$(UV) venv --quiet --clear --python .tools/bin/python build/lowest/$(1)
	.tools/bin/python tests/lowest.py $(2) > build/lowest/$(1)/pins.txt
	$(UV) pip install --quiet --python build/lowest/$(1) --editable . \
		--requirements build/lowest/$(1)/pins.txt pytest pytest-xdist hypothesis pyte fraise-sdk==0.3.0
endef

.PHONY: demo dev test test-slow test-agents test-lowest test-windows lint format clean recall fit bench bench-smoke
.PHONY: hooks changes person faults fuzz soak fixture
.PHONY: screenshot explorer-speed

demo: $(DEMO) ## Store some facts and find them again
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

dev: $(DEMO) ## Run a server on a scratch store, with debug logs
	$(BIN)/fraise serve --db build/dev.db --log-level debug

test: $(READY) ## Run the tests, but for the slow ones
	$(PYTEST) $(addprefix --ignore ,$(SLOW_TESTS) $(AGENT_TESTS))

test-slow: $(READY) ## Run the tests of faults, the browser, other libraries and TypeScript
	$(PYTEST) $(SLOW_TESTS)

test-agents: $(READY) $(AGENTS) ## Run the real coding agents against a fake model; needs npm and Linux
	$(PYTEST) $(AGENT_TESTS)

test-windows: $(WINDOWS) ## Run the tests that bear on the platform under Wine; needs micromamba
	tests/windows/wine.sh pytest -k 'not postgres' $(or $(ARGS),@tests/windows/selection.txt)

# The frameworks get an environment of their own, since they need more than Fraise's own bounds.
test-lowest: | $(UV) ## Run the core tests on the oldest release of each library that is allowed
	$(call at_lowest,core,core postgres openai anthropic)
	build/lowest/core/bin/pytest -n 2 $(OLD_WARNINGS) $(CORE_TESTS)
	$(call at_lowest,frameworks,claude-agent-sdk openai-agents langgraph pydantic-ai)
	build/lowest/frameworks/bin/pytest -n 2 $(OLD_WARNINGS) $(FRAMEWORK_TESTS)

faults: $(READY) ## Run the long form of the fault suite
	FAULTS=long $(BIN)/pytest tests/faults -rP

DURATION ?= 600
LIBFUZZER = -max_total_time=$(DURATION) -timeout=60 -print_final_stats=1 -artifact_prefix=build/fuzz/

fuzz: $(READY) ## Fuzz FQL, import and the HTTP API, for DURATION seconds each
	$(UV) sync --locked --inexact --all-extras --group fuzz --python .tools/bin/python
	@mkdir -p build/fuzz
	$(BIN)/python fuzz/fql.py build/fuzz/fql $(LIBFUZZER)
	$(BIN)/python fuzz/importers.py build/fuzz/importers $(LIBFUZZER)
	PYTHONPATH=tests $(BIN)/python fuzz/api.py $(DURATION)

soak: $(READY) ## Watch a server's memory under a mixed load, for DURATION seconds
	PYTHONPATH=tests $(BIN)/python fuzz/soak.py $(DURATION)

fixture: $(READY) ## Write the store fixture of a new format; it overwrites none
	$(BIN)/python tests/fixtures/make_store.py

lint: $(READY) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Mend what the linter can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

include packaging/targets.mk

recall: $(PLOTS) ## Measure recall on the public sets and our own, beside FTS5
	$(BIN)/python -m benchmarks.recall $(ARGS)

hooks: $(READY) ## Replay real coding sessions through the hook; ARGS=--fit fits its weights
	$(BIN)/python -m benchmarks.hooks $(ARGS)

changes: $(PLOTS) ## Measure how recall treats facts that have changed
	$(BIN)/python -m benchmarks.recall.changes $(ARGS)

person: $(READY) ## Measure the brief about a person on Memora; ARGS="--data PATH", and --fit
	$(BIN)/python -m benchmarks.recall.person $(ARGS)

fit: $(PLOTS) ## Fit the ranking's weights again
	$(BIN)/python -m benchmarks.recall.fit $(ARGS)

bench: $(PEERS) ## Measure speed against the peers; ARGS="--help" lists the options
	$(BIN)/python -m benchmarks.speed $(ARGS)
	$(BIN)/python -m benchmarks.speed $(ARGS) --render build/speed

bench-smoke: SMOKE := --data stand-in --cache build/smoke/cache --results build/smoke/results.json
bench-smoke: $(PEERS) ## Run the whole speed benchmark at a tiny size, to see that it works
	rm -rf build/smoke
	$(BIN)/python -m benchmarks.speed $(SMOKE) --sizes 300 --seconds 0.05 --rounds 1
	$(BIN)/python -m benchmarks.speed $(SMOKE) --render build/smoke

screenshot: $(READY) ## Retake docs/images/explorer.png; needs Chromium
	PYTHONPATH=tests $(BIN)/python -m explorer.screenshot

explorer-speed: $(READY) ## Time the explorer on 100,000 facts; needs Chromium
	PYTHONPATH=tests $(BIN)/python -m explorer.measure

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
	$(UV) sync --locked --inexact --all-extras --python .tools/bin/python
	@touch $@

$(AGENTS): tests/agents/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --no-audit --no-fund --no-package-lock
	@touch $@

$(WINDOWS): pyproject.toml uv.lock tests/windows/wine.sh | $(UV)
	UV=$(UV) tests/windows/wine.sh prepare
	@touch $@

$(PLOTS): $(READY)
	$(UV) sync --locked --inexact --all-extras --group bench --python .tools/bin/python
	@touch $@

$(PEERS): $(READY)
	$(UV) sync --locked --inexact --all-extras --group bench --group peers \
		--python .tools/bin/python
	@touch $@
