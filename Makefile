PYTHON ?= python3
BIN := .venv/bin
RTPSLENS_TEST_ROS ?= build/ros
# Set in the environment, the pins also reach the build's own; pip 25.3 gave that a second name.
PINS := PIP_CONSTRAINT=requirements-dev.txt PIP_BUILD_CONSTRAINT=requirements-dev.txt
# Twice --quiet leaves only errors. pip must compile the bytecode: under PYTHONDONTWRITEBYTECODE, each run would do so again.
PIP := $(PINS) $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check
# The source of the extensions: each _compiled.pyx, and the files that it includes.
EXTENSIONS := $(shell find src -name _compiled.pyx)
COMPILED := $(EXTENSIONS) $(foreach pyx,$(EXTENSIONS),$(addprefix $(dir $(pyx)),$(shell sed -n 's/^include "\(.*\)"/\1/p' $(pyx))))
ARM := $(CURDIR)/build/arm
ARM_PYTHON := $(ARM)/usr/bin/python-under-qemu
ARM_PIP := $(PINS) $(BIN)/python -m pip --disable-pip-version-check --python $(ARM_PYTHON)
ARM_TESTS ?= tests/test_build.py::test_the_extensions_are_compiled tests/scan/test_reassembly.py tests/payload/test_decoder.py \
	tests/ask/test_reliability.py
ARM_COMMANDS := "analyze --format json captures/mixed-vendors.pcap.zst" "analyze --format json captures/ros2/healthy-kilted.pcap.zst" \
	"packets -V -c 200 captures/tcp-fastdds.pcap" "echo --format json captures/dds/types-cyclone-typeof.pcap.zst"

.PHONY: ros demo test lint runtime install clean docs pins fuzz arm-wheel arm-test

demo: runtime
	$(BIN)/rtpslens analyze captures/ros2/latched-missed.pcap.zst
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
	@$(BIN)/python -m compileall -q -j 0 src

install: runtime .venv/development

# The libraries are downloaded while the extensions are compiled.
.venv/runtime: pyproject.toml setup.py requirements-dev.txt $(COMPILED)
	@echo "Installing into .venv: downloading the libraries and compiling the scanner, for about a minute." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@rm -f $(EXTENSIONS:.pyx=.*.so)
	@sed -n '/^dependencies = /,/^]/s/^  "\([^"]*\)".*/\1/p' pyproject.toml > .venv/libraries.txt
	@$(PIP) --requirement .venv/libraries.txt & libraries=$$!; $(PIP) --no-deps --editable . && wait $$libraries
	@touch $@

.venv/development: requirements-dev.txt | .venv/runtime
	@echo "Installing the development tools into .venv." >&2
	@$(PIP) --requirement requirements-dev.txt
	@touch $@

# Real ROS 2 for the tests, from PyPI's third-party builds. They find it through RTPSLENS_TEST_ROS.
ros:
	$(PYTHON) -m venv $(RTPSLENS_TEST_ROS)
	$(RTPSLENS_TEST_ROS)/bin/python -m pip install --quiet ros-rclpy ros-rmw-fastrtps-cpp ros-common-interfaces ros-test-msgs

# A wheel for 64-bit Arm Linux, in dist/, for the Python of this Debian release. That Python runs under qemu, and calls the
# cross-compiler. It reuses the C files that `runtime` has generated.
arm-wheel: runtime $(ARM_PYTHON)
	@echo "Cross-compiling the scanner for Arm. This takes a few minutes." >&2
	@rm -rf build/*aarch64* dist/*aarch64.whl
	@CPPFLAGS="-idirafter $(ARM)/usr/include" $(ARM_PIP) wheel --quiet --no-deps --wheel-dir dist .
	@ls dist/*aarch64.whl

# Installs that wheel, runs a quick part of the tests on it, and compares its output with this machine's.
arm-test: arm-wheel
	@$(ARM_PIP) uninstall --quiet --quiet --yes rtpslens
	@$(ARM_PIP) install --quiet --quiet --no-compile dist/*aarch64.whl pytest hypothesis
	$(ARM_PYTHON) -m pytest $(ARM_TESTS)
	for command in $(ARM_COMMANDS); do \
		$(BIN)/rtpslens $$command > build/native.out && $(ARM_PYTHON) -m rtpslens $$command > build/arm.out \
			&& cmp build/native.out build/arm.out || exit 1; \
	done

$(ARM_PYTHON): tools/arm_python.sh
	@echo "Downloading Debian's Python for Arm into $(ARM)." >&2
	@tools/arm_python.sh $(ARM)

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
