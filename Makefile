PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
TERRAFORM ?= $(shell command -v tofu || command -v terraform)
PROTO := rayflex/clients/gcs/gcs.proto

# Without it, each of the many processes that the demo and the tests start would compile the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test long quick installs operator older-ray simulate planted spot recovery bench deploy lint pins proto

setup: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/rayflex demo

# Many tests wait more than they compute, so four workers suit two cores. tests/conftest.py orders the files.
BY_FILE := $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

test: setup
	$(BY_FILE) -m "not long and not installs"

long: setup
	$(BY_FILE) -m long

quick: setup
	$(BIN)/pytest --numprocesses 2 tests/inputs tests/platforms/compute/launcher tests/rules tests/test_docs.py tests/test_surface.py \
	  --ignore tests/rules/repair/test_preemption.py --ignore tests/rules/repair/test_useless_machines.py \
	  --ignore tests/rules/test_modes.py

installs: setup
	$(BIN)/pytest -m installs

# KubeRay's own operator in place of the stand-in. docs/contributing.md has the other variables.
operator: setup
	@test -x "$(OPERATOR)" || { echo "Give KubeRay's operator: make operator OPERATOR=PATH" >&2; exit 2; }
	$(BIN)/pytest tests/platforms/kuberay -m operator --numprocesses 2 --operator="$(OPERATOR)" \
	  --operator-release="$(or $(RELEASE),1.7)" --older-operator="$(OLDER)" --crds="$(CRDS)"

# The last release with no state call, the first with each feature, and one between.
older-ray: setup
	set -e; for version in $(or $(RAY),2.5.1 2.6.3 2.7.2 2.8.1 2.23.0 2.35.0); do \
	  echo "Ray $$version"; $(BIN)/pytest -q tests/contract/test_gcs.py --ray $$version; done

simulate: setup
	$(BIN)/python -m tests.simulation $(or $(SEED),0) $(or $(RUNS),200)

planted: setup
	$(BIN)/python -m tests.simulation.planted

spot: setup
	@test -d "$(TRACES)" || { echo "Give a folder of traces: make spot TRACES=FOLDER SPARE=1" >&2; exit 2; }
	@$(BIN)/python -m tests.spot "$(TRACES)" $(or $(SPARE),0)

deploy:
	@test -n "$(TERRAFORM)" || { echo "Install OpenTofu or Terraform first." >&2; exit 2; }
	$(TERRAFORM) -chdir=deploy/example init
	$(TERRAFORM) -chdir=deploy/example apply

# Its JSON must be the last line. Under --question, make passes on an exit code of 1 and adds no line
# of its own; it then runs only what starts with a plus.
ifeq ($(MAKECMDGOALS),recovery)
MAKEFLAGS += --question --no-print-directory
endif
recovery:
	+@MAKEFLAGS= $(MAKE) --silent setup PYTHON="$(PYTHON)"
	+@$(BIN)/python -m tests.benchmarks.recovery $(ONLY)

bench: setup
	$(BIN)/python -m tests.benchmarks $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins:
	$(COMPILE) pyproject.toml --extra demo --group dev --output-file requirements-dev.txt
	$(COMPILE) pyproject.toml --constraints requirements-dev.txt --output-file functions/requirements.txt

proto: setup
	cd functions && ../$(BIN)/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. $(PROTO)
