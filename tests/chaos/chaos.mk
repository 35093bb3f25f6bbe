# See docs/internals/testing.md.
# make chaos                                                  every setting
# make chaos SETTINGS="pool restore"                          some of them
# make chaos SETTINGS=kills RECORDS=200000 KILLS=200 SEED=2   one, at length

.PHONY: chaos
chaos:
	@$(INSTALL_PACKAGES) build postgres python test
	+@$(PARALLEL_MAKE) build/ward test-tools
	@TOOLS=$(abspath $(TOOLS)) PYTHONPATH=tests $(PYTHON) -B -m chaos.campaign \
		$(if $(SETTINGS),--settings $(SETTINGS)) $(RECORDS:%=--records %) $(KILLS:%=--kills %) \
		$(SEED:%=--seed %)
