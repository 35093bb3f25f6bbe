/* What the previews and results of the triage commands share. */
#pragma once

#include "ward/commands/call.h"
#include "ward/store/triage/triage.h"

/* Gives the preview its entries, its count, and a line for each of their largest causes. Keeps
 * their TriageParts as its rows. Takes `entries`; if that is NULL, it only returns false. */
bool triage_preview(Call *call, Preview *preview, Selection *entries, GError **error);

/* "Hold 12 entries?" for verb "Hold" and no tail. Fails if there are none. */
bool triage_ask(Preview *preview, const char *verb, const char *tail, GError **error);

/* How many of the parts' entries belong to a login other than this one and `except`, and who they
 * are, as "day, night". The names are owned by the caller. */
int64_t triage_others(const Call *call, const Rows *parts, const char *except, char **names);

/* Says which entries are not in a state of `from`, and so will be left alone, and whose work this
 * touches. Returns how many will change. */
int64_t triage_caution(const Call *call, Preview *preview, StateSet from);

/* The ids, when the filter names whole causes and nothing else; otherwise NULL. */
GArray *triage_whole_causes(const Call *call);

/* "cause 3" or "causes 3, 7". Owned by the caller. */
char *triage_name_causes(const GArray *causes);

/* Says what happened. Takes `change`; if that is NULL, it only returns false. Fails when entries
 * were left alone and nothing was changed. */
bool triage_report(Call *call, Change *change, const char *done, GError **error);

/* Says `text`, and gives programs the change. */
void triage_tell(Call *call, const Change *change, const char *text);

/* Says how many entries the action gives to policies. See policies_preview(). */
bool triage_warn_of_retry(Call *call, Preview *preview, const char *action, const GArray *ids,
                          const char *reason, GError **error);

/* `done`, and what waits for the retry batch unless that is NONE. Owned by the caller. */
char *triage_with_retry(const char *done, Id batch);
