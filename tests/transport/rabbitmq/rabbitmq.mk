RABBITMQ_STAMP := stamp-$(call checksum,tests/transport/rabbitmq/fetch-server)
RABBITMQ_SERVERS := $(foreach from,debian conda,$(TOOLS)/rabbitmq-$(from)/$(RABBITMQ_STAMP))

$(RABBITMQ_SERVERS): $(TOOLS)/rabbitmq-%/$(RABBITMQ_STAMP):
	@echo 'fetching RabbitMQ into $(@D)'
	@tests/transport/rabbitmq/fetch-server $* $(abspath $(@D))
	@touch $@

test-tools: $(RABBITMQ_SERVERS)
