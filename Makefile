# Each target builds .venv from requirements.txt first. To choose the Python: make lab PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: lab install test lint site parity benchmark lock

lab: $(INSTALLED)
	$(BIN)/nnlab lab

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest
	$(BIN)/nnlab validate

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

site: $(INSTALLED)
	$(BIN)/python docs/build_site.py

parity: $(INSTALLED)
	$(BIN)/python -m nnlab.checks.parity docs/parity.md

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks

# Needs uv. Keeps the locked versions; make lock UPGRADE=--upgrade moves them.
lock:
	echo '-e .[dev,site]' | uv pip compile - --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.txt $(UPGRADE)

$(INSTALLED): requirements.txt | $(BIN)/pip
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nnlab needs Python 3.11 or newer. Name one: make lab PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
