/* A line diff in the unified style. Past a fixed amount of work it stays correct but is no longer
 * the shortest. */
#pragma once

#include "ward/core/types.h"

typedef enum { DIFF_HUNK, DIFF_SAME, DIFF_REMOVED, DIFF_ADDED } DiffKind;

typedef struct {
    DiffKind kind;
    char *text; /* escaped, with its leading ' ', '-' or '+'; a hunk is "@@ -1,3 +1,4 @@" */
} DiffLine;

/* Of DiffLine, with context unchanged lines around each change; empty when no line differs. NULL
 * counts as empty. Owned by the caller. */
GArray *diff_lines(const char *before, const char *after, guint context);

/* The same as text, each line ending in LF. Owned by the caller. */
char *diff_text(const char *before, const char *after, guint context);
