#include "ward/commands/entries/listed.h"

#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/io/files.h"
#include "ward/store/entries/keyed.h"
#include "ward/store/entries/masking.h"

#include <errno.h>
#include <string.h>

/* More than these would push a plan out of sight, so they follow it. */
enum { MISSES_ABOVE_A_PLAN = 5 };

enum { MISSES_NAMED = 10000, ANSWERS_IN_MEMORY = 1024 * 1024 };

SHAPE_DEFINE(listed_key_shape, ListedKey, FIELD(ListedKey, key, TEXT),
             FIELD(ListedKey, state, TEXT), FIELD(ListedKey, entries, INT),
             FIELD(ListedKey, id, INT), FIELD(ListedKey, cause, INT), FIELD(ListedKey, route, TEXT),
             FIELD(ListedKey, failed_at, INSTANT), FIELD(ListedKey, doubt, TEXT),
             FIELD(ListedKey, answer, TEXT));

/* As it is kept. The key's text follows it. */
typedef struct {
    gsize length;
    int64_t entries;
    KeyHit newest; /* these two if it has entries */
    HitKind kind;
} Answer;

void listed_free(Listed *listed)
{
    if (!listed)
        return;
    g_free(listed->name);
    if (listed->answers)
        (void)fclose(listed->answers);
    g_array_unref(listed->ids);
    g_array_unref(listed->id_keys);
    g_ptr_array_unref(listed->remarks);
    g_free(listed);
}

