#include "ward/store/entries/keyed.h"

#include "ward/core/names.h"
#include "ward/core/text.h"
#include "ward/store/entries/selection.h"
#include "ward/store/fields/values.h"
#include "ward/store/query.h"

enum { STEP_KEYS = 20000, STEP_ROWS = 1000 };

static bool check_count(const GArray *hits, GError **error)
{
    if (hits->len <= SELECTION_MAX)
        return true;
    g_autofree char *most = text_count(SELECTION_MAX);
    return error_set(error, ERROR_INVALID,
                     "the keys match more than %s entries, the limit for one list\n"
                     "hint: split the list",
                     most);
}

/* From each of the keys between these indexes to its index + 1. */
static GHashTable *places_of(const GPtrArray *keys, guint first, guint past)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = first; i < past; i++) {
        if (keys->pdata[i])
            g_hash_table_insert(places, keys->pdata[i], GUINT_TO_POINTER(i + 1));
    }
    return places;
}

static bool add_hits(Hospital *hospital, GHashTable *keys, GArray *hits, GError **error)
{
    enum { KEY, ID, STATE, CAUSE, FAILED_AT };
    g_autofree const char **some = (const char **)g_hash_table_get_keys_as_array(keys, NULL);
    g_autoptr(PgResult) result = query_result(
        hospital, "entries_by_keys",
        PG_ARGS(pg_texts(some), pg_int(SELECTION_MAX + 1 - (int64_t)hits->len)), error);
    for (int i = 0; result && i < pg_row_count(result); i++) {
        const KeyHit hit = {
            .key = GPOINTER_TO_UINT(g_hash_table_lookup(keys, pg_get_text(result, i, KEY))) - 1,
            .state = (State)names_find(state_names, pg_get_text(result, i, STATE)),
            .id = pg_get_int(result, i, ID),
            .cause = pg_get_int(result, i, CAUSE),
            .failed_at = pg_get_int(result, i, FAILED_AT),
        };
        g_array_append_val(hits, hit);
    }
    return result && check_count(hits, error);
}

/* Apart, since a join would look each hit's route up anew. */
static bool name_routes(Hospital *hospital, GArray *hits, GError **error)
{
    g_autoptr(GHashTable) routes = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) causes = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < hits->len; i++) {
        Id *cause = &g_array_index(hits, KeyHit, i).cause;
        if (g_hash_table_insert(routes, cause, NULL))
            g_array_append_vals(causes, cause, 1);
    }
    g_autoptr(PgResult) result =
        query_result(hospital, "routes_of_causes", PG_ARGS(pg_ints(causes)), error);
    for (int i = 0; result && i < pg_row_count(result); i++) {
        Id cause = pg_get_int(result, i, 0);
        g_hash_table_insert(routes, &cause, (gpointer)g_intern_string(pg_get_text(result, i, 1)));
    }
    for (guint i = 0; i < hits->len; i++) {
        KeyHit *hit = &g_array_index(hits, KeyHit, i);
        hit->route = g_hash_table_lookup(routes, &hit->cause);
    }
    return result != NULL;
}

GArray *keyed_entries(Hospital *hospital, const GPtrArray *keys, GError **error)
{
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(KeyHit));
    for (guint first = 0; first < keys->len; first += STEP_KEYS) {
        g_autoptr(GHashTable) places = places_of(keys, first, MIN(keys->len, first + STEP_KEYS));
        if (!add_hits(hospital, places, hits, error))
            return NULL;
    }
    return name_routes(hospital, hits, error) ? g_steal_pointer(&hits) : NULL;
}

GArray *keyed_entries_by_field(Hospital *hospital, const GPtrArray *keys, const KeyedField *field,
                               int64_t *unread, GError **error)
{
    g_autoptr(FieldPaths) paths = field_paths_new();
    field_paths_add(paths, field->path);
    int64_t total = 0;
    if (!fields_may_show(hospital, paths, error) ||
        !entries_count_candidates(hospital, field->within, STATES_ANY, &total, error))
        return NULL;
    g_autoptr(GHashTable) places = places_of(keys, 0, keys->len);
    g_autoptr(EntryWalk) walk =
        entries_walk_new(&(EntryQuery){.filter = field->within,
                                       .usual = STATES_ANY,
                                       .sort = entries_cheapest_sort(field->within, STATES_ANY)});
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(KeyHit));
    while (!entries_walk_done(walk)) {
        g_autoptr(Rows) entries = entries_walk_step(walk, hospital, STEP_ROWS, error);
        g_autoptr(GArray) data = entries ? fields_read(hospital, entries, paths, error) : NULL;
        if (!data)
            return NULL;
        for (guint i = 0; i < entries->len; i++) {
            const Datum *datum = &g_array_index(data, Datum, i);
            const EntryRow *entry = entry_row_at(entries, i);
            const guint place = datum_is_value(datum)
                                    ? GPOINTER_TO_UINT(g_hash_table_lookup(places, datum->text))
                                    : 0;
            *unread += datum->kind == DATUM_UNREADABLE || datum->kind == DATUM_MASKED;
            if (place > 0)
                g_array_append_vals(hits,
                                    &(KeyHit){place - 1, entry->state, entry->id, entry->cause,
                                              g_intern_string(entry->route), entry->last_failed_at},
                                    1);
        }
        if (!check_count(hits, error))
            return NULL;
        if (!entries_walk_done(walk))
            field->progress(field->sink, entries_walk_seen(walk), total);
    }
    return g_steal_pointer(&hits);
}
