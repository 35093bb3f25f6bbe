/* What is known of one dead letter. Every string is valid UTF-8, cut to the limits below, and NULL
 * when unknown (never empty); it may still hold control characters. Unknown numbers are NONE. */
#pragma once

#include "ward/core/letter/marker.h"

enum {
    FAILURE_NAME_MAX = 255,     /* bytes of a topic, group, exception, frame or id */
    FAILURE_MESSAGE_MAX = 2000, /* bytes of a message */
    FAILURE_LONG_MAX = 64 * 1024,
};

typedef enum {
    EFFECT_UNTOLD,   /* nothing in the chain is about time or a broken connection */
    EFFECT_NOT_SENT, /* time ran out while connecting, or waiting for a pool */
    EFFECT_UNKNOWN,  /* a call ended without an answer */
} Effect;

typedef struct Failure {
    char *dialect; /* never NULL */
    char *route;   /* never NULL: "topic/group", "topic", or the source's name */

    char *topic; /* the origin */
    int64_t partition;
    int64_t offset;
    char *group;

    char *exception; /* the outermost, often a framework's wrapper */
    char *root_exception;
    char *root_message;
    char *long_exception; /* more of those two, where they were cut, for masks to see */
    char *long_message;
    Effect effect;
    char *frame; /* the first application frame, without line number or generated suffixes */
    char *outer_message; /* its first line */
    bool trace_cut;      /* its writer cut the trace short */
    /* The root and frame as fingerprint version 1 read them, where that differs. */
    struct Failure *unamended;

    char *death;     /* why the broker gave it up, where no error says: "rejected", "expired" */
    char *errorless; /* what stands for the error then: see core/cause/errorless.h */

    GBytes *trace;        /* as it came: any bytes, any length; NULL without one */
    int64_t trace_header; /* index of the header whose value is trace; NONE if in an envelope */

    int64_t attempts; /* the framework's own; fits 32 bits, as does partition */
    Instant made_at;
    Instant failed_at;
    char *correlation_id;
    char *trace_id;

    bool retry_topics;    /* it came through retry topics, so a return can take long */
    bool payload_missing; /* the dead letter lacks the original value, so cannot be replayed */
    bool marked;          /* marker is set; it may be another hospital's */
    Marker marker;
} Failure;

/* With nothing known: the caller sets dialect and route. */
Failure *failure_new(void);
void failure_free(Failure *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Failure, failure_free)
