/* The properties of a librdkafka handle: ward's defaults, then the config's, then the fixed ones.
 */
#pragma once

#include "ward/transport/kafka_client.h"

/* Owned by the caller. */
rd_kafka_conf_t *kafka_conf_new(const ClusterConfig *cluster, const KafkaOptions *options,
                                GError **error);

bool kafka_conf_ignores(const char *property);
