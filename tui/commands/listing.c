#include "ward/commands/listing.h"

#include "ward/commands/call.h"
#include "ward/commands/entries/listed.h"
#include "ward/report/encode.h"
#include "ward/store/causes/life.h"
#include "ward/store/fields/values.h"

enum { MOST_PATHS = 32, STEP_ROWS = 1000 };

const char *const listing_formats[] = {"csv", "jsonl", NULL};

EntryQuery listing_query(const Call *call, StateSet usual)
{
    if (call->listed)
        call->listed->usual = usual;
    if (call->marks)
        return (EntryQuery){.usual = STATES_ANY, .among = call->marks->ids, .sort = SORT_ID};
    return (EntryQuery){
        .filter = call->filter, .usual = usual, .sort = entries_cheapest_sort(call->filter, usual)};
}

bool listing_walk(Call *call, const EntryQuery *query, ListingStep step, GError **error)
{
    const bool scans = entries_scans(query->filter);
    int64_t candidates = NONE;
    int64_t left = call_number(call, "limit") == NONE ? INT64_MAX : call_number(call, "limit");
    const int64_t wanted = left;
    g_autoptr(EntryWalk) walk = entries_walk_new(query);
    while (left > 0 && !entries_walk_done(walk)) {
        g_autoptr(Rows) rows =
            entries_walk_step(walk, call->hospital, (int)MIN(left, STEP_ROWS), error);
        if (!rows || !step(call, rows, error) || !sink_flush(call->sink, error))
            return false;
        left -= rows->len;
        if (!scans || entries_walk_done(walk))
            continue;
        if (candidates == NONE && !entries_count_candidates(call->hospital, query->filter,
                                                            query->usual, &candidates, error))
            return false;
        sink_progress(call->sink, entries_walk_seen(walk), candidates);
    }
    return left < wanted || wanted == 0 || call_say_emptied(call, query->usual, error);
}

bool listing_point_to_successors(Call *call, GError **error)
{
    const FilterTerm *causes = call->filter ? filter_find(call->filter, TERM_CAUSE) : NULL;
    for (guint i = 0; causes && i < causes->values->len; i++) {
        const Id id = filter_value(causes, i)->id;
        g_autofree char *term = NULL;
        if (!cause_successors(call->hospital, id, &term, error))
            return false;
        if (term)
            sink_say(call->sink, TONE_WARN,
                     "a regroup gave entries of cause %" G_GINT64_FORMAT " to %s", id, term);
    }
    return true;
}

FieldPaths *listing_paths(Call *call, const char *option, GError **error)
{
    g_autoptr(FieldPaths) paths = field_paths_parse(call_list(call, option), error);
    if (paths && paths->len > MOST_PATHS) {
        error_set(error, ERROR_USAGE, "--%s takes at most %d paths", option, MOST_PATHS);
        return NULL;
    }
    return paths && fields_may_show(call->hospital, paths, error) ? g_steal_pointer(&paths) : NULL;
}

/* The options that name fields, so that the audit says which ones left. */
static char *fields_named(const Call *call)
{
    static const char *const options[] = {"columns", "by", "sum"};
    g_autoptr(GString) words = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++) {
        const char *const *list = call_list(call, options[i]);
        g_autofree char *paths = list ? g_strjoinv(",", (GStrv)list) : NULL;
        const char *named = g_str_equal(options[i], "sum") ? call_text(call, "sum") : paths;
        if (named)
            g_string_append_printf(words, " --%s %s", options[i], named);
    }
    return mask_text(hospital_rules(call->hospital)->mask, words->str);
}

bool listing_audit_export(Call *call, Export export, GError **error)
{
    if (call->config->read_only)
        return error_set(error, ERROR_REFUSED,
                         "an export adds to the audit, and ward is read-only");
    g_autofree char *scope = call_scope(call);
    g_autofree char *fields = fields_named(call);
    g_autofree char *whole = g_strconcat(scope, fields, NULL);
    export.scope = whole;
    export.format = call_text(call, "format");
    return audit_export(call->hospital, &export, error);
}

static void add_line(GString *out, char *line)
{
    g_string_append(out, line);
    g_string_append_c(out, '\n');
    g_free(line);
}

void listing_put(Call *call, const Layout *layout, const Rows *rows, bool first)
{
    const char *format = call_text(call, "format");
    if (!format) {
        sink_rows(call->sink, layout, rows);
        return;
    }
    const bool csv = g_str_equal(format, "csv");
    GString *out = g_string_new(NULL);
    if (csv && first)
        add_line(out, encode_csv_in(layout, NULL));
    for (guint i = 0; i < rows->len; i++) {
        json_t *object = csv ? NULL : encode_row(rows_at(rows, i));
        char *line = csv ? encode_csv_in(layout, rows_at(rows, i)) : encode_json(object);
        json_decref(object);
        add_line(out, line);
    }
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(out);
    sink_bytes(call->sink, bytes);
}
