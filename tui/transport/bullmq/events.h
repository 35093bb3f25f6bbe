/* A queue's stream of events, of which BullMQ keeps about the last 10,000. */
#pragma once

#include "redis.h"

/* All borrowed. */
typedef struct {
    const char *id;
    int64_t at; /* milliseconds, by Redis's clock */
    Span kind;  /* "failed" */
    GBytes *job;
} JobEvent;

/* The first member of what hears them. */
typedef struct EventReader EventReader;
struct EventReader {
    void (*hear)(EventReader *reader, const JobEvent *event);
    char *last; /* owned: the id or time after which to read; then the id of the last one read */
    bool whole; /* set if `last` was still there, so that none was missed */
};

/* Reads up to the stream's present end. Events that name no job are passed over. */
bool events_read(Redis *redis, const char *base, EventReader *reader, GError **error);
