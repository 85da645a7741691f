PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard src/_core/* src/_core/*/*) setup.py pyproject.toml
CHECKED := build/checked

.PHONY: demo test lint sanitize test-install bench clean

demo: $(VENV)/built
	$(BIN)/python examples/world_towns.py

test: $(VENV)/built
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter %.pyx %.pxd,$(KERNELS))
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The tests again, on kernels with bounds checks, AddressSanitizer and UBSan. It needs GCC on Linux.
sanitize: $(VENV)/built
	GRIDCLUST_SANITIZE=1 $(BIN)/python setup.py -q build --build-lib $(CHECKED)/lib --build-temp $(CHECKED)/temp
	GRIDCLUST_SANITIZE=1 PYTHONPATH=$(abspath $(CHECKED)/lib) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	$(BIN)/python -m pytest --capture=sys $(ARGS)

test-install: $(VENV)/built
	bash .ci/install-check $(abspath $(BIN)/python)

# dbscan-torch is compiled against the PyTorch that is installed.
TABLES ?= peers
TORCH ?= torch==2.13.0
bench: $(VENV)/built
	$(BIN)/python -m pip install -q --no-build-isolation -e ".[bench]"
	$(BIN)/python -m pip install -q $(TORCH)
	$(BIN)/python -m pip install -q --no-build-isolation --no-deps dbscan-torch
	$(BIN)/python -m asv_benchmarks.tables $(TABLES)

clean:
	rm -rf $(VENV) build dist src/*.egg-info src/gridclust/_core/*.so src/gridclust/_core/*/*.so

$(VENV)/built: $(KERNELS)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "setuptools>=77" wheel "cython>=3.1.2"
	$(BIN)/python -m pip install -q --no-build-isolation -e ".[test,lint]"
	touch $@
