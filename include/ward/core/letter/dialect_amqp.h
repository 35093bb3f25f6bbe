/* What the writers of AMQP dead letters share: the broker's x-death, and the headers that a replay
 * must leave behind. */
#pragma once

#include "ward/core/letter/record.h"

/* The types of two kinds of header that are none in AMQP. */
#define HEADER_PROPERTY "property"
#define HEADER_ENVELOPE "envelope"

/* Of the type HEADER_ENVELOPE: the key that routed the dead letter. */
#define DELIVERED_KEY_HEADER "routing_key"

/* A replay goes by its queue's name. The first of these keeps the key that it once had, and the
 * second makes a dead-letter exchange route by that key again. */
#define ORIGINAL_KEY_HEADER "ward-routing-key"
#define BCC_HEADER "BCC"

bool dialect_amqp_counts_deliveries(const Header *header);

/* Whether it is the broker's own, or would kill or copy a replay. */
bool dialect_amqp_drops(const Header *header);
