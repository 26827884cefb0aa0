# Needs only Python 3.11 or later. Each target builds the environment that it runs in.
PYTHON ?= python3
DEMO_ENV := .venv-demo
DEV_ENV := .venv-dev
DEMO := build/demo

.PHONY: demo test lint clean

demo: $(DEMO_ENV)/.installed
	$(DEMO_ENV)/bin/python examples/borehole.py $(DEMO)
	$(DEMO_ENV)/bin/gvpnet fit $(DEMO)/borehole.csv --target flow --out $(DEMO)/borehole.gvp \
		--report $(DEMO)/report.html
	$(DEMO_ENV)/bin/gvpnet predict $(DEMO)/borehole.gvp $(DEMO)/new.csv --out $(DEMO)/predictions.csv
	@echo "New rows: the formula's flow beside the prediction"
	@cut -d, -f9 $(DEMO)/new.csv | paste - $(DEMO)/predictions.csv
	@echo "Open $(DEMO)/report.html in a browser"

test: $(DEV_ENV)/.installed
	$(DEV_ENV)/bin/python -m pytest -n auto --maxprocesses 4

lint: $(DEV_ENV)/.installed
	$(DEV_ENV)/bin/ruff check .
	$(DEV_ENV)/bin/ruff format --check .
	$(DEV_ENV)/bin/mypy
	$(DEV_ENV)/bin/lint-imports

clean:
	rm -rf $(DEMO_ENV) $(DEV_ENV) $(DEMO)

$(DEV_ENV)/.installed: EXTRAS := [dev]
$(DEMO_ENV)/.installed $(DEV_ENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	touch $@
