PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install study test test-services test-wheel lint types benchmark

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable ".[dev,dask]"
	touch $@

study: $(INSTALLED)
	$(BIN)/somrbf study

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that need S3, Dask or a work pool, and the slow ones that kill and restart servers.
test-services: export PATH := $(PATH):$(CURDIR)/.venv/services/bin
test-services: $(INSTALLED)
	scripts/install-services .venv/services
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/services

test-wheel:
	$(PYTHON) scripts/check_install.py

benchmark:
	$(PYTHON) benchmarks/run.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow package-dir, so it reads a tree of links laid out as the installed package.
types: $(INSTALLED)
	rm -rf build/typed && mkdir -p build/typed/somrbf
	ln -s $(addprefix $(CURDIR)/,$(wildcard somrbf/*) flows tasks) build/typed/somrbf/
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache somrbf
