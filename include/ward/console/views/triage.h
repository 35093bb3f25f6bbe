/* What the views of causes and entries share: marks, and the commands that act on entries. */
#pragma once

#include "ward/console/view.h"
#include "ward/store/entries/entries.h"

typedef struct {
    GHashTable *versions; /* from an Id to the version that was seen */
    bool inverted;        /* every match is marked, and these are the exceptions */
} Marks;

void marks_init(Marks *marks);
void marks_clear(Marks *marks);
void marks_reset(Marks *marks, bool inverted);
bool marks_any(const Marks *marks);
guint marks_listed(const Marks *marks);
bool marks_has(const Marks *marks, Id id);
void marks_toggle(Marks *marks, Id id, int64_t version);

/* Of those listed, in the order of their ids. Owned by the caller. */
Selection *marks_selection(const Marks *marks);
char *marks_term(const Marks *marks, const char *name); /* "cause:3,7" */

void triage_hints(Hints *hints);
void triage_rare_hints(Hints *hints);

/* For the commands that take one entry, and its related entries. */
void triage_entry_hints(Hints *hints);
void triage_entry_subject(const EntryRow *entry, const Command *command, Subject *subject);
void triage_choose_related(View *view, const EntryRow *entry);
