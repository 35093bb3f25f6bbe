/* One entry in tabs: under the list of entries, and on a screen of its own. */
#pragma once

#include "ward/console/view.h"
#include "ward/store/entries/detail.h"

/* Those from PANE_PAYLOAD on need the stored record. */
typedef enum {
    PANE_FAILURE,
    PANE_TIMELINE,
    PANE_PAYLOAD,
    PANE_HEADERS,
    PANE_TRACE,
    PANE_EDITS,
    PANE_COUNT
} Pane;

typedef struct {
    Snapshot snapshot; /* its id is the entry's */
    PayloadFormat format;
    bool wants_record;
    char *stamp; /* of the record's pages; those already on screen are not loaded again */
    EntryDetail *detail;
    Page *pages[PANE_COUNT]; /* NULL where there is nothing new */
} PanesSnapshot;

typedef struct {
    Pane current;
    PayloadFormat format;
    Id shown; /* the entry in the pagers, or NONE */
    char *stamp;
    bool is_edited;
    Pager *pagers[PANE_COUNT];
    Rect tabs[PANE_COUNT]; /* as last drawn */
    Rect area;
} Panes;

void panes_init(Panes *panes);
void panes_clear(Panes *panes);

/* The parts of a Feed of PanesSnapshot. */
void panes_ask(const Panes *panes, Snapshot *snapshot, Id entry);
bool panes_load(Snapshot *snapshot, Hospital *hospital, GError **error);
void panes_take(Panes *panes, const Snapshot *snapshot);
void panes_clear_snapshot(Snapshot *snapshot);

void panes_draw(Panes *panes, Rect area);

/* Tabs and the payload's format. When it returns true, the feed should reload. */
bool panes_handle(Panes *panes, const Event *event);
void panes_hints(const Panes *panes, Hints *hints);
