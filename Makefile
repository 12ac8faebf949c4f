PYTHON ?= python3
PORT ?= 8000
ON_SERVERS ?= servers or not slow
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

# Without cached bytecode, every process that a test starts compiles the whole project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-servers lint

demo: .venv/requirements.installed
	@exec $(BIN)/python manage.py demo --port $(PORT)

test: .venv/requirements-test.installed
	$(PYTEST) -m 'not slow'

test-slow: .venv/requirements-test.installed
	$(PYTEST) -m slow --maxschedchunk 1

test-servers: .venv/requirements-test.installed
	$(PYTEST) -m 'not standalone and not browser and ($(ON_SERVERS))' --maxschedchunk 1

lint: .venv/requirements-lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Counterfoil needs Python 3.11 or newer. Name one: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/%.installed: %.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@

.venv/requirements-test.installed .venv/requirements-lint.installed: .venv/requirements.installed
