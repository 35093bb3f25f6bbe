# make bench ENTRIES=10000000
# make bench TRANSPORTS="kafka bullmq"
# make bench TRANSPORTS=shapes
ENTRIES ?= 1000000

.PHONY: bench
bench:
	@$(INSTALL_PACKAGES) build postgres python test
	+@$(PARALLEL_MAKE) build/ward test-tools
	@TOOLS=$(abspath $(TOOLS)) PYTHONPATH=tests $(PYTHON) -B -m bench.run $(ENTRIES) $(TRANSPORTS)
