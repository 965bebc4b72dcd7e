PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
# pip would compile on one core. Some packages ship files for other Pythons, which can't be compiled.
COMPILE := -$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib

.PHONY: demo test test-slow lint pytest manuals

demo: .venv/installed
	$(BIN)/absacli predict examples/reviews.csv

test: .venv/installed-dev
	$(MAKE) --jobs 2 --output-sync lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python scripts/manuals --check
	$(BIN)/mypy

manuals: .venv/installed
	$(BIN)/python scripts/manuals

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

pytest: .venv/installed-dev
	$(BIN)/python -m compileall -q absacli
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev]'
	$(COMPILE)
	touch $@ .venv/installed
