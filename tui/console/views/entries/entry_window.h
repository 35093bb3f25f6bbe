/* The rows around the cursor, read by key, so that a list costs the same at any length and place.
 */
#pragma once

#include "ward/console/fields.h"
#include "ward/store/entries/entries.h"

typedef enum {
    AIM_CURSOR,
    AIM_MATCH, /* the cursor's entry if a new filter matches it; else the first */
    AIM_FIRST,
    AIM_LAST,
} WindowAim;

typedef struct {
    Snapshot snapshot;
    EntrySort sort;
    bool reversed;
    WindowAim aim;
    EntryRow *anchor;    /* the cursor's row, or NULL */
    int reach;           /* how many rows to read on each side */
    FieldPaths *columns; /* those that the person chose, or NULL */

    const Layout *layout;
    bool more_before;
    bool more_after;
} EntryWindow;

/* The parts of a Feed of EntryWindow. Loading turns `aim` into where the cursor belongs. */
bool entry_window_load(Snapshot *snapshot, Hospital *hospital, GError **error);
void entry_window_clear(Snapshot *snapshot);
