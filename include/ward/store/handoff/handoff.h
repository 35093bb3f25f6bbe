/* What the next shift must know (docs/guide/handoff.md). */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Id id; /* NONE for a report that has not been given */
    char *giver;
    char *recipient; /* NULL lets any other operator accept */
    char *message;
    Instant given_at;
    char *accepted_by;
    Instant accepted_at;
    char *scope; /* the filter, or NULL for the whole hospital */
    Instant since;
    Instant until;
    int64_t backlog;     /* at `until` */
    json_t *report;      /* masked; NULL in a list */
    json_t *since_given; /* for its receiver, the report from `until` to now; else NULL */
} Handoff;
ROW_DECLARE(Handoff, handoff)

/* The report as of now. The filter may be NULL, and may only choose causes: by cause:, reason:,
 * route:, topic: and group:. With since NONE, it starts at the last handoff of that scope. */
Handoff *handoff_draft(Hospital *hospital, const Filter *filter, Instant since, GError **error);

/* Of Handoff, newest first. */
Rows *handoff_list(Hospital *hospital, GError **error);
Handoff *handoff_get(Hospital *hospital, Id id, GError **error);

/* Freezes the report of the draft's scope and start. recipient may be NULL. */
Handoff *handoff_give(Hospital *hospital, const Handoff *draft, const char *recipient,
                      const char *message, GError **error);

/* The latest that this login could accept. Fails with ERROR_NOT_FOUND. */
Handoff *handoff_waiting(Hospital *hospital, GError **error);

/* The one that waits for this login, or that it has just accepted, with `since_given`. *received
 * is NULL if there is none. */
bool handoff_received(Hospital *hospital, Handoff **received, GError **error);

/* A draft that covers the time since a handoff was given. */
Handoff *handoff_since(Hospital *hospital, const Handoff *given, GError **error);

typedef struct {
    Row row;
    Id handoff;
    int64_t entries;
    int64_t causes;
} Takeover;
ROW_DECLARE(Takeover, takeover)

/* What the giver owns within the handoff's scope, and the same after moving it to this login. */
Takeover *handoff_at_stake(Hospital *hospital, Id id, GError **error);
Takeover *handoff_accept(Hospital *hospital, Id id, GError **error);
