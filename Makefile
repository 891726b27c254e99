# Each target sets up what it needs: in the active conda environment if that was made from
# environment.yml, and otherwise in .venv, from the locked versions.
PYTHON ?= python3
DATA ?=
PAPER ?=
IMAGES := $(or $(DATA),data/images)

ifeq ($(words $(wildcard $(foreach p,nbval papermill numba editables,$(CONDA_PREFIX)/conda-meta/$(p)-*.json))),4)
ENV := $(CONDA_PREFIX)
BASE := $(ENV)/conda-meta/history
BIN := $(if $(wildcard $(ENV)/python.exe),$(ENV),$(ENV)/bin)
else
ENV := $(CURDIR)/.venv
BASE := .venv/locked
BIN := $(ENV)/bin
endif
STAMP := .stamps/$(shell echo "$(ENV)" | cksum | cut -d' ' -f1)
LIBRARY := $(shell find texseg -name '*.py' -not -path 'texseg/app/*')
RUN := "$(BIN)/python" -m
export PATH := $(BIN):$(PATH)
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: help setup figures test lint unit notebooks browser lab bench peers data claims lock

help: ## List the targets
	@awk -F':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

setup: $(STAMP)-compiled ## Install texseg and the notebook tools, and compile ahead

figures: setup ## Run every notebook and write figures/
	@$(RUN) tools.run_notebooks

test: lint unit notebooks ## Run ruff, mypy, pytest and nbval

lint: $(STAMP)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

unit: setup
	$(RUN) pytest -q

notebooks: setup
	$(RUN) pytest -q --nbval --nbval-current-env notebooks

browser: setup ## Test the widgets in JupyterLab; needs Chromium or Chrome on PATH
	$(RUN) pip install -q -c requirements.lock playwright
	$(RUN) pytest -q -m browser

# The configuration lifts the limit of 10 MB on uploads.
lab: setup ## Open the notebooks in JupyterLab (ARGS=… passes options on)
	$(RUN) jupyterlab --config=tools/jupyter_server_config.json --LabApp.default_url=/lab/tree/notebooks $(ARGS)

bench: setup ## Time and score texseg beside its peers; DATA=folder adds the data sets
	@for name in papers textures strokes scribbles sizes; do \
		$(RUN) benchmarks.$$name $(if $(DATA),"$(DATA)") || exit 1; done

peers: $(STAMP) ## Install fast-slic (needs a C++ compiler) and OpenCV for `make bench`
	$(RUN) pip install -q -c requirements.lock opencv-contrib-python-headless setuptools cython
	$(RUN) pip install -q --no-build-isolation fast-slic

data: $(STAMP) ## Fetch the images behind data/scores/ into data/images/, or into DATA=folder
	@$(RUN) replication.data "$(IMAGES)"

claims: $(if $(DATA),,data) setup ## Recompute data/scores/; DATA=folder and PAPER=variance|directional are optional
	@$(RUN) replication.claims "$(IMAGES)" $(PAPER)
	@$(RUN) tools.run_notebooks claims

lock: ## Rewrite requirements.lock; needs uv
	uv pip compile -q pyproject.toml --all-extras --group tools --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate -o requirements.lock

.venv/locked: requirements.lock
	@test -d .venv || $(PYTHON) tools/check_platform.py
	@echo "Installing the locked versions into .venv"
	@test -d .venv || $(PYTHON) -m venv .venv
	@$(RUN) pip install -q -c requirements.lock hatchling editables
	@$(RUN) pip install -q -c requirements.lock --no-build-isolation -e ".[dask,notebooks,test]"
	@touch $@

$(STAMP): $(BASE) pyproject.toml
	@$(RUN) pip install -q --no-deps --no-build-isolation -e .
	@mkdir -p .stamps && touch $@

# Any edit to the library outdates all its compiled kernels.
$(STAMP)-compiled: $(STAMP) $(LIBRARY)
	@$(RUN) tools.compile_ahead
	@touch $@
