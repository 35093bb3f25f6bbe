#include "ward/store/entries/keyed.h"

#include "ward/core/names.h"
#include "ward/core/text.h"
#include "ward/store/entries/selection.h"
#include "ward/store/fields/values.h"
#include "ward/store/query.h"

enum { STEP_KEYS = 20000, STEP_ROWS = 1000 };

static KeyHits *key_hits_new(void)
{
    KeyHits *hits = g_new(KeyHits, 1);
    *hits = (KeyHits){g_array_new(false, false, sizeof(KeyHit)),
                      g_array_new(false, false, sizeof(HitKind))};
    return hits;
}

void key_hits_free(KeyHits *hits)
{
    if (!hits)
        return;
    g_array_unref(hits->all);
    g_array_unref(hits->kinds);
    g_free(hits);
}

/* From a cause and a state, as one number, to their kind's index + 1. */
static GHashTable *known_kinds_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void add_hit(KeyHits *hits, GHashTable *known, KeyHit hit, HitKind kind)
{
    const int64_t both = kind.cause * STATE_COUNT + kind.state;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(known, &both));
    if (place == 0) {
        place = g_array_append_val(hits->kinds, kind)->len;
        g_hash_table_insert(known, g_memdup2(&both, sizeof both), GUINT_TO_POINTER(place));
    }
    hit.kind = place - 1;
    g_array_append_val(hits->all, hit);
}

static bool check_count(const KeyHits *hits, GError **error)
{
    if (hits->all->len <= SELECTION_MAX)
        return true;
    g_autofree char *most = text_count(SELECTION_MAX);
    return error_set(error, ERROR_INVALID,
                     "the keys match more than %s entries, the limit for one list\n"
                     "hint: split the list",
                     most);
}

/* From each of the keys between these indexes to its index + 1. */
static GHashTable *places_of(const char *const *keys, guint first, guint past)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = first; i < past; i++) {
        if (*keys[i])
            g_hash_table_insert(places, (gpointer)keys[i], GUINT_TO_POINTER(i + 1));
    }
    return places;
}

static bool add_hits(Hospital *hospital, GHashTable *keys, KeyHits *hits, GHashTable *known,
                     GError **error)
{
    enum { KEY, ID, STATE, CAUSE, FAILED_AT };
    g_autofree const char **some = (const char **)g_hash_table_get_keys_as_array(keys, NULL);
    g_autoptr(PgResult) result = query_result(
        hospital, "entries_by_keys",
        PG_ARGS(pg_texts(some), pg_int(SELECTION_MAX + 1 - (int64_t)hits->all->len)), error);
    for (int i = 0; result && i < pg_row_count(result); i++) {
        const KeyHit hit = {
            .key = GPOINTER_TO_UINT(g_hash_table_lookup(keys, pg_get_text(result, i, KEY))) - 1,
            .id = pg_get_int(result, i, ID),
            .failed_at = pg_get_int(result, i, FAILED_AT),
        };
        const State state = (State)names_find(state_names, pg_get_text(result, i, STATE));
        add_hit(hits, known, hit, (HitKind){pg_get_int(result, i, CAUSE), state, NULL});
    }
    return result && check_count(hits, error);
}

/* Apart, since a join would look each hit's route up anew. */
static bool name_routes(Hospital *hospital, GArray *kinds, GError **error)
{
    g_autoptr(GHashTable) routes = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) causes = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < kinds->len; i++) {
        Id *cause = &g_array_index(kinds, HitKind, i).cause;
        if (g_hash_table_insert(routes, cause, NULL))
            g_array_append_vals(causes, cause, 1);
    }
    g_autoptr(PgResult) result =
        query_result(hospital, "routes_of_causes", PG_ARGS(pg_ints(causes)), error);
    for (int i = 0; result && i < pg_row_count(result); i++) {
        Id cause = pg_get_int(result, i, 0);
        g_hash_table_insert(routes, &cause, (gpointer)g_intern_string(pg_get_text(result, i, 1)));
    }
    for (guint i = 0; i < kinds->len; i++) {
        HitKind *kind = &g_array_index(kinds, HitKind, i);
        kind->route = g_hash_table_lookup(routes, &kind->cause);
    }
    return result != NULL;
}

KeyHits *keyed_entries(Hospital *hospital, const char *const *keys, GError **error)
{
    g_autoptr(KeyHits) hits = key_hits_new();
    g_autoptr(GHashTable) known = known_kinds_new();
    const guint count = g_strv_length((GStrv)keys);
    for (guint first = 0; first < count; first += STEP_KEYS) {
        g_autoptr(GHashTable) places = places_of(keys, first, MIN(count, first + STEP_KEYS));
        if (!add_hits(hospital, places, hits, known, error))
            return NULL;
    }
    return name_routes(hospital, hits->kinds, error) ? g_steal_pointer(&hits) : NULL;
}

KeyHits *keyed_entries_by_field(Hospital *hospital, const char *const *keys,
                                const KeyedField *field, int64_t *unread, GError **error)
{
    g_autoptr(FieldPaths) paths = field_paths_new();
    field_paths_add(paths, field->path);
    int64_t total = 0;
    if (!fields_may_show(hospital, paths, error) ||
        !entries_count_candidates(hospital, field->within, STATES_ANY, &total, error))
        return NULL;
    g_autoptr(GHashTable) places = places_of(keys, 0, g_strv_length((GStrv)keys));
    g_autoptr(EntryWalk) walk =
        entries_walk_new(&(EntryQuery){.filter = field->within,
                                       .usual = STATES_ANY,
                                       .sort = entries_cheapest_sort(field->within, STATES_ANY)});
    g_autoptr(KeyHits) hits = key_hits_new();
    g_autoptr(GHashTable) known = known_kinds_new();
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
                add_hit(
                    hits, known,
                    (KeyHit){.id = entry->id, .failed_at = entry->last_failed_at, .key = place - 1},
                    (HitKind){entry->cause, entry->state, g_intern_string(entry->route)});
        }
        if (!check_count(hits, error))
            return NULL;
        if (!entries_walk_done(walk))
            field->progress(field->sink, entries_walk_seen(walk), total);
    }
    return g_steal_pointer(&hits);
}
