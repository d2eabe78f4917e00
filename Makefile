PYTHON ?= python3
BIN := .venv/bin
SCANNER := $(wildcard src/rtpslens/scan/*.py src/rtpslens/scan/*.pyx)

.PHONY: demo test lint install clean pins

demo: install
	$(BIN)/rtpslens analyze captures/id-reuse.pcap

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed
	@$(BIN)/python -m compileall -q src

.venv/dependencies: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@

.venv/installed: .venv/dependencies pyproject.toml setup.py $(SCANNER)
	@rm -f src/rtpslens/scan/_compiled.*.so
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

clean:
	rm -rf .venv build dist src/*.egg-info src/rtpslens/scan/_compiled.*.so

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.10 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements-dev.txt
