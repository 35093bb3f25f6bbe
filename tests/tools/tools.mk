# What the tests fetch into $(TOOLS), and the targets that run them.

PYTHON := $(TOOLS)/venv/bin/python
PYTEST := TOOLS=$(abspath $(TOOLS)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest

# A stamp is named after the content that it stands for, so checkouts can share one $(TOOLS).
checksum = $(firstword $(shell cat $(1) | cksum))
VENV := $(TOOLS)/venv/stamp-$(call checksum,tests/tools/requirements.txt)
BROKER_JARS := $(TOOLS)/kafka/stamp-$(call checksum,tests/tools/kafka.pom.xml)

# $(call fetch_jars,POM) fills the folder of the stamp being made.
fetch_jars = rm -rf $(@D); mvn -B -q -f $(1) dependency:copy-dependencies \
	-DoutputDirectory=$(abspath $(@D)) && touch $@

$(VENV):
	@echo 'installing into $(@D):' $$(cat tests/tools/requirements.txt)
	@python3 -m venv --clear $(@D)
	@$(PYTHON) -m pip install -q --disable-pip-version-check -r tests/tools/requirements.txt
	@touch $@

$(BROKER_JARS):
	@echo 'fetching Apache Kafka into $(@D)'
	@$(call fetch_jars,tests/tools/kafka.pom.xml)

# The tests mostly wait for servers, so two of them share a core.
TEST_JOBS ?= $(shell echo $$(($(JOBS) < 4 ? $(JOBS) * 2 : 8)))

.PHONY: test test-install test-python test-tools servers
test-tools: $(VENV) $(BROKER_JARS)
	@:

test:
	@$(INSTALL_PACKAGES) build postgres python test
	+@$(PARALLEL_MAKE) sanitized unit test-tools
	@$(PYTEST) -n $(TEST_JOBS) $(ARGS)

# It installs the last commit, not the working tree.
test-install:
	@$(INSTALL_PACKAGES) build postgres python test deb
	+@$(PARALLEL_MAKE) test-tools
	@$(PYTEST) -m install $(ARGS)

test-python: sanitized test-tools
	@$(PYTEST) $(ARGS)

servers: test-tools
	@TOOLS=$(abspath $(TOOLS)) PYTHONPATH=tests $(PYTHON) -B -m support.services
