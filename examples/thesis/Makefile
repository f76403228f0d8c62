# Experiments 1 to 7 of Nortje (2001), and their repetition on independent data sets.
#
#     make -j2               everything; then open out/results.html
#     make -j2 REDUCED=1     the same steps, far too short to learn from, in out/reduced
#
# Each command uses one core, so that make decides how many run at once.

ifdef REDUCED
OUT = out/reduced
SETS = 2
TEST_CASES = 500
MEMBERS = 4
EPOCHS = 40
SUBSETS = 50
ITERATIONS = 10
else
OUT = out
SETS = 20
TEST_CASES = 10000
MEMBERS = 100
EPOCHS = 1000
SUBSETS = 90 80 70 60 50 40 30 20 10
ITERATIONS = 200
endif

ROOT := ../..
export PATH := $(abspath $(ROOT)/bin):$(PATH)
PYTHON = "$${FBMPY_PYTHON:-$$(command -v $(ROOT)/.venv/bin/python || echo python3)}"

.PHONY: all clean libraries
.DELETE_ON_ERROR:
.PRECIOUS: $(OUT)/%.network $(OUT)/set%/test %.ready %/start
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

all: $(OUT)/results.html

clean:
	rm -rf $(OUT)

# A fresh clone gets the checkout's environment, unless Python already has the libraries.
libraries:
	@[ -e $(OUT)/settings ] || $(PYTHON) -c 'import click, h5py, jinja2, matplotlib, numba' \
	  2>/dev/null || $(MAKE) -C $(ROOT) install

# A file that is rewritten only when its text changes, so that what depends on it is then remade.
REMEMBER = mkdir -p $(@D) && { [ "$$(cat $@ 2>/dev/null)" = "$(1)" ] || echo "$(1)" > $@; }

$(OUT)/settings: libraries
	@$(call REMEMBER,$(TEST_CASES) $(MEMBERS) $(EPOCHS) $(ITERATIONS))

$(OUT)/contents: libraries
	@$(call REMEMBER,$(SETS) $(SUBSETS))

# Networks. A log is built under the name *.part, so that make never takes half a run for a whole.

PRIORS = ih=0.05:0.5 bh=0.05:0.5 ho=x0.05:0.5
WIDE_PRIORS = ih=2 bh=6 ho=5

NET.plain = 5 5 5 / $(PRIORS)
NET.relevance = 5 5 5 / ih=x0.2:0.5:0.5 bh=0.05:0.5 ho=x0.05:0.5
NET.aleco = 5 5 logistic 5 / $(PRIORS)
NET.narrow10 = 2 10 2 / $(PRIORS)
NET.wide10 = 2 10 2 / $(WIDE_PRIORS)
NET.wide40 = 2 40 2 / $(WIDE_PRIORS)
NET.aleco10 = 2 10 logistic 2 / $(PRIORS)

$(OUT)/%.network: $(OUT)/settings
	rm -f $@ $@.part
	net-spec $@.part $(NET.$*)
	model-spec $@.part class
	mv $@.part $@

# Data, and for each data set and network a log that is ready to train.

$(OUT)/set%/test: $(OUT)/settings
	mkdir -p $(@D)
	gen-gauss5 300 --seed $*1 > $(@D)/train
	gen-gauss5 30 --seed $*2 > $(@D)/valid
	gen-gauss5 $(TEST_CASES) --seed $*3 > $@.part && mv $@.part $@

$(OUT)/spirals/test: $(OUT)/settings
	mkdir -p $(@D)
	grid -7:7%0.05 -7:7%0.05 > $(@D)/grid
	gen-spirals > $(@D)/train
	cp $(@D)/train $@

$(OUT)/bayes-rate: $(OUT)/settings
	gen-gauss5 --bayes-rate > $@

ON_SPIRALS = $(filter spirals,$(notdir $(@D)))

%.ready: $(OUT)/$$(notdir $$*).network $$(@D)/test
	cp $< $@.part
	data-spec $@.part $(if $(ON_SPIRALS),2 1 2,5 1 5) / $(@D)/train . $(@D)/test .
	$(if $(ON_SPIRALS),,rand-seed $@.part $(patsubst set%,%,$(notdir $(@D))))
	mv $@.part $@

# Experiments 1 and 6: Bayesian learning. Experiment 5: the same from an ALECO-2 network that has
# reached 70% of the Bayes rate.

