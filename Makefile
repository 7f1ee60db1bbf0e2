PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install study test lint types benchmark

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable ".[dev]"
	touch $@

study: $(INSTALLED)
	$(BIN)/somrbf study

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow package-dir, so it reads a tree of links laid out as the installed package.
types: $(INSTALLED)
	rm -rf build/typed && mkdir -p build/typed/somrbf
	ln -s $(addprefix $(CURDIR)/,$(wildcard somrbf/*) flows tasks) build/typed/somrbf/
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache somrbf
