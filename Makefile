PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := .venv-lowest
LOWEST_TESTS := tests/test_dependencies.py tests/storage/test_stored_formats.py tests/tables/test_reading.py \
	tests/test_docs.py -k 'not tutorial and not stored_job'

.PHONY: install study test test-services test-wheel test-lowest lint types linked benchmark

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable ".[dev,dask,onnx]"
	touch $@

study: $(INSTALLED)
	$(BIN)/somrbf study

# Many tests start a command, and each would compile the package anew where Python writes no bytecode.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q somrbf flows tasks
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The tests that need S3, Dask or a work pool, and the slow ones that kill and restart servers.
test-services: export PATH := $(PATH):$(CURDIR)/.venv/services/bin
test-services: $(INSTALLED)
	scripts/install-services .venv/services
	scripts/install-export-tools .venv/export-tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/services

test-wheel:
	$(PYTHON) scripts/check_install.py

# The lowest version of each library that pyproject.toml allows, and that has a wheel for this Python.
test-lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: --no-binary liac-arff \
		--extra dask --extra onnx --output-file $(LOWEST)/requirements.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) --requirements $(LOWEST)/requirements.txt \
		--editable . hypothesis pandas pytest xlsxwriter
	$(LOWEST)/bin/pytest $(LOWEST_TESTS)

benchmark:
	$(PYTHON) benchmarks/run.py

lint: $(INSTALLED) linked
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/linked && ../../$(BIN)/lint-imports --no-logo --no-cache ../../pyproject.toml

types: $(INSTALLED) linked
	cd build/linked && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache \
		somrbf ../../tests/typed_usage.py

# mypy and import-linter cannot follow package-dir, so they read links laid out as the installed package.
linked:
	rm -rf build/linked && mkdir -p build/linked/somrbf
	@ln -s $(addprefix $(CURDIR)/,$(wildcard somrbf/*) flows tasks) build/linked/somrbf/
