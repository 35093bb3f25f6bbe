/* What the commands that list things share: streaming the matches, and exporting rows. */
#pragma once

#include "ward/commands/command.h"
#include "ward/core/payload/field.h"
#include "ward/store/audit/audit.h"
#include "ward/store/entries/entries.h"

extern const char *const listing_formats[];

#define OPTION_LIMIT                                                                          \
    {                                                                                         \
        .name = "limit", .kind = OPTION_NUMBER, .value = "N", .help = "stop after this many", \
        .most = INT64_MAX                                                                     \
    }
#define OPTION_EXPORT_FORMAT                                                               \
    {                                                                                      \
        .name = "format", .kind = OPTION_TEXT, .value = "FORMAT",                          \
        .help = "export as csv or jsonl; the audit records it", .choices = listing_formats \
    }

#define OPTION_COLUMNS                                           \
    {                                                            \
        .name = "columns", .kind = OPTION_LIST, .value = "PATH", \
        .help = "show these fields of the payload"               \
    }

/* The paths of a list option, if the login may see them; an empty list without the option. */
FieldPaths *listing_paths(Call *call, const char *option, GError **error);

/* Takes one step's EntryRows. */
typedef bool (*ListingStep)(Call *call, const Rows *entries, GError **error);

/* The query for the call's marks, or else its filter, in the order that is cheapest to read. */
EntryQuery listing_query(const Call *call, StateSet usual);

/* Hands over the matches, up to --limit, in bounded memory. It flushes the sink after each step, so
 * that a slow scan shows its first rows at once and a closed pipe ends it. */
bool listing_walk(Call *call, const EntryQuery *query, ListingStep step, GError **error);

/* Records an export of the call's filter. */
bool listing_audit_export(Call *call, Export export, GError **error);

/* As --format says, or as a table without it. `first` is whether these begin the list. */
void listing_put(Call *call, const Layout *layout, const Rows *rows, bool first);

/* Says where a regroup took the entries of the causes that the filter names. */
bool listing_point_to_successors(Call *call, GError **error);
