/* Teams. The hospital enforces them; these calls are for telling people what is another team's. */
#pragma once

#include "ward/store/entries/selection.h"

typedef struct {
    Row row;
    char *name;
    GStrv routes;    /* globs */
    GStrv members;   /* the hospital's users who are in it at this moment */
    GStrv approvers; /* likewise */
    int64_t threshold;
    GStrv notify;
    bool mine;
    int64_t backlog;
} Team;
ROW_DECLARE(Team, team)

/* Of Team, in the order of the rules. */
Rows *teams_list(Hospital *hospital, GError **error);

/* Fails with ERROR_REFUSED, naming the team and whom to ask, if the entry is another team's. */
bool teams_require_entry(Hospital *hospital, Id entry, GError **error);

/* Likewise, if any route that fails to this source is another team's. */
bool teams_require_source(Hospital *hospital, Id source, GError **error);

/* Likewise, if the batch is none of this login's teams', or with `verb` if its teams do not await
 * that of this login as their approver. */
bool teams_require_say(Hospital *hospital, Id batch, const char *verb, GError **error);

/* Takes other teams' ids out of `causes`, unless that leaves none. `others` is as below. */
bool teams_keep_own_causes(Hospital *hospital, GArray *causes, char **others, GError **error);

/* Takes other teams' entries out, and refuses if that leaves none. `others` becomes words such as
 * "3 entries of team payments", owned by the caller, or NULL. */
bool teams_keep_own(Hospital *hospital, Selection *selection, char **others, GError **error);

/* The same words for the entries that the filter would cover, were it not to look at their text. */
bool teams_hidden(Hospital *hospital, const Filter *filter, char **others, GError **error);
