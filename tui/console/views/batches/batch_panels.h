/* A batch on the screen, and what may be done to it: shared by the list and the view of one. */
#pragma once

#include "ward/console/views/spots.h"
#include "ward/store/approval/batches.h"

typedef enum { PANEL_PLAN, PANEL_PROGRESS, PANEL_CHECKS, PANEL_EDITS } BatchPanel;

/* Its rows are the checks, worst first. */
typedef struct {
    Snapshot snapshot;
    BatchRow *batch;
    BatchEvidence *evidence;
} BatchSnapshot;

/* A feed's `load` and `clear`, for the batch with the snapshot's id. */
bool batch_snapshot_load(Snapshot *snapshot, Hospital *hospital, GError **error);
void batch_snapshot_clear(Snapshot *snapshot);

/* All that one drawing needs. Borrowed. */
typedef struct {
    const BatchRow *batch;
    const Rows *checks; /* these two are NULL while they load */
    const BatchEvidence *evidence;
    CellContext cells;
    Spots *spots; /* NULL draws no cursor */
} BatchSheet;

/* The plan, the progress and the checks. It takes the lines that they need off the top of *area. */
void batch_draw(const BatchSheet *sheet, Rect *area);

/* The same as text, for when it does not fit. */
Page *batch_page(const BatchSheet *sheet);

/* The key of a check's spot, whose item is the check's index. Owned by the caller. */
char *batch_check_key(const CheckRow *check);

/* Offers the commands that suit the batch's state. batch may be NULL, here and below. */
void batch_hints(const View *view, const BatchRow *batch, Hints *hints);
void batch_subject(const BatchRow *batch, const Command *command, Subject *subject);
void batch_open_entries(View *view, const BatchRow *batch);
