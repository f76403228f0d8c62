# Gutjahr and Nautze's vowel and thyroid experiments. `make` writes out/results.md.
#
# DATA=DIR names a folder with vowel/ and thyroid/, each holding train.txt and test.txt: a case a
# line, its inputs and then its class from 0. Without it the data come from the UCI repository.

OUT ?= out
DATA ?= $(OUT)/data
UCI ?= https://archive.ics.uci.edu/ml/machine-learning-databases
SEEDS ?= 10
COMMITTEE ?= 5
ITERATIONS ?= 400
EBL_OPTIONS ?=
PROBLEMS ?= vowel vowel_small thyroid
METHODS ?= none single grouped paper ebl likelihood

ROOT := $(abspath ../..)
export FBMPY_PYTHON ?= $(firstword $(wildcard $(ROOT)/.venv/bin/python) python3)
BIN := $(ROOT)/bin

# The priors are for net-mc alone; ebl-train finds its own. Each input has a relevance.
PRIORS := ih=x0.2:0.5:1 bh=0.1:0.5 ho=x0.1:0.5 bo=0.1:0.5
net.vowel := 10 13 3 11 / $(PRIORS) hh=x0.1:0.5 bh1=0.1:0.5
net.vowel_small := 10 3 11 / $(PRIORS)
net.thyroid := 21 5 3 / $(PRIORS)
sizes.vowel := 10 1 11
sizes.thyroid := 21 1 3
transform.thyroid := / +@x@ ...

# A target is OUT/PROBLEM/METHOD.SUFFIX.
problem = $(notdir $(@D))
data_name = $(firstword $(subst _, ,$(problem)))
train = $(DATA)/$(data_name)/train.txt
test = $(DATA)/$(data_name)/test.txt
log = $(basename $@).h5
method_options = $(if $(filter likelihood,$(*F)),--error likelihood,--method $(*F))
rank = $(if $(filter none,$(*F)),train,evidence)

RUNS := $(foreach p,$(PROBLEMS),$(METHODS:%=$(OUT)/$(p)/%.txt))
CHAINS := $(PROBLEMS:%=$(OUT)/%/net-mc.txt)

define new_log
@mkdir -p $(@D) && rm -f $(log)
$(BIN)/net-spec $(log) $(net.$(problem))
$(BIN)/model-spec $(log) class
$(BIN)/data-spec $(log) $(sizes.$(data_name)) / $(train) . $(test) . $(transform.$(data_name))
endef

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(OUT)/results.md
	@cat $<

$(OUT)/results.md: results.py $(RUNS) $(CHAINS)
	$(FBMPY_PYTHON) results.py $(OUT) "$(PROBLEMS)" "$(METHODS)" > $@

# Each restart has its own random stream, so it serves as one seed.
$(RUNS): $(OUT)/%.txt: $$(train)
	$(new_log)
	$(BIN)/ebl-train $(log) $(method_options) --restarts $(SEEDS) $(EBL_OPTIONS) > $@.part
	$(BIN)/committee $(log) --json --rank $(rank) > $(basename $@).test.json
	$(BIN)/committee $(log) --json / $(train) . > $(basename $@).train.json
	$(BIN)/committee $(log) --json --rank $(rank) --size $(COMMITTEE) > $(basename $@).committee.json
	@mv $@.part $@

$(CHAINS): $$(train)
	$(new_log)
	$(BIN)/net-gen $(log) fix 0.5
	$(BIN)/mc-spec $(log) repeat 10 heatbath hybrid 100:10 0.2
	$(BIN)/net-mc $(log) 1
	$(BIN)/mc-spec $(log) repeat 10 sample-sigmas heatbath 0.95 hybrid 100:10 0.3 negate
	$(BIN)/net-mc $(log) $(ITERATIONS)
	$(BIN)/committee $(log) $$(($(ITERATIONS) / 2 + 1)): --json > $(basename $@).committee.json
	$(BIN)/net-tbl tr $(log) > $@

$(OUT)/data/%/train.txt:
	$(FBMPY_PYTHON) fetch_data.py $* $(UCI) $(@D)

clean:
	rm -rf $(OUT)
