#include "ward/commands/entries/listed.h"

#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/store/entries/keyed.h"
#include "ward/store/entries/masking.h"

#include <string.h>

/* More than these would push a plan out of sight, so they follow it. */
enum { MISSES_ABOVE_A_PLAN = 5 };

SHAPE_DEFINE(listed_key_shape, ListedKey, FIELD(ListedKey, key, TEXT),
             FIELD(ListedKey, state, TEXT), FIELD(ListedKey, entries, INT),
             FIELD(ListedKey, id, INT), FIELD(ListedKey, cause, INT), FIELD(ListedKey, route, TEXT),
             FIELD(ListedKey, failed_at, INSTANT), FIELD(ListedKey, doubt, TEXT),
             FIELD(ListedKey, answer, TEXT));

typedef struct {
    guint candidate; /* its index among the list's */
    guint entries;
    guint newest; /* an index into the hits, if it has entries */
} Key;

void listed_free(Listed *listed)
{
    if (!listed)
        return;
    g_free(listed->name);
    key_list_free(listed->list);
    g_array_unref(listed->keys);
    g_array_unref(listed->hits);
    g_ptr_array_unref(listed->remarks);
    g_free(listed);
}

static const KeyHit *hit_at(const GArray *hits, guint index)
{
    return &g_array_index(hits, KeyHit, index);
}

/* What a mask would hide matches nothing, as for key:. `resolve` has always taken such keys. */
static bool is_masked(const Call *call, const char *key)
{
    const Mask *mask = hospital_rules(call->hospital)->mask;
    if (mask_is_empty(mask) ||
        (call->command == &resolve_command && !call_flag(call, "keys-field")))
        return false;
    g_autofree char *shown = masking_key(mask, key);
    return !g_str_equal(shown, key) || g_str_equal(key, MASK_TEXT);
}

/* Why it proves nothing that no entry has this key. Static. */
static const char *doubt_of(const Call *call, const char *key)
{
    if (key_list_is_rounded(key))
        return "a spreadsheet has rounded this number; format its column as text, and copy it anew";
    if (!call_flag(call, "keys-field") && strlen(key) > KEYED_MAX_BYTES)
        return "only the first 255 bytes of a key are indexed; add --keys-field key";
    return is_masked(call, key) ? "a mask hides such values" : NULL;
}

static GArray *find_hits(Call *call, const char *const *candidates, const Filter *within,
                         int64_t *unread, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (guint i = 0; candidates[i]; i++)
        g_ptr_array_add(keys, is_masked(call, candidates[i]) ? NULL : (gpointer)candidates[i]);
    if (!call_flag(call, "keys-field"))
        return keyed_entries(call->hospital, keys, error);
    g_autoptr(FieldPath) path = field_path_parse(call_text(call, "keys-field"), error);
    if (path && field_path_is_plural(path)) {
        error_set(error, ERROR_USAGE,
                  "--keys-field takes one field, and %s names many\n"
                  "hint: for a few values, filter by field:%s=A,B",
                  path->text, path->text);
        return NULL;
    }
    const KeyedField field = {path, within, sink_progress, call->sink};
    return path ? keyed_entries_by_field(call->hospital, keys, &field, unread, error) : NULL;
}

static bool is_newer(const KeyHit *hit, const KeyHit *other)
{
    return hit->failed_at != other->failed_at ? hit->failed_at > other->failed_at
                                              : hit->id > other->id;
}

/* `chosen` holds the indexes of the keys among the candidates, to which the hits refer so far. */
static void keep_chosen(Listed *listed, const GArray *chosen)
{
    g_autofree guint *places =
        g_new0(guint, g_strv_length((GStrv)key_list_candidates(listed->list)));
    for (guint i = 0; i < chosen->len; i++) {
        const Key key = {.candidate = g_array_index(chosen, guint, i)};
        g_array_append_val(listed->keys, key);
        places[key.candidate] = i + 1;
    }
    guint kept = 0;
    for (guint i = 0; i < listed->hits->len; i++) {
        KeyHit hit = *hit_at(listed->hits, i);
        if (places[hit.key] == 0)
            continue;
        hit.key = places[hit.key] - 1;
        Key *key = &g_array_index(listed->keys, Key, hit.key);
        if (key->entries++ == 0 || is_newer(&hit, hit_at(listed->hits, key->newest)))
            key->newest = kept;
        g_array_index(listed->hits, KeyHit, kept++) = hit;
    }
    g_array_set_size(listed->hits, kept);
}

