/* The terms text:, header:, payload: and field:. They see only masked text, so that no filter,
 * negated or not, can tell what a mask hides. */
#pragma once

#include "ward/store/entries/entries.h"

/* Whether every text: term holds for these texts, of which any may be NULL. */
bool content_match_texts(const Filter *filter, const char *const *texts, gsize count);

/* Fails if the filter reads payloads and the login may not. */
bool content_match_allowed(const Hospital *hospital, const Filter *filter, GError **error);

/* Adds to `matches` a copy of each masked EntryRow that matches, in order. */
bool content_match_rows(Hospital *hospital, const Filter *filter, const Rows *rows, Rows *matches,
                        GError **error);
