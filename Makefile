PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard src/_core/* src/_core/*/*) setup.py pyproject.toml
CHECKED := build/checked
PLAIN := build/plain
JOBS ?= auto
PYTEST_ARGS = -n $(JOBS) --dist worksteal $(ARGS)

.PHONY: demo test lint lint-workflow docs pictures sanitize test-plain test-x86 test-install mutations sweep sweep-right bench clean

demo: $(VENV)/built
	$(BIN)/python examples/world_towns.py

test: $(VENV)/built
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter %.pyx %.pxd %.pxi,$(KERNELS))
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-workflow:
	bash .ci/lint-workflow

# The site, in build/site. A broken link or a malformed docstring fails it.
docs: $(VENV)/built
	$(BIN)/python -m pip install -q $$($(BIN)/python .ci/list-requirements.py docs)
	$(BIN)/mkdocs build

pictures: $(VENV)/built
	$(BIN)/python docs/tools/pictures.py

# The tests again, on kernels with bounds checks, AddressSanitizer and UBSan. It needs GCC on Linux.
sanitize: $(VENV)/built
	GRIDCLUST_SANITIZE=1 $(BIN)/python setup.py -q build --build-lib $(CHECKED)/lib --build-temp $(CHECKED)/temp
	GRIDCLUST_SANITIZE=1 PYTHONPATH=$(abspath $(CHECKED)/lib) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	$(BIN)/python -m pytest --capture=sys $(PYTEST_ARGS)

# The kernel tests, with the plain C bodies of the vector operations in place of NEON or SSE2.
test-plain: $(VENV)/built
	CPPFLAGS=-DGC_PLAIN_C $(BIN)/python setup.py -q build --build-lib $(PLAIN)/lib --build-temp $(PLAIN)/temp
	GRIDCLUST_LANES="plain C" PYTHONPATH=$(abspath $(PLAIN)/lib) $(BIN)/python -m pytest --kernels $(PYTEST_ARGS)

test-x86: $(VENV)/built
ifeq ($(shell uname -m),x86_64)
	$(BIN)/python -m pytest $(PYTEST_ARGS)
else
	bash .ci/emulate-x86 $(abspath $(BIN)/python) $(PYTEST_ARGS)
endif

mutations: $(VENV)/built
	$(BIN)/python tests/mutations/run.py $(ARGS)

sweep: $(VENV)/built
	PYTHONPATH=tests/support:. $(BIN)/python tests/sweeps/wrong_clocks.py $(ARGS)

sweep-right: $(VENV)/built
	PYTHONPATH=tests/support:. $(BIN)/python tests/sweeps/right_clocks.py $(ARGS)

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
