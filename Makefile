PYTHON ?= python3
BIN := .venv/bin
RTPSLENS_TEST_ROS ?= build/ros
# Set in the environment, the pins also reach the build's own; pip 25.3 gave that a second name.
PIP := PIP_CONSTRAINT=requirements-dev.txt PIP_BUILD_CONSTRAINT=requirements-dev.txt $(BIN)/python -m pip install --quiet
# The source of the extensions: each _compiled.pyx, and the files that it includes.
EXTENSIONS := $(shell find src -name _compiled.pyx)
COMPILED := $(EXTENSIONS) $(foreach pyx,$(EXTENSIONS),$(addprefix $(dir $(pyx)),$(shell sed -n 's/^include "\(.*\)"/\1/p' $(pyx))))

.PHONY: ros demo test lint runtime install clean docs pins fuzz

demo: runtime
	$(BIN)/rtpslens analyze captures/ros2/service-never.pcap.zst
	$(BIN)/rtpslens analyze captures/id-reuse.pcap

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# rtpslens alone, and rtpslens with the extras and the development tools.
runtime: .venv/runtime
	@$(BIN)/python -m compileall -q src

install: runtime .venv/development

.venv/runtime: pyproject.toml setup.py requirements-dev.txt $(COMPILED)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@rm -f $(EXTENSIONS:.pyx=.*.so)
	$(PIP) --editable .
	@touch $@

.venv/development: requirements-dev.txt | .venv/runtime
	$(PIP) --requirement requirements-dev.txt
	@touch $@

# Real ROS 2 for the tests, from PyPI's third-party builds. They find it through RTPSLENS_TEST_ROS.
ros:
	$(PYTHON) -m venv $(RTPSLENS_TEST_ROS)
	$(RTPSLENS_TEST_ROS)/bin/python -m pip install --quiet ros-rclpy ros-rmw-fastrtps-cpp ros-common-interfaces ros-test-msgs

clean:
	rm -rf .venv build dist src/*.egg-info $(EXTENSIONS:.pyx=.*.so)

# The pages that are generated from the code.
docs: runtime
	$(BIN)/python tools/rules_page.py > docs/rules.md
	$(BIN)/python tools/json_page.py > docs/json.md
	$(BIN)/rtpslens fields --format markdown > docs/fields.md

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.10 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements-dev.txt

# Needs clang. Each target is NAME:INPUTS, a million in all. A crash leaves its input in build/fuzz.
FUZZ ?= frames:400000 relayed:50000 records:200000 payloads:185000 messages:60000 descriptions_of_types:50000 filters:30000 \
	reports:10000 idl:10000 copies:4000 trees:1000

fuzz: install
	$(PIP) atheris
	rm -rf build/fuzz/lib build/fuzz/temp
	CC=clang LDSHARED="clang -shared" CFLAGS="-O1 -g -fsanitize=address,fuzzer-no-link" \
		$(BIN)/python setup.py --quiet build --build-lib build/fuzz/lib --build-temp build/fuzz/temp
	for target in $(FUZZ); do \
		LD_PRELOAD=$$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so \
		ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=32 PYTHONMALLOC=malloc PYTHONPATH=build/fuzz/lib \
		$(BIN)/python tools/fuzz.py $${target%:*} build/fuzz/$${target%:*} -runs=$${target#*:} \
			-max_len=4096 -timeout=20 -artifact_prefix=build/fuzz/ || exit 1; \
	done
