PYTHON ?= python3
DEVICE ?= $(shell nvidia-smi --list-gpus 2>/dev/null | grep -q '^GPU' && echo gpu || echo cpu)
DEVICE := $(DEVICE)

ifeq ($(filter cpu gpu,$(DEVICE)),)
$(error DEVICE is "$(DEVICE)", but must be cpu or gpu)
endif

BIN := .venv/bin
UV := $(BIN)/uv --quiet
SERVICES := $(BIN)/python -m scripts.services
COMPILE := $(UV) pip compile --universal --python-version 3.11 --generate-hashes \
	--custom-compile-command 'make lock'
SHIPPED := worker/aspectstream/models/ecommerce-135m
PROJECT := pyproject.toml requirements/build.in --group dev
VLLM_cpu := requirements/cpu.in --override requirements/cpu-overrides.in
VLLM_gpu := requirements/gpu.in

# Without cached bytecode, every start of vLLM takes twice as long.
unexport PYTHONDONTWRITEBYTECODE

.SILENT:
.NOTPARALLEL:
.PHONY: help setup services stop lint test demo schemas bench model lock

help: ## List these commands
	awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

demo: setup ## Play a short story through Kafka, Redis and the worker; ARGS=--keep stays open
	$(BIN)/python -m scripts.demo $(ARGS)

test: setup lint ## Lint, type-check and test; ARGS go to pytest
	$(SERVICES) install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

setup: .venv/.installed-$(DEVICE) ## Create .venv; DEVICE=cpu or gpu overrides the choice of vLLM

services: .venv/.bootstrapped ## Start Kafka on 127.0.0.1:9092 and Redis on 127.0.0.1:6379
	$(SERVICES) start

stop: .venv/.bootstrapped ## Stop those two, and keep their data
	$(SERVICES) stop

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

schemas: setup ## Regenerate schemas/ from the event structs
	$(BIN)/python -m scripts.schemas

bench: setup ## Measure speed; ARGS go to the benchmark
	$(BIN)/python -m benchmarks $(ARGS)

model: setup ## Tune the shipped model again, from data/ecommerce
	$(BIN)/aspectstream tune data/ecommerce --domain ecommerce --task acos --epochs 1 \
		--base HuggingFaceTB/SmolLM2-135M-Instruct --learning-rate 0.0015 \
		--output build/ecommerce-135m $(ARGS)
	cp build/ecommerce-135m/*.json build/ecommerce-135m/*.safetensors $(SHIPPED)
	rm -r build/ecommerce-135m

lock: .venv/.bootstrapped ## Update requirements/, keeping pins unless ARGS='--upgrade-package NAME'
	$(COMPILE) requirements/uv.in -o requirements/uv.txt $(ARGS)
	$(call lock-device,cpu)
	$(call lock-device,gpu)
	$(COMPILE) pyproject.toml --constraints requirements/cpu.txt \
		--excludes requirements/remote-excludes.in -o requirements/image-remote.txt

# An image's lock leaves out all that vLLM needs, so upstream's own builds of that stay in place.
define lock-device
$(COMPILE) $(PROJECT) $(VLLM_$1) -o requirements/$1.txt $(ARGS)
$(COMPILE) $(VLLM_$1) --constraints requirements/$1.txt -o build/vllm-$1.txt
$(COMPILE) pyproject.toml --constraints requirements/$1.txt \
	--excludes build/vllm-$1.txt -o requirements/image-$1.txt
endef

.venv/.bootstrapped: requirements/uv.txt
	$(PYTHON) scripts/prerequisites.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r $<
	touch $@

.venv/.installed-$(DEVICE): .venv/.bootstrapped requirements/$(DEVICE).txt pyproject.toml
	$(BIN)/python scripts/prerequisites.py $(DEVICE)
	echo 'Installing requirements/$(DEVICE).txt in .venv (several GB the first time)'
	rm -f .venv/.installed-*
	$(UV) pip sync --python .venv --require-hashes requirements/uv.txt requirements/$(DEVICE).txt
	$(UV) pip install --python .venv --no-deps --no-build-isolation --editable .
	touch $@
