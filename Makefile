# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check
# A process for each core, and so one thread in each. Tests of threads ask for their own.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal
LIBRARIES := PYTHONPATH=$(CURDIR)/.venv/libraries
NATIVE_SOURCES := $(shell find csrc -name '*.h' -o -name '*.cpp')
# The packages of some of pyproject.toml's extras, which need no new build of ours.
extras = $(BIN)/python -c "import tomllib; \
	groups = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; \
	print(*(package for name in '$(1)'.split() for package in groups[name]), sep='\n')"

.PHONY: demo test test-numpy parity ecosystem ecosystem-offline bench sanitize api lint format clean

demo: .venv/installed
	$(BIN)/rushlight info
	$(BIN)/rushlight run examples/fashion_mnist.py

test: .venv/has-test
	$(PYTEST) --doctest-modules --ignore tests/parity --ignore tests/ecosystem tests src

# As a user without a C++ compiler gets it, in an environment of its own.
test-numpy: BIN := build/numpy-only/bin
test-numpy:
	test -d $(BIN) || $(PYTHON) -m venv build/numpy-only
	CXX=false RUSHLIGHT_REQUIRE_KERNELS=0 $(PIP) '.[test]'
	$(BIN)/rushlight info | grep 'no C++ kernels because'
	RUSHLIGHT_REQUIRE_KERNELS=0 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 \
		tests/test_install.py tests/kernels tests/core tests/nn tests/optim

parity: .venv/has-test .venv/has-torch
	$(PYTEST) tests/parity

# Users' jobs on the libraries that build on PyTorch. The models come from the Hugging Face hub.
ecosystem: .venv/has-test .venv/has-torch .venv/has-libraries
	$(LIBRARIES) $(PYTEST) -rP tests/ecosystem/test_*.py
	$(LIBRARIES) $(BIN)/python -m benchmarks.pretrained
	$(LIBRARIES) $(BIN)/python -m benchmarks.exports
	RUSHLIGHT_REQUIRE_KERNELS=1 $(BIN)/python -m benchmarks.installs

ecosystem-offline: .venv/has-test .venv/has-torch .venv/has-libraries
	$(LIBRARIES) HF_HUB_OFFLINE=1 $(PYTEST) -m 'not download and not sweep' tests/ecosystem/test_*.py

bench: .venv/has-test .venv/has-torch
	$(BIN)/python -m benchmarks.steps --chart docs/speed.svg
	$(BIN)/python -m benchmarks.steps --neighbours
	$(BIN)/python -m benchmarks.layers
	$(BIN)/python -m benchmarks.matmul
	$(BIN)/python -m benchmarks.ops
	$(BIN)/python -m benchmarks.calls --scale 0.5 1 2
	$(BIN)/python -m benchmarks.cores
	$(BIN)/python -m benchmarks.explain
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.ranks

# An environment of its own, with the kernels built under the sanitizers. It needs GCC on Linux.
# The tests of the memory cache and of caps on memory cannot run there: the sanitizer replaces the allocator.
# For those that measure a peak, it must not hold freed memory back.
MEASURE_PEAKS := huge_windows or holds_no_matrix or table_is_not_copied
sanitized = LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=$(1) OMP_NUM_THREADS=1 \
	build/sanitize/bin/python -m pytest -q --capture=sys -n auto --maxprocesses 4 --dist worksteal
sanitize:
	$(PYTHON) -m venv build/sanitize
	RUSHLIGHT_REQUIRE_KERNELS=1 build/sanitize/bin/pip install --quiet '.[test]' -Ccmake.define.RUSHLIGHT_SANITIZE=ON
	$(call sanitized,256) tests/kernels -k 'not (test_memory or memory_is_reused or test_blas or $(MEASURE_PEAKS))'
	$(call sanitized,1) tests/kernels tests/serialization/test_alignment.py -k '$(MEASURE_PEAKS)'
	$(call sanitized,256) tests/serialization/test_alignment.py tests/ops/test_samples.py \
		-k '(aligned or alignment) and not ($(MEASURE_PEAKS))'
	$(CXX) -std=c++17 -O1 -g -fsanitize=thread -pthread tests/kernels/pool_stress.cpp csrc/runtime/thread_pool.cpp \
		csrc/runtime/read_ahead.cpp -o build/pool_stress
	setarch -R build/pool_stress

api: .venv/installed
	$(BIN)/python -m tools.api

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE_SOURCES)

format: .venv/has-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE_SOURCES)

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml CMakeLists.txt $(NATIVE_SOURCES) | $(BIN)/python
	RUSHLIGHT_REQUIRE_KERNELS=1 $(PIP) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/has-test .venv/has-lint: .venv/has-%: .venv/installed
	$(call extras,$* vision viz tensorboard mpi onnx) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

.venv/has-torch: | $(BIN)/python
	$(PIP) torch==2.13.0 expecttest
	touch $@

# In a folder of their own, where the other tests do not see them. torchvision's compiled ops do not load beside the
# CPU build of PyTorch, and it imports once the file that refers to them is empty.
.venv/has-libraries: tests/ecosystem/requirements.txt | $(BIN)/python
	rm -rf .venv/libraries
	$(PIP) --no-deps --target .venv/libraries --requirement $<
	: > .venv/libraries/torchvision/_meta_registrations.py
	touch $@