static KeyHit *hit_at(const KeyHits *hits, guint index)
{
    return &g_array_index(hits->all, KeyHit, index);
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

static KeyHits *find_hits(Call *call, const char *const *candidates, const Filter *within,
                          int64_t *unread, GError **error)
{
    g_autofree const char **unmasked = NULL;
    for (guint i = 0; candidates[i]; i++) {
        if (!is_masked(call, candidates[i]))
            continue;
        if (!unmasked)
            unmasked =
                g_memdup2(candidates, sizeof *candidates * (g_strv_length((GStrv)candidates) + 1));
        unmasked[i] = "";
    }
    const char *const *keys = unmasked ? unmasked : candidates;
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

static bool fail_to_keep(const Listed *listed, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot keep the keys of %s in a temporary file: %s",
                     listed->name, g_strerror(errno));
}

static FILE *open_answers(const Listed *listed, const char *const *candidates, GError **error)
{
    gsize size = 1;
    for (guint i = 0; candidates[i]; i++)
        size += sizeof(Answer) + strlen(candidates[i]);
    if (size > ANSWERS_IN_MEMORY)
        return scratch_open(error);
    FILE *file = fmemopen(NULL, size, "w+");
    if (!file)
        fail_to_keep(listed, error);
    return file;
}

/* `chosen` holds the indexes of the keys among the candidates, to which the hits refer. Afterwards
 * a hit refers to its key's index + 1, or is 0 if that was not chosen. */
static bool keep_answers(Listed *listed, const char *const *candidates, const GArray *chosen,
                         KeyHits *hits, GError **error)
{
    /* Each candidate's hits are chained through their `key`, as indexes + 1. */
    g_autofree guint *firsts = g_new0(guint, g_strv_length((GStrv)candidates));
    g_autofree bool *taken = g_new0(bool, hits->all->len);
    for (guint i = 0; i < hits->all->len; i++) {
        KeyHit *hit = hit_at(hits, i);
        const guint candidate = hit->key;
        hit->key = firsts[candidate];
        firsts[candidate] = i + 1;
    }
    for (guint i = 0; i < chosen->len; i++) {
        const guint candidate = g_array_index(chosen, guint, i);
        Answer answer = {.length = strlen(candidates[candidate])};
        for (guint link = firsts[candidate]; link > 0;) {
            KeyHit *hit = hit_at(hits, link - 1);
            if (answer.entries++ == 0 || is_newer(hit, &answer.newest))
                answer.newest = *hit;
            taken[link - 1] = true;
            link = hit->key;
            hit->key = i + 1;
        }
        if (answer.entries > 0)
            answer.kind = g_array_index(hits->kinds, HitKind, answer.newest.kind);
        if (fwrite(&answer, sizeof answer, 1, listed->answers) != 1 ||
            fwrite(candidates[candidate], answer.length, 1, listed->answers) != 1)
            return fail_to_keep(listed, error);
    }
    for (guint i = 0; i < hits->all->len; i++)
        hit_at(hits, i)->key *= taken[i];
    listed->count = listed->next = chosen->len;
    return fflush(listed->answers) == 0 || fail_to_keep(listed, error);
}

ListedKey *listed_key_for(const Call *call, Listed *listed, guint index, GError **error)
{
    g_autoptr(ListedKey) row = listed_key_new();
    Answer answer = {0};
    bool read = true;
    if (index < listed->next) {
        read = fseek(listed->answers, 0, SEEK_SET) == 0;
        listed->next = 0;
    }
    for (; read && listed->next <= index; listed->next++) {
        read = fread(&answer, sizeof answer, 1, listed->answers) == 1;
        g_free(row->key);
        row->key = read ? g_malloc0(answer.length + 1) : NULL;
        read = read && fread(row->key, answer.length, 1, listed->answers) == 1;
    }
    if (!read || !row->key) {
        listed->next = listed->count;
        fail_to_keep(listed, error);
        return NULL;
    }
    if (answer.entries > 0) {
        row->state = g_strdup(state_names[answer.kind.state]);
        row->route = g_strdup(answer.kind.route);
        row->id = answer.newest.id;
        row->cause = answer.kind.cause;
        row->failed_at = answer.newest.failed_at;
    } else {
        row->doubt = g_strdup(doubt_of(call, row->key));
    }
    row->entries = row->doubt ? NONE : answer.entries;
    row->answer = g_strdup(row->state ? row->state : row->doubt ? "unknown" : "no entry");
    return g_steal_pointer(&row);
}

/* The list's texts are freed on return, before the ids take their place. */
static KeyHits *answer_keys(Call *call, Listed *listed, const char *path, const Filter *within,
                            GError **error)
{
    const char *field = call_text(call, "keys-field");
    const char *last = field ? strrchr(field, '.') : NULL;
    const char *heading = last ? last + 1 : field ? field : "key";
    GBytes *file = call_read(call, path, KEY_LIST_MAX_BYTES, error);
    g_autoptr(KeyList) list =
        file ? key_list_parse(listed->name, file, call_text(call, "keys-column"), heading, error)
             : NULL;
    const char *const *candidates = list ? key_list_candidates(list) : NULL;
    g_autoptr(KeyHits) hits =
        candidates ? find_hits(call, candidates, within, &listed->unread, error) : NULL;
    if (!hits)
        return NULL;
    g_autofree bool *known = g_new0(bool, g_strv_length((GStrv)candidates) + 1);
    for (guint i = 0; i < hits->all->len; i++)
        known[hit_at(hits, i)->key] = true;
    g_autoptr(GArray) chosen = key_list_settle(list, known, listed->remarks, error);
    listed->answers = chosen ? open_answers(listed, candidates, error) : NULL;
    return listed->answers && keep_answers(listed, candidates, chosen, hits, error)
               ? g_steal_pointer(&hits)
               : NULL;
}

Listed *listed_read(Call *call, const char *path, const Filter *within, GError **error)
{
    g_autoptr(Listed) listed = g_new(Listed, 1);
    *listed = (Listed){
        .name =
            g_str_equal(path, "-") ? g_strdup("standard input") : g_filename_display_basename(path),
        .ids = g_array_new(false, false, sizeof(Id)),
        .id_keys = g_array_new(false, false, sizeof(guint)),
        .remarks = g_ptr_array_new_with_free_func(g_free),
        .usual = STATES_BACKLOG,
    };
    g_autoptr(KeyHits) hits = answer_keys(call, listed, path, within, error);
    for (guint i = 0; hits && i < hits->all->len; i++) {
        const KeyHit *hit = hit_at(hits, i);
        if (hit->key == 0)
            continue;
        g_array_append_vals(listed->ids, &hit->id, 1);
        g_array_append_vals(listed->id_keys, &(guint){hit->key - 1}, 1);
    }
    return hits ? g_steal_pointer(&listed) : NULL;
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
    g_autofree char *count = text_count(listed->count);
    g_autofree char *label = g_strdup_printf("the %s in %s", count, listed->name);
    return filter_with_listed(filter, label, listed->ids);
}

bool listed_load(Call *call, GError **error)
{
    if (call->listed || !call_flag(call, "keys-from"))
        return true;
    call->listed = listed_read(call, call_text(call, "keys-from"), call->filter, error);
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
    g_autofree bool *matched = g_new0(bool, listed->count);
    for (guint i = 0; i < listed->ids->len; i++)
        matched[g_array_index(listed->id_keys, guint, i)] |=
            g_array_binary_search(ids, &g_array_index(listed->ids, Id, i), compare_ids, NULL);
    GArray *misses = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < listed->count; i++) {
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

static Rows *describe_misses(const Call *call, const GArray *misses, GError **error)
{
    g_autoptr(Rows) lines = rows_new();
    g_autofree char *count = text_plural(misses->len, "key matches", "keys match");
    if (misses->len > 0)
        lines_add(lines, TONE_WARN, "%s no %s:", count, among(call));
    for (guint i = 0; i < MIN(misses->len, MISSES_NAMED); i++) {
        g_autoptr(ListedKey) key =
            listed_key_for(call, call->listed, g_array_index(misses, guint, i), error);
        if (!key)
            return NULL;
        g_autofree char *safe = text_escape(key->key, -1, TEXT_ONE_LINE);
        if (key->state)
            lines_add(lines, TONE_PLAIN, "  %s (entry %" G_GINT64_FORMAT " is %s)", safe, key->id,
                      key->state);
        else if (key->doubt)
            lines_add(lines, TONE_WARN, "  %s (%s)", safe, key->doubt);
        else
            lines_add(lines, TONE_PLAIN, "  %s", safe);
    }
    g_autofree char *more = text_count((int64_t)misses->len - MISSES_NAMED);
    if (misses->len > MISSES_NAMED)
        lines_add(lines, TONE_WARN, "  and %s more; `ward lookup` tells what became of each", more);
    return g_steal_pointer(&lines);
}

static void add_to_preview(Preview *preview, const Rows *lines)
{
    const bool follows = lines->len > 1 + MISSES_ABOVE_A_PLAN;
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_insert(preview->lines, follows ? -1 : (gint)i, row_copy(rows_at(lines, i)));
    if (follows)
        lines_add(preview->warnings, TONE_WARN, "%s %s listed.", line_at(lines, 0)->text,
                  lines->len > 1 + MISSES_NAMED ? "the first are" : "each is");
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
    g_autoptr(Rows) lines = describe_misses(call, misses, error);
    if (!lines)
        return false;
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
    g_autoptr(ListedKey) first = listed_key_for(call, call->listed, 0, NULL);
    if (!first)
        return;
    g_clear_error(error);
    error_set(error, ERROR_NOT_FOUND, "no %s has any of these keys, the first being '%s'\nhint: %s",
              among(call), first->key,
              first->doubt ? first->doubt : "`ward lookup` tells what became of each");
}
