# make chaos                                   a short crash campaign; see docs/internals/testing.md
# make chaos RECORDS=200000 KILLS=200 SEED=2   the long one

.PHONY: chaos
chaos:
	@$(INSTALL_PACKAGES) build postgres python test
	+@$(PARALLEL_MAKE) build/ward test-tools
	@TOOLS=$(abspath $(TOOLS)) PYTHONPATH=tests $(PYTHON) -B -m chaos.campaign \
		--records $(or $(RECORDS),10000) --kills $(or $(KILLS),24) --seed $(or $(SEED),1)
