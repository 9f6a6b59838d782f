# `make help` lists the targets. Each first makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
EXP ?= exp/$@
export PATH := $(abspath $(VENV))/bin:$(PATH)
# Recipes read these from the environment, where any folder's name stays text.
export NTIMIT CORPUS EXP

CORPORA = "$${SIDTOOL_CORPORA:-../shared/corpora}"
need = @test -n "$$$(1)" || { echo "usage: make $@ $(1)=DIR [EXP=DIR]" >&2; exit 2; }

.PHONY: help demo test test-slow lint docs ntimit ntimit-full voiceprint librispeech bench results

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-12s %s\n", $$1, $$2 }'

demo: $(VENV)/.base ## The main experiment and the everyday commands, on synthetic voices
	@recipes/demo/run.sh $(OPTIONS) "$$EXP"

test: $(VENV)/.test ## The tests
	$(VENV)/bin/pytest -n auto --ignore tests/slow

test-slow: $(VENV)/.test ## The slow tests: whole recipes, Slurm, installation
	$(VENV)/bin/pytest tests/slow

lint: $(VENV)/.lint ## ruff, mypy, import-linter and shellcheck
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	find .ci/run recipes benchmarks -name '*.sh' -o -path .ci/run | xargs $(VENV)/bin/shellcheck -x

docs: $(VENV)/.docs ## The manual as a searchable site, in build/site
	$(VENV)/bin/mkdocs build --strict

ntimit: $(VENV)/.base ## NTIMIT=DIR [EXP=DIR]: the thesis's main experiment
	$(call need,NTIMIT)
	@recipes/ntimit/run.sh $(OPTIONS) "$$NTIMIT" "$$EXP"

ntimit-full: $(VENV)/.base ## NTIMIT=DIR [EXP=DIR]: all the thesis's experiments, and a report
	$(call need,NTIMIT)
	@recipes/ntimit/full.sh $(OPTIONS) "$$NTIMIT" "$$EXP"

voiceprint: $(VENV)/.svm ## CORPUS=DIR [EXP=DIR]: the voice-print paper's experiments
	$(call need,CORPUS)
	@recipes/voiceprint/run.sh $(OPTIONS) "$$CORPUS" "$$EXP"

librispeech: $(VENV)/.base ## CORPUS=DIR [EXP=DIR]: the main experiment on LibriSpeech
	$(call need,CORPUS)
	@recipes/librispeech/run.sh $(OPTIONS) "$$CORPUS" "$$EXP"

bench: $(VENV)/.bench ## [NTIMIT=DIR] [EXP=DIR]: speed and memory, beside the peers
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
	  $(VENV)/bin/python -m benchmarks $(OPTIONS) $${NTIMIT:+--corpus "$$NTIMIT"} "$$EXP"

results: $(VENV)/.bench ## [EXP=DIR]: measure the manual's figures again, and write them in
	@mkdir -p "$$EXP"
	@$(VENV)/bin/python recipes/builtin/model.py \
	  --halves "$$EXP" $(CORPORA) $(CORPORA)/../sounds "$$EXP/model.npz"
	@$(VENV)/bin/python recipes/people/run.py $(CORPORA) $(CORPORA)/../sounds "$$EXP"
	@$(VENV)/bin/python recipes/people/talks.py $(CORPORA) "$$EXP"
	@$(MAKE) --no-print-directory bench EXP="$$EXP"
	@$(VENV)/bin/python recipes/people/publish.py "$$EXP/tables"

$(VENV)/.base: pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	$(VENV)/bin/python -m compileall -q sidtool
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs $(VENV)/.svm $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(VENV)/bin/python -m pip install --quiet --editable '.[$*]'
	@touch $@
