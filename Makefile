# Needs only Python 3.11 or later and make. Pass options as in: make run ARGS="--port 9000"
PYTHON ?= python3
BIN := .venv/bin
# uv takes seconds where pip takes a minute, but only pip follows a mirror set in pip.conf.
install = $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(1) || $(BIN)/python -m pip install $(1)
pin = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make pin"

.PHONY: run test quick check bench pin

run: .venv/requirements.done
	@exec $(BIN)/itemsmith serve $(ARGS)

test: .venv/requirements-dev.done
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

quick:
	@$(MAKE) --no-print-directory test ARGS="-m quick $(ARGS)"

check: .venv/requirements-dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/requirements-dev.done .venv/requirements-bench.done
	$(BIN)/python -m benchmarks $(ARGS)

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves every pin.
pin: $(BIN)/uv
	$(pin) pyproject.toml -o requirements.txt $(ARGS)
	$(pin) pyproject.toml --group dev -c requirements.txt -o requirements-dev.txt $(ARGS)
	$(pin) pyproject.toml --group bench -c requirements-dev.txt -o requirements-bench.txt $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: set PYTHON=...")'
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/%.done: %.txt pyproject.toml client/pyproject.toml | $(BIN)/uv
	@echo "Installing $<"
	@$(call install,-r $< -e . $(if $(findstring dev,$<),-e ./client))
	@touch $@