ListedKey *listed_key_for(const Call *call, const Listed *listed, guint index)
{
    const Key *key = &g_array_index(listed->keys, Key, index);
    ListedKey *row = listed_key_new();
    row->key = g_strdup(key_list_candidates(listed->list)[key->candidate]);
    if (key->entries > 0) {
        const KeyHit *hit = hit_at(listed->hits, key->newest);
        row->state = g_strdup(state_names[hit->state]);
        row->route = g_strdup(hit->route);
        row->id = hit->id;
        row->cause = hit->cause;
        row->failed_at = hit->failed_at;
    } else {
        row->doubt = g_strdup(doubt_of(call, row->key));
    }
    row->entries = row->doubt ? NONE : (int64_t)key->entries;
    row->answer = g_strdup(row->state ? row->state : row->doubt ? "unknown" : "no entry");
    return row;
}

Listed *listed_read(Call *call, const char *path, GBytes *file, const Filter *within,
                    GError **error)
{
    const char *field = call_text(call, "keys-field");
    const char *last = field ? strrchr(field, '.') : NULL;
    const char *heading = last ? last + 1 : field ? field : "key";
    g_autofree char *name =
        g_str_equal(path, "-") ? g_strdup("standard input") : g_filename_display_basename(path);
    g_autoptr(KeyList) list =
        key_list_parse(name, file, call_text(call, "keys-column"), heading, error);
    const char *const *candidates = list ? key_list_candidates(list) : NULL;
    int64_t unread = 0;
    g_autoptr(GArray) hits =
        candidates ? find_hits(call, candidates, within, &unread, error) : NULL;
    if (!hits)
        return NULL;
    g_autofree bool *known = g_new0(bool, g_strv_length((GStrv)candidates) + 1);
    for (guint i = 0; i < hits->len; i++)
        known[hit_at(hits, i)->key] = true;
    g_autoptr(Listed) listed = g_new(Listed, 1);
    *listed = (Listed){g_steal_pointer(&name),
                       g_steal_pointer(&list),
                       g_array_new(false, false, sizeof(Key)),
                       g_steal_pointer(&hits),
                       g_ptr_array_new_with_free_func(g_free),
                       unread,
                       STATES_BACKLOG};
    g_autoptr(GArray) chosen = key_list_settle(listed->list, known, listed->remarks, error);
    if (!chosen)
        return NULL;
    keep_chosen(listed, chosen);
    return g_steal_pointer(&listed);
}

void listed_say(const Listed *listed, Sink *sink)
{
    for (guint i = 0; i < listed->remarks->len; i++)
        sink_say(sink, TONE_QUIET, "%s: %s", listed->name, (const char *)listed->remarks->pdata[i]);
    g_autofree char *unread = text_plural(listed->unread, "entry", "entries");
    if (listed->unread > 0)
        sink_say(sink, TONE_WARN, "not searched, as the field is unreadable or masked: %s", unread);
}

Filter *listed_narrow(const Listed *listed, Filter *filter)
{
    if (!listed)
        return filter_ref(filter);
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Id), listed->hits->len);
    for (guint i = 0; i < listed->hits->len; i++)
        g_array_append_vals(ids, &hit_at(listed->hits, i)->id, 1);
    g_autofree char *count = text_count(listed->keys->len);
    g_autofree char *label = g_strdup_printf("the %s in %s", count, listed->name);
    return filter_with_listed(filter, label, ids);
}

bool listed_load(Call *call, GError **error)
{
    if (call->listed || !call_flag(call, "keys-from"))
        return true;
    g_autoptr(GBytes) file = call_file(call, "keys-from", KEY_LIST_MAX_BYTES, error);
    call->listed =
        file ? listed_read(call, call_text(call, "keys-from"), file, call->filter, error) : NULL;
    if (call->listed && call->filter) {
        g_autoptr(Filter) typed = call->filter;
        call->filter = listed_narrow(call->listed, typed);
    }
    return call->listed != NULL;
}

