PYTHON ?= python3
# Older Macs have no wheel of this release: make test TORCH=torch
TORCH ?= torch==2.13.0
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test lint wheel docs tutorials benchmark scoreboard results

run: .venv/.base
	$(BIN)/qdesk train hedging-history --out runs/demo/hedging-history --overwrite
	$(BIN)/qdesk train liquidation --out runs/demo/liquidation --overwrite
	$(BIN)/qdesk train hedging --out runs/demo/hedging --overwrite
	$(BIN)/qdesk train book-strategic --set td.timesteps=600000 --set episodes=2000 --out runs/demo/book --overwrite

test: .venv/.test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --quiet

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

wheel: .venv/.base
	bash scripts/check_install.sh

docs: .venv/.docs
	$(BIN)/python -m mkdocs build
	$(BIN)/jupyter-execute docs/tutorials/updates.ipynb

tutorials: .venv/.test
	$(BIN)/python -m pytest --quiet tests/test_docs.py --update-docs

benchmark: .venv/.test
	$(BIN)/python scripts/benchmark.py

oldest-gymnasium: .venv/.test

scoreboard: .venv/.test
	$(PIP) --no-deps pfhedge==0.23.0
	$(BIN)/python scripts/scoreboard.py
	$(BIN)/python scripts/pathwise_board.py
	$(BIN)/python scripts/pfhedge_race.py

results: .venv/.test
	$(PIP) --no-deps pfhedge==0.23.0
	$(BIN)/python scripts/results.py $(PAGES)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.test: .venv/.base
	$(PIP) "$(TORCH)"
	$(PIP) --editable '.[dqn,test]'
	touch $@

.venv/.lint: .venv/.test
	$(PIP) --editable '.[lint]'
	touch $@

.venv/.docs: .venv/.base
	$(PIP) --no-compile --editable '.[docs]'
	touch $@

include scripts/compat.mk scripts/ray.mk
