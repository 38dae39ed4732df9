# What is released. Everything lands in dist/, and dist/checksums.txt lists it.
EXECUTABLE := build/executable/.built
LINUX_FILES := build/linux/.staged
SOURCES := pyproject.toml uv.lock $(shell find src -type f -not -name '*.pyc')
ROUTES ?= wheel git executable deb

.PHONY: wheel executable deb rpm image smoke lint-packaging check-wheels

wheel: | $(UV) ## Build the sdist, and the wheel from it
	$(UV) build --quiet
	packaging/checksums.sh

executable: $(EXECUTABLE) ## Build the executable that needs no Python, and its archive
	packaging/checksums.sh

deb rpm: $(LINUX_FILES) ## Build a Linux package around the executable
	rm -f dist/*.$@
	packaging/linux/package.sh $@
	packaging/checksums.sh

image: ## Build the container image
	docker build --tag fraisedb .

smoke: $(READY) $(filter-out git,$(ROUTES)) ## Install by each of ROUTES, use it, and remove it
	for route in $(ROUTES); do UV=$(UV) packaging/smoke/install.sh $$route || exit; done

check-wheels: | $(UV) ## Check that every library has a wheel on Linux, Windows and macOS
	UV=$(UV) packaging/wheels.sh

lint-packaging: deb rpm ## Lint the scripts, the packages, the workflows and the compose file
	packaging/lint.sh

$(EXECUTABLE): $(SOURCES) $(wildcard packaging/executable/*) | $(UV)
	UV=$(UV) packaging/executable/build.sh
	@touch $@

$(LINUX_FILES): $(EXECUTABLE) $(wildcard packaging/linux/*.*)
	packaging/linux/stage.sh
	@touch $@
