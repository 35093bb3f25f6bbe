# See docs/internals/testing.md.
# make chaos                                                  every setting
# make chaos SETTINGS="pool restore"                          some of them
# make chaos SETTINGS=kills RECORDS=200000 KILLS=200 SEED=2   one, at any size
# make chaos-long                                             2,000 faults; it takes the same options

.PHONY: chaos chaos-long
chaos-long: CHAOS_SIZE := --long
chaos chaos-long:
	@$(INSTALL_PACKAGES) build postgres python test
	+@$(PARALLEL_MAKE) build/ward test-tools
	@TOOLS=$(abspath $(TOOLS)) PYTHONPATH=tests $(PYTHON) -B -m chaos.campaign $(CHAOS_SIZE) \
		$(if $(SETTINGS),--settings $(SETTINGS)) $(RECORDS:%=--records %) $(KILLS:%=--kills %) \
		$(SEED:%=--seed %) $(AT_ONCE:%=--jobs %)
