/* Publishing with confirms, on a connection that does nothing else: during a memory or disk alarm
 * the broker reads nothing more from one that publishes. */
#pragma once

#include "connection.h"
#include "ward/transport/transport.h"

/* One parcel, ready to go. It borrows all. */
typedef struct {
    Parcel *parcel;
    amqp_bytes_t exchange;
    amqp_bytes_t routing_key;
    amqp_basic_properties_t properties;
} Publication;

typedef struct Publisher Publisher;

/* Connects on first use. */
Publisher *publisher_new(const Reach *reach);
void publisher_free(Publisher *publisher);

/* Sends all of these that it can before the deadline, waits for the broker's word on each, and
 * fills in their parcels. */
void publisher_send(Publisher *publisher, const Publication *publications, guint count,
                    Instant deadline);