SAMPLER = repeat 10 sample-sigmas heatbath 0.95 hybrid 100:10 0.3 negate
LAST = $(if $(filter narrow10% wide10%,$(@F)),$(HALF),$(ITERATIONS))
HALF := $(shell expr $(ITERATIONS) / 2)

%.bayes.h5: %.ready
	cp $< $@.part
	net-gen $@.part fix 0.5
	mc-spec $@.part repeat 10 heatbath hybrid 100:10 0.2
	net-mc $@.part 1 --jobs 1
	mc-spec $@.part $(SAMPLER)
	net-mc $@.part $(LAST) --jobs 1
	mv $@.part $@

%/hybrid.bayes.h5: %/plain.ready
	cp $< $@.part
	aleco-train $@.part --members 1 --until-accuracy 0.41 --jobs 1
	mc-spec $@.part $(SAMPLER)
	net-mc $@.part $(ITERATIONS) --jobs 1
	mv $@.part $@

# The thesis keeps iterations 101 to 200, and for its spirals 10 to 100.
KEPT = $(shell expr $(if $(filter narrow10% wide10%,$(@F)),$(HALF) / 10 \| 1,$(HALF) + 1)):

%.bayes.json: %.bayes.h5
	committee $< $(KEPT) --curve --json > $@

%.bayes.trace: %.bayes.h5
	net-tbl th3lh1 $< > $@

%.bayes.guesses: %.bayes.h5
	net-pred bm $< $(KEPT) $(if $(ON_SPIRALS),/ $(@D)/grid) > $@

# Experiments 2, 3, 4 and 7: members called STOPPING-START-PERCENT, such as early-random-50.
# The common start of Experiment 4 is the member of Experiment 2 with the least validation error.

PART = $(word $(1),$(subst -, ,$(notdir $*)))
STOP.early = --validation $(@D)/valid
START.same = --start $$(cat $(@D)/start)
SUBSET = $(if $(filter 100,$(call PART,3)),,--subset $(call PART,3)e-2)

%.members.h5: $$(@D)/aleco$$(if $$(ON_SPIRALS),10).ready $$(if $$(findstring -same-,$$(@F)),$$(@D)/start)
	cp $< $@.part
	aleco-train $@.part $(EPOCHS) --members $(MEMBERS) --jobs 1 \
	  $(STOP.$(call PART,1)) $(START.$(call PART,2)) $(SUBSET)
	mv $@.part $@

%/start: %/early-random-100.members.h5
	committee $< --rank validation --size 1 --curve > $@.part
	awk 'END { print $$NF }' $@.part > $@ && rm $@.part

# The thesis adds members best first, by test accuracy. That leaks, except at the full size.
%.members.json: %.members.h5
	committee $< --rank test --curve --json > $@

%.unranked.json: %.members.h5
	committee $< --curve --json > $@

%.members.guesses: %.members.h5
	net-pred bm $< 1 $(if $(ON_SPIRALS),/ $(@D)/grid) > $@

# What is run: all the thesis did on the first data set, and its comparisons on every set.

EACH_SET = $(addsuffix .bayes.json,plain relevance hybrid) plain.bayes.trace hybrid.bayes.trace \
  $(addsuffix .members.json,early-random-100 over-random-100 early-random-50 early-same-50)
FIRST_SET = plain.bayes.guesses \
  $(foreach stop,early over,$(stop)-random-100.unranked.json $(stop)-random-100.members.guesses \
    $(foreach start,random same,$(SUBSETS:%=$(stop)-$(start)-%.members.json)))
SPIRALS = $(addsuffix .bayes.json,narrow10 wide10 wide40) narrow10.bayes.guesses \
  wide40.bayes.guesses over-random-100.members.guesses \
  $(foreach percent,100 $(SUBSETS),over-random-$(percent).members.json)

RESULTS = $(OUT)/bayes-rate $(SPIRALS:%=$(OUT)/spirals/%) $(FIRST_SET:%=$(OUT)/set1/%) \
  $(foreach set,$(shell seq $(SETS)),$(EACH_SET:%=$(OUT)/set$(set)/%))

LOGS = $(patsubst %.json,%.h5,$(filter %.bayes.json %.members.json,$(RESULTS)))

$(OUT)/results.html: $(RESULTS) $(LOGS) $(OUT)/contents $(wildcard *.py) results.html.jinja
	$(PYTHON) page.py $(OUT)