static int compare_ids(const void *one, const void *other)
{
    return (*(const Id *)one > *(const Id *)other) - (*(const Id *)one < *(const Id *)other);
}

/* Of guint: the indexes of the keys that none of the selected entries has. */
static GArray *misses_of(const Listed *listed, const Selection *selected)
{
    g_autoptr(GArray) ids = g_array_copy(selected->ids);
    g_array_sort(ids, compare_ids);
    g_autofree bool *matched = g_new0(bool, listed->keys->len);
    for (guint i = 0; i < listed->hits->len; i++)
        matched[hit_at(listed->hits, i)->key] |=
            g_array_binary_search(ids, &hit_at(listed->hits, i)->id, compare_ids, NULL);
    GArray *misses = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < listed->keys->len; i++) {
        if (!matched[i])
            g_array_append_val(misses, i);
    }
    return misses;
}

/* What the keys were looked for among. Static. */
static const char *among(const Call *call)
{
    const StateSet usual = call->listed->usual;
    if (call->filter->terms->len > 1)
        return "entry of this filter";
    if (usual == STATES_ANY)
        return "entry";
    if (usual == STATES_BACKLOG)
        return "entry in the backlog";
    return usual == STATES_WAITING ? "waiting entry" : "entry that this applies to";
}

static Rows *describe_misses(const Call *call, const GArray *misses)
{
    Rows *lines = rows_new();
    g_autofree char *count = text_plural(misses->len, "key matches", "keys match");
    if (misses->len > 0)
        lines_add(lines, TONE_WARN, "%s no %s:", count, among(call));
    for (guint i = 0; i < misses->len; i++) {
        g_autoptr(ListedKey) key =
            listed_key_for(call, call->listed, g_array_index(misses, guint, i));
        g_autofree char *safe = text_escape(key->key, -1, TEXT_ONE_LINE);
        if (key->state)
            lines_add(lines, TONE_PLAIN, "  %s (entry %" G_GINT64_FORMAT " is %s)", safe, key->id,
                      key->state);
        else if (key->doubt)
            lines_add(lines, TONE_WARN, "  %s (%s)", safe, key->doubt);
        else
            lines_add(lines, TONE_PLAIN, "  %s", safe);
    }
    return lines;
}

static void add_to_preview(Preview *preview, const Rows *lines)
{
    const bool follows = lines->len > 1 + MISSES_ABOVE_A_PLAN;
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_insert(preview->lines, follows ? -1 : (gint)i, row_copy(rows_at(lines, i)));
    if (follows)
        lines_add(preview->warnings, TONE_WARN, "%s each is listed.", line_at(lines, 0)->text);
}

bool listed_report(Call *call, Preview *preview, GError **error)
{
    const Listed *listed = call->listed;
    if (!listed || !call->filter)
        return true;
    const Selection *planned = preview ? preview->entries : NULL;
    g_autoptr(Selection) matched =
        planned ? NULL : selection_match(call->hospital, call->filter, listed->usual, error);
    if (!planned && !matched)
        return false;
    g_autoptr(GArray) misses = misses_of(listed, planned ? planned : matched);
    g_autoptr(Rows) lines = describe_misses(call, misses);
    if (preview)
        add_to_preview(preview, lines);
    else if (!sink_flush(call->sink, error))
        return false;
    listed_say(listed, call->sink);
    for (guint i = 0; !preview && i < lines->len; i++)
        sink_say(call->sink, line_at(lines, i)->tone, "%s", line_at(lines, i)->text);
    return true;
}

void listed_explain(Call *call, GError **error)
{
    if (!call->listed || !call->filter || !error || !error_is(*error, ERROR_NOT_FOUND))
        return;
    g_autoptr(Selection) matched =
        selection_match(call->hospital, call->filter, call->listed->usual, NULL);
    if (!matched || selection_count(matched) > 0)
        return;
    g_autoptr(ListedKey) first = listed_key_for(call, call->listed, 0);
    g_clear_error(error);
    error_set(error, ERROR_NOT_FOUND, "no %s has any of these keys, the first being '%s'\nhint: %s",
              among(call), first->key,
              first->doubt ? first->doubt : "`ward lookup` tells what became of each");
}
