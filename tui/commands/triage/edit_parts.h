/* What the ways of editing share. */
#pragma once

#include "ward/commands/call.h"
#include "ward/report/batch/edit_sums.h"
#include "ward/transport/transport.h"

/* edit.c: why the transport, which may be NULL, could not carry this edit, to follow "with"; or
 * NULL. Owned by the caller. */
char *edit_unsendable(const Transport *transport, const Record *original, const Record *edited);

/* edit_bulk.c */
bool edit_bulk_preview(Call *call, Preview *preview, GError **error);
bool edit_bulk_apply(Call *call, const Preview *preview, GError **error);

/* One entry on its way through a bulk edit. All borrowed. */
typedef struct {
    Seen seen;
    const Transport *transport; /* or NULL */
    const Record *current;      /* what a replay would send */
    const Record *start;        /* the same, or with --from 0 the original */
} Editee;

/* edit_with.c: --with. Every line is written before the command starts, and its answers are taken
 * as they come, so neither side can wait for the other. */
typedef struct Mapping Mapping;
Mapping *mapping_new(Call *call, GError **error);
void mapping_free(Mapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_free)

/* ERROR_INVALID says why the entry has no line. */
bool mapping_add(Mapping *mapping, const Editee *editee, GError **error);

/* Runs the command, and calls bulk_take() for each entry. */
typedef struct Bulk Bulk;
bool mapping_run(Mapping *mapping, Bulk *bulk, GError **error);

/* After that: says so if the command rounded numbers that were put back. */
void mapping_warn(const Mapping *mapping, Rows *warnings);

/* edit_bulk.c */
bool bulk_take(Bulk *bulk, const Editee *editee, const Record *edited, GError **error);
