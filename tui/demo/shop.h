/* A shop whose services consume, fail, dead-letter and commit over Kafka, on a thread of their own.
 * They know nothing of ward. */
#pragma once

#include "broker.h"
#include "ward/io/config/config.h"

typedef struct Shop Shop;

/* Creates its topics and sends a day of traffic, which nothing consumes yet. Borrows the cluster.
 */
Shop *shop_new(Broker *broker, const ClusterConfig *cluster, GError **error);
void shop_free(Shop *shop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shop, shop_free)

/* The services work through the day, and then through live traffic and whatever else arrives. */
void shop_open(Shop *shop);

/* How many dead letters the day gave; NONE until all of them are in their topics. Any thread. */
int64_t shop_history_failures(Shop *shop);
