/* The sink of a command that runs in the console. */
#pragma once

#include "ward/console/page.h"

typedef struct {
    Sink sink;
    Page *page;    /* the results, unless they go to a file; complete once flushed */
    Rows *remarks; /* of Line */

    /* Another thread may read these two with g_atomic_int_get(). */
    int done;
    int total;

    CellContext cells;
    const Layout *layout; /* of the rows that are held until their columns can be fitted */
    Rows *held;
    bool is_full;
    FILE *file;
    Sink *file_sink;
} Capture;

/* Tables are fitted to `width`. sink_free() frees it. */
Capture *capture_new(const CellContext *cells, int width);

/* Sends the results to a new file that only its owner can read: as CSV or JSON Lines if its name
 * ends in .csv, .json or .jsonl, else as text. */
bool capture_to_file(Capture *capture, const char *path, GError **error);
