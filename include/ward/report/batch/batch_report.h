/* A batch in words, for the shell and the console. Lines are added to a list of Line. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/approval/batches.h"
#include "ward/store/triage/edits.h"

extern const Layout batch_layout;

/* "Batch 9 waits for approval, expires in 11h". Owned by the caller. */
char *batch_report_title(const BatchRow *batch, const CellContext *context);

/* Who asked and why, what goes where and how fast, and who approved. */
void batch_report_plan(Rows *lines, const BatchRow *batch, const CellContext *context);

/* "sends from Fri 2026-03-06 02:00:00 CET (in 5h 2m)"; NULL without a window. Owned by the caller.
 */
char *batch_report_window(const BatchRow *batch, const CellContext *context);

/* The counts, the pace and what it waits for. */
void batch_report_progress(Rows *lines, const BatchRow *batch);

/* A line for each CheckRow, in their order. */
void batch_report_checks(Rows *lines, const Rows *checks);

/* Puts the same checks in the row, for --json. */
void batch_report_attach(BatchRow *batch, const Rows *checks);

/* Moves the lines that warn, or worse, from one list to the other. */
void batch_report_take_warnings(Rows *lines, Rows *warnings);

/* One edit as a diff, masked. */
void batch_report_edit(Rows *lines, const Edit *edit, const Mask *mask);

/* The edits of these entries (of Id), which are among `total`, masked: all summed up by field, then
 * the first as diffs. */
bool batch_report_edits(Rows *lines, Hospital *hospital, const GArray *ids, int64_t total,
                        bool with_diffs, GError **error);
