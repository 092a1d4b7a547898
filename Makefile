PYTHON ?= python3
VENV ?= .venv
HOSTS ?= 3
ON ?= memory
FAULTS ?= 200
EXAMPLES ?= 5000
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Each process has a stack of its own. Tests often wait, so three keep two cores busy.
JOBS ?= 3
# Go's programs do the same work for a sixth less with one thread and a larger heap. With bytecode
# kept, the tests' modules are compiled once, and not by every process that imports them.
THRIFT := GOMAXPROCS=1 GOGC=400 GOMEMLIMIT=1GiB PYTHONDONTWRITEBYTECODE=
PYTEST := $(THRIFT) $(BIN)/pytest --numprocesses $(JOBS) --dist loadgroup --no-loadscope-reorder
STANDIN_TESTS := $(wildcard $(addprefix tests/lab/test_,rke2*.py k3s*.py rancher*.py))
CODE := src starter workflows activities worker

.PHONY: demo install test test-slow test-long test-live test-lab test-lab-short test-lab-standin lab lab-down lint bench bench-scale chaos fuzz reference stored-home histories

demo: install
	$(BIN)/boatyard demo

# Compiled here because an editable install is not, and a command then starts a third slower.
install: $(VENV)/.installed
	@$(BIN)/python -m compileall -q $(CODE)

test: $(VENV)/.dev install
	$(PYTEST) -m "not slow and not live and not lab"

test-slow: $(VENV)/.dev install
	$(PYTEST) -m "slow and not long and not lab"

test-long: $(VENV)/.dev install
	$(PYTEST) -m "long"

test-live: $(VENV)/.dev install
	$(BIN)/pytest tests/live -m live

test-lab: $(VENV)/.dev install
	$(BIN)/python -m tests.lab build
	$(BIN)/pytest -m lab -v $(addprefix --ignore=,$(STANDIN_TESTS))

test-lab-standin: $(VENV)/.dev install
	$(BIN)/python -m tests.lab build
	$(BIN)/pytest -v $(STANDIN_TESTS)

test-lab-short: $(VENV)/.dev install
	$(BIN)/python -m tests.lab build
	$(BIN)/pytest tests/lab/test_short.py -v

lab: install
	$(BIN)/python -m tests.lab up $(HOSTS)

lab-down: install
	$(BIN)/python -m tests.lab down

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	@status=0; \
	$(BIN)/python benchmarks/responsiveness.py || status=1; \
	$(BIN)/python -m benchmarks.draining || status=1; \
	$(BIN)/python -m benchmarks.upgrading || status=1; \
	$(BIN)/python -m benchmarks.snapshots || status=1; \
	$(BIN)/python -m benchmarks.creation || status=1; \
	exit $$status

bench-scale: $(VENV)/.dev install
	$(BIN)/python -m benchmarks.scale $(SCALE)

chaos: $(VENV)/.dev install
	$(THRIFT) $(BIN)/python -m tests.chaos --on $(ON) --faults $(FAULTS) $(if $(SEED),--seed $(SEED))

fuzz: $(VENV)/.dev install
	FUZZ_EXAMPLES=$(EXAMPLES) $(BIN)/pytest tests/fuzz --timeout 0 --hypothesis-show-statistics $(if $(SEED),--hypothesis-seed $(SEED))

reference: $(VENV)/.dev install
	$(BIN)/python -m tests.manual.reference
	$(BIN)/python -m tests.compatibility.copies

stored-home: $(VENV)/.dev install
	$(BIN)/python -m tests.compatibility.stored_home

histories: $(VENV)/.dev install
	$(BIN)/python -m tests.workflows.record_histories

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Boatyard needs Python 3.11 or later. Name one with PYTHON=.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(PIP) --editable '.[dev]'
	@touch $@
