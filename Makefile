PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
INSTALLED := .venv/installed
YANIV := $(BIN)/yaniv
# Each demo has a folder of its own, so that none overwrites another.
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install demo lint test soak calibration dist-check champion strength reliability study

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt \
		--editable '.[train,cluster,bench,dev]'
	touch $@

demo: install
	$(YANIV) train --steps 2500000 --seed $(SEED) --workers 1 --out $(DEMO)
	$(YANIV) arena $(DEMO) random greedy lookahead counter --schedule gauntlet --name trained \
		--hands 20000 --seed $(SEED) --out $(DEMO)/arena

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --quiet tests/product/test_layout.py

test: lint
	YANIV_QUICK=1 $(BIN)/pytest --numprocesses 2 --dist worksteal --nbmake tests notebooks

# The checks that are too slow for `make test`.
soak: install
	$(BIN)/python tests/soak.py --steps 5000000

calibration: install
	$(BIN)/python tests/calibration.py

dist-check: install
	$(BIN)/python tests/dist_check.py

# What the package ships, and what the manual publishes.
champion: install
	$(YANIV) train --config train/champion/duel.toml --out runs/duel
	$(YANIV) train --config train/champion/duel-match.toml --init runs/duel --out runs/duel-match
	$(YANIV) train --config train/champion/duel-scores.toml --init runs/duel-match --out runs/duel-scores
	$(YANIV) train --config train/champion/duel-match.toml --init runs/duel --episode hand \
		--out runs/duel-blind
	$(YANIV) train --config train/champion/duel-match.toml --init runs/duel-blind --episode hand \
		--steps 9000000 --out runs/duel-blind-2
	$(YANIV) arena runs/duel-scores runs/duel-blind-2 --matches 2000
	$(YANIV) train --config train/champion/general.toml --out runs/general

strength: install
	$(BIN)/python -m studies.strength

reliability: install
	$(BIN)/python -m studies.reliability

study: install
	$(BIN)/python -m studies.when_to_call
