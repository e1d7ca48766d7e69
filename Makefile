PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# CANN's images export a PYTHONPATH whose packages would shadow the virtual environment's.
unexport PYTHONPATH

.PHONY: demo test lint bench score score-source schemas manual translations samples screenshot wheelhouse clean

demo: $(VENV)/.run
	$(BIN)/npu-tui --demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An installed package has its bytecode, whatever PYTHONDONTWRITEBYTECODE says.
bench: $(VENV)/.bench
	$(BIN)/python -m compileall -q npu_tui
	$(BIN)/python -m benchmarks $(ARGS)

# MEASURED names folders of tuning steps that were measured on hardware. ARGS=--write renews the counts; see docs/score.md.
score: $(VENV)/.run
	$(BIN)/python -m benchmarks.score $(MEASURED) $(ARGS)

# CASES pairs captures with their kernels' source, and REPOS holds that source; see docs/source.md.
score-source: $(VENV)/.run
	$(BIN)/python -m benchmarks.source_cases $(CASES) $(REPOS)

schemas: $(VENV)/.run
	for name in $$($(BIN)/npu-tui schema); do $(BIN)/npu-tui schema $$name > docs/schemas/$$name.json; done

manual: $(VENV)/.run
	$(BIN)/python -m manual

translations: $(VENV)/.test
	$(BIN)/python -m translations

samples: $(VENV)/.run
	$(BIN)/python -m sample_data

screenshot: $(VENV)/.test
	$(BIN)/python -m tests.ui.screenshot docs/pictures

# Everything that an offline host needs. HOST_PYTHON and HOST_ARCH describe that host.
HOST_PYTHON ?= 3.10
HOST_ARCH ?= aarch64
WHEELHOUSE ?= wheelhouse
GLIBC := manylinux2014 manylinux_2_17 manylinux_2_24 manylinux_2_26 manylinux_2_27 manylinux_2_28
wheelhouse: $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir $(WHEELHOUSE) .
	$(BIN)/python -m pip download --quiet --dest $(WHEELHOUSE) --only-binary :all: \
		--python-version $(HOST_PYTHON) $(GLIBC:%=--platform %_$(HOST_ARCH)) $(WHEELHOUSE)/npu_tui-*.whl

clean:
	rm -rf $(VENV) $(WHEELHOUSE) dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
