/* Registering sources and reading their cursors. Needs the role worker. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* Names the sources of one transport and cluster. Borrowed. */
typedef struct {
    const char *transport;
    const char *cluster; /* "" where the transport has none */
} SourceHome;

typedef struct {
    int64_t lane;
    int64_t position;
    int64_t historic_until;
    int64_t end;
} NewLane;

typedef struct {
    Row row;
    Id source_id;
    char *name;
    int64_t lane;
    int64_t epoch;
    int64_t position;
    int64_t last_position;
    GBytes *last_hash;
    int64_t historic_until;
    bool mine;
} CursorRow;
ROW_DECLARE(CursorRow, cursor_row)

/* These two add the source unless it is known. A lane that has a cursor keeps it. */
bool intake_add_source(Hospital *hospital, SourceHome home, const char *name, Id *id,
                       GError **error);
bool intake_add_lanes(Hospital *hospital, SourceHome home, const char *name, const NewLane *lanes,
                      guint count, GError **error);

/* Of CursorRow, for the named sources, whose problems it clears. With `sharing` its worker
 * counts among their readers for a few seconds, and has a share; otherwise every lane is `mine`. */
Rows *intake_share_lanes(Hospital *hospital, SourceHome home, const char *const *names,
                         bool sharing, GError **error);

/* A NULL name stands for every source there, and a NULL problem clears it. */
bool intake_report(Hospital *hospital, SourceHome home, const char *name, const char *problem,
                   GError **error);

/* So many letters were destroyed before they could be read. With a receipt it counts only once. */
bool intake_note_gap(Hospital *hospital, Id source, const char *receipt, int64_t lost,
                     const char *why, GError **error);
