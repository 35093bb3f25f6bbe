/* An AMQP message as a record, and back. Its properties are headers of the type HEADER_PROPERTY,
 * and its message_id is also the record's key. */
#pragma once

#include "fields.h"

/* Owned by the caller, like the next. */
Record *message_to_record(const amqp_basic_properties_t *properties, GBytes *body,
                          Span routing_key);

/* The same for each delivery of one message, and for its twins. */
char *message_receipt(const Record *record);

/* What a replay of the record publishes; it borrows from the record and the pool. Where `queue` is
 * given, it is for a headers exchange, and names the queue in place of any BCC. Returns NULL, or a
 * header that cannot be sent. */
const Header *message_properties(const Record *record, const char *queue, amqp_pool_t *pool,
                                 amqp_basic_properties_t *properties);

/* NULL if there is none of that name and kind. */
const amqp_field_value_t *message_field(const amqp_table_t *table, const char *name,
                                        amqp_field_value_kind_t kind);
