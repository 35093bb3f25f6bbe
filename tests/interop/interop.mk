INTEROP_JARS := $(TOOLS)/interop/stamp-$(call checksum,tests/interop/pom.xml)

$(INTEROP_JARS):
	@echo 'fetching Spring Kafka, Spring AMQP, Kafka Connect and Kafka Streams into $(@D)'
	@$(call fetch_jars,tests/interop/pom.xml)

build/interop/stamp: $(wildcard tests/interop/shop/*.java) $(INTEROP_JARS)
	$(call step,JAVAC) javac -proc:none -Werror -cp '$(TOOLS)/interop/*' -d $(@D) $(filter %.java,$^)
	@touch $@

.PHONY: test-interop
test-interop:
	@$(INSTALL_PACKAGES) build postgres python test interop
	+@$(PARALLEL_MAKE) sanitized test-tools
	@$(MAKE) -s build/interop/stamp
	@$(PYTEST) -n $(JOBS) tests/interop $(ARGS)
