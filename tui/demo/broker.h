/* librdkafka's embedded cluster: one broker on a loopback port, which keeps everything in memory.
 */
#pragma once

#include "ward/core/error.h"

enum { BROKER_PARTITIONS = 3 };

typedef struct Broker Broker;

Broker *broker_new(GError **error);
void broker_free(Broker *broker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Broker, broker_free)

void broker_add_topic(Broker *broker, const char *name);

/* "127.0.0.1:PORT". Borrowed. */
const char *broker_address(const Broker *broker);
