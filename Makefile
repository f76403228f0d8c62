PYTHON ?= python3
VENV := .venv
TOOLS := $(VENV)/bin

.PHONY: install demo test lint clean

install: $(VENV)/installed

demo: $(VENV)/installed
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/demo.sh

test: lint
	$(TOOLS)/pytest -q -n auto

lint: $(VENV)/installed-dev
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	$(TOOLS)/mypy
	$(TOOLS)/lint-imports

clean:
	rm -rf $(VENV) build dist *.egg-info examples/*/out

$(TOOLS)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg | $(TOOLS)/python
	$(TOOLS)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: setup.cfg | $(TOOLS)/python
	$(TOOLS)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed
