/* The shop's services: what each is sent, when it fails, and how its framework says so. */
#pragma once

#include "ward/core/letter/record.h"

typedef enum { FRAMEWORK_SPRING, FRAMEWORK_SMALLRYE, FRAMEWORK_CONNECT } Framework;

/* An exception. All is static but the message, which the receiver frees; no message, no exception.
 */
typedef struct {
    const char *class;
    char *message;
    const char *frames;
} Thrown;

/* Records in the past, between two ages. */
typedef struct {
    Duration from;
    Duration to;
    int count;
    bool peaks; /* in the middle, rather than being spread evenly */
} Traffic;

enum { SERVICE_COUNT = 6, SERVICE_TRAFFICS = 3 };

typedef struct {
    const char *topic;
    const char *group;
    const char *dead_letters;
    Framework framework;
    Traffic history[SERVICE_TRAFFICS];
    Duration every; /* between live records */

    /* The service's record of that number, from 0. `age` is how long before the demo began it is
     * sent, and is negative for a live one or a replay. */
    Record *(*make)(int number, Duration age, GRand *random);

    /* `call` counts the records that the service has handled. */
    Thrown (*handle)(const Record *record, Duration age, int call);
} Service;

extern const Service services[SERVICE_COUNT];

/* What the service's framework would write for that record of its topic. Owned by the caller. */
Record *service_dead_letter(const Service *service, const Record *record, int32_t partition,
                            int64_t offset, const Thrown *thrown);
