PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
INSTALLED := .venv/installed
YANIV := $(BIN)/yaniv
# Each demo has a folder of its own, so that none overwrites another.
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
# Where the checks that need other versions or libraries make their environments.
ENVS ?= build
SHIPPED := agents/yaniv_agents/weights/v2
# Its arguments are a shipped network, a preset, and further flags.
calibrate = $(BIN)/python -m yaniv_train.calibrate $(SHIPPED)/$(1).safetensors --seed 212 --overwrite \
	--out $(SHIPPED)/$(1).safetensors --rules $(2) $(3)
SUITE := --numprocesses 2 --dist worksteal -m 'not thorough' --nbmake tests notebooks

.PHONY: install demo lint test quick docs thorough soak calibration browser dist-check integrations floors champion \
	equity luck strength reliability positions review play profiles solving guides study

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt \
		--editable '.[train,dataset,cluster,bench,docs,dev]'
	touch $@

demo: install
	$(YANIV) train --steps 2200000 --seed $(SEED) --workers 1 --out $(DEMO)
	$(YANIV) arena $(DEMO) random greedy lookahead counter --schedule gauntlet --name trained \
		--hands 20000 --seed $(SEED) --out $(DEMO)/arena

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --quiet tests/product/test_layout.py

test: lint
	YANIV_QUICK=1 $(BIN)/pytest $(SUITE)

quick: install
	YANIV_QUICK=1 $(BIN)/pytest --quiet --numprocesses 2 --dist worksteal -m 'not slow and not thorough' tests

docs: install
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/docs
	@echo "The manual is at build/docs/index.html"

# The checks that are too slow for `make test`.
thorough: install
	YANIV_QUICK=1 $(BIN)/pytest --quiet --numprocesses 2 -m thorough tests

soak: install
	$(BIN)/python tests/soak.py --steps 5000000

calibration: install
	$(BIN)/python tests/calibration.py

browser: install
	$(BIN)/pytest --quiet tests/browser.py tests/browser_play.py

dist-check: install
	$(BIN)/python tests/dist_check.py

integrations:
	test -x $(ENVS)/$@/bin/python || $(PYTHON) -m venv $(ENVS)/$@
	$(ENVS)/$@/bin/pip install --quiet --disable-pip-version-check --editable '.[pgx]' \
		'tianshou==2.1.*' 'torchrl==0.15.*' $$(grep ^torch== constraints.txt) hypothesis pytest
	$(ENVS)/$@/bin/pytest tests/integrations.py

# The oldest release of each dependency that pyproject.toml allows, under the newest test tools.
floors:
	$(PYTHON) -m venv --clear $(ENVS)/$@
	$(ENVS)/$@/bin/pip install --quiet --disable-pip-version-check uv
	$(ENVS)/$@/bin/uv pip compile --quiet --python $(ENVS)/$@ --resolution lowest-direct \
		$(addprefix --extra=,train dataset cluster bench) pyproject.toml > $(ENVS)/$@/floors.txt
	$(ENVS)/$@/bin/uv pip install --quiet --python $(ENVS)/$@ --requirements $(ENVS)/$@/floors.txt \
		--editable . grimp httpx hypothesis nbmake pytest pytest-xdist
	YANIV_QUICK=1 $(ENVS)/$@/bin/pytest $(SUITE)

# What the package ships, and what the manual publishes.
champion: install
	for stage in duel-1 duel-2 duel-3 general-1 general-2 general-3 general-4 four-1 four-2 \
		siblings; do \
		$(YANIV) train --config train/champion/$$stage.toml --out runs/$$stage || exit; \
	done
	for stage in duel-3 general-4 four-2 siblings; do \
		$(BIN)/python -m yaniv_train.drill runs/$$stage --seed 211 --overwrite \
			--out $(SHIPPED)/$${stage%-*}.safetensors || exit; \
	done
	$(BIN)/python -m yaniv_train.calibrate $(SHIPPED)/general.safetensors --seed 212 --overwrite \
		--out $(SHIPPED)/general.safetensors
	$(call calibrate,siblings,yellow_lemon,--players 2 --players 4 --players 8 --min-players 3)
	$(call calibrate,siblings,yellow_lemon,--players 2 --steps 20000)
	$(call calibrate,siblings,declare,--players 3 --players 4 --players 8 --min-players 4)
	$(call calibrate,siblings,declare,--players 3 --steps 4000)
	$(call calibrate,siblings,nepalese,--players 2 --players 4 --players 8)
	$(call calibrate,siblings,least_count,--players 2 --players 4 --players 8)
	$(call calibrate,general,dhumbal,--players 2 --players 4 --players 8 --min-players 3)
	$(call calibrate,general,dhumbal,--players 2 --steps 20000)
	$(call calibrate,general,house,--players 2 --players 4 --players 8)
	$(call calibrate,general,slapdown,--players 4 --players 8 --min-players 3)

equity: install
	$(BIN)/python -m yaniv_train.fit_equity champion --overwrite \
		--out agents/yaniv_agents/weights/equity.json

luck: install
	$(BIN)/python -m yaniv_train.fit_luck --overwrite \
		--out agents/yaniv_agents/weights/luck.safetensors

strength: install
	$(BIN)/python -m studies.strength

reliability: install
	$(BIN)/python -m studies.reliability

positions: install
	$(BIN)/python -m studies.score_positions

review: install
	$(BIN)/python -m studies.review

play: install
	$(BIN)/python -m studies.play

profiles: install
	$(BIN)/python -m studies.profiles --confirm

solving: install
	$(BIN)/python -m studies.solving equilibrium
	$(BIN)/python -m studies.solving thresholds
	$(BIN)/python -m studies.solving self-play
	$(BIN)/python -m studies.solving exploits greedy counter runs/tiny-0

guides: install
	set -e; for name in yaniv-2 yaniv-4 yaniv-8 slapdown-2 slapdown-4; do \
		$(BIN)/yaniv thresholds champion --guide --rules $${name%-*} --players $${name#*-} --seed 1 \
			--out results/guides/$$name --overwrite; \
		cp results/guides/$$name/report.html docs/guides/$$name.html; \
		cp results/guides/$$name/guide.json docs/guides/$$name.json; \
		cp results/guides/$$name/guide.json agents/yaniv_agents/calls/guides/$$name.json; \
	done

study: install
	$(BIN)/python -m studies.when_to_call
