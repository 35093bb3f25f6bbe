# ElasticMQ, which stands in for SQS. Make fetches it with the other tools.

ELASTICMQ := $(TOOLS)/elasticmq/stamp-$(call checksum,tests/transport/sqs/elasticmq.pom.xml)

$(ELASTICMQ):
	@echo 'fetching ElasticMQ into $(@D)'
	@$(call fetch_jars,tests/transport/sqs/elasticmq.pom.xml)

test-tools: $(ELASTICMQ)
