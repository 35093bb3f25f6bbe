# The real BullMQ, for the tests' applications. Make fetches it with the other tools.

BULLMQ := $(TOOLS)/bullmq/stamp-$(call checksum,tests/transport/bullmq/package-lock.json)

$(BULLMQ):
	@echo 'fetching BullMQ into $(@D)'
	@rm -rf $(@D); mkdir -p $(@D); cp tests/transport/bullmq/package*.json $(@D)
	@cd $(@D) && npm ci --silent --ignore-scripts --omit=optional --no-audit --no-fund
	@touch $@

test-tools: $(BULLMQ)
