PYTHON ?= python3
VENV := .venv
TOOLS := $(VENV)/bin

.PHONY: install demo test lint reference clean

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

reference: $(VENV)/installed
	$(TOOLS)/python docs/reference.py > docs/commands.md

clean:
	rm -rf $(VENV) build dist *.egg-info examples/*/out

$(TOOLS)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg | $(TOOLS)/python
	$(TOOLS)/python -m pip install --quiet --editable '.[onnx]'
	$(TOOLS)/python -m compileall -q fbmpy
	touch $@

$(VENV)/installed-dev: setup.cfg | $(TOOLS)/python
	$(TOOLS)/python -m pip install --quiet --editable '.[dev]'
	$(TOOLS)/python -m compileall -q fbmpy
	touch $@ $(VENV)/installed
