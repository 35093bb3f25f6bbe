/* The lanes that one worker reads of one cluster: found in the source, registered in the hospital,
 * and shared with the other workers. */
#pragma once

#include "intake_lane.h"

typedef struct {
    Source *source; /* borrowed, as are the next two */
    SourceHome home;
    const ConfigStart *start;
    bool sharing;

    GHashTable *lanes;     /* a set of Lane, found by LaneName */
    GPtrArray *names;      /* of the sources last seen, interned and ending in NULL */
    GHashTable *old_names; /* a set of those that the first round saw */
    Instant first_round;   /* NONE before it */
    gint64 measured_at;    /* monotonic; 0 when the last try failed */
    char *problem;         /* of the whole source, from the latest round */
} Lanes;

Lanes *lanes_new(Source *source, SourceHome home, const ConfigStart *start, bool sharing);
void lanes_free(Lanes *lanes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)

/* One round. Fails only for the hospital's sake: the source's troubles go to lanes_problem(). Call
 * it only when every lane is sealed. */
bool lanes_renew(Lanes *lanes, Hospital *hospital, GError **error);

/* After a stale admission: every lane waits for the next round to give it its cursor. */
void lanes_rewind(Lanes *lanes);

/* Borrowed, or NULL. */
const char *lanes_problem(const Lanes *lanes);

bool lanes_are_done(const Lanes *lanes);
