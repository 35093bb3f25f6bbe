/* The properties of a librdkafka handle: ward's defaults, then the config's, then the fixed ones.
 */
#pragma once

#include "ward/transport/kafka/kafka_client.h"

#define KAFKA_TOKEN_EXTENSIONS "sasl.oauthbearer.extensions"

/* Owned by the caller. */
rd_kafka_conf_t *kafka_conf_new(const ClusterConfig *cluster, const KafkaOptions *options,
                                GError **error);

/* As kafka_survey_overrides(). */
GStrv kafka_conf_overrides(const ClusterConfig *cluster);
