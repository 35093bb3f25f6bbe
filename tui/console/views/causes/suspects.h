/* The first suspect of the cause under a cursor, looked for in the background and remembered. */
#pragma once

#include "ward/commands/suspects/comparison.h"
#include "ward/console/view.h"
#include "ward/store/causes/causes.h"

typedef struct {
    Snapshot snapshot;
    Comparison *comparison;
} Compared;

void suspects_clear_snapshot(Snapshot *snapshot);

/* Part of a view whose FEED_SLOW is LEADS_FEED(ask, loaded). Those two call the next two. */
typedef struct {
    GHashTable *by_cause;
    Id wanted;
    int64_t backlog; /* of that cause */
} Leads;

#define LEADS_FEED(asking, taking)                                                    \
    {                                                                                 \
        .size = sizeof(Compared), .every = NONE, .ask = (asking), .load = leads_load, \
        .loaded = (taking), .clear = suspects_clear_snapshot                          \
    }

bool leads_ask(const Leads *leads, Snapshot *snapshot);
void leads_take(Leads *leads, const View *view);
bool leads_load(Snapshot *snapshot, Hospital *hospital, GError **error);

void leads_init(Leads *leads);
void leads_clear(Leads *leads);

/* Call it with each refresh and not with each key, so that scrolling starts no search. It cancels
 * the search for any other cause. */
void leads_follow(Leads *leads, View *view, const CauseRow *cause);

void leads_draw(const Leads *leads, const View *view, const CauseRow *cause, Pen *pen);
