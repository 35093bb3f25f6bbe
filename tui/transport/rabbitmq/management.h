/* What the management API says of a virtual host. It only reads. */
#pragma once

#include "ward/transport/transport.h"

#include <jansson.h>

/* Each is the API's list of that name. */
typedef struct {
    json_t *queues;
    json_t *policies;
    json_t *exchanges;
    json_t *bindings;
    json_t *consumers; /* some seconds old; NULL where the broker keeps no statistics */
} Topology;

bool topology_read(const Reach *reach, Topology *topology, GError **error);
void topology_clear(Topology *topology);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Topology, topology_clear)

/* "" if it is absent. Borrowed, like the results of the next three. */
const char *member_text(const json_t *object, const char *name);

/* NULL if there is none. */
const json_t *topology_queue(const Topology *topology, const char *name);

/* "" if there is none. */
const char *topology_exchange_type(const Topology *topology, const char *name);

/* Such as "message-ttl", from the queue's arguments or else its policy; NULL if it has none. */
const json_t *topology_setting(const Topology *topology, const json_t *queue, const char *name);

/* The names of the queues that another's dead letters can reach. They borrow from topology. */
GHashTable *topology_dead_letter_queues(const Topology *topology);

bool topology_has_other_consumer(const Topology *topology, const char *queue);

/* How many of the queue's consumers are ward's. */
int64_t topology_own_consumers(const Topology *topology, const char *queue);
