/* The one statement that reads a run of entries in order. */
#pragma once

#include "ward/store/entries/entries.h"

/* Up to `limit` masked EntryRows in the direction of travel, by the filter's SQL terms alone. */
Rows *entry_select(Hospital *hospital, const EntryQuery *query, int limit, GError **error);
