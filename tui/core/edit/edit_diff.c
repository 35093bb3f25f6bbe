#include "ward/core/edit/edit_diff.h"

#include "ward/core/edit/edit.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

#include <string.h>

enum { SHOWN_BYTES = 256, SHOWN_WIDTH = 32, STARS_CONTEXT = 12 };

/* A JSON value as it is, and as the mask shows it. Either has no start when there is none. */
typedef struct {
    JsonToken whole;
    JsonToken shown;
} Side;

static bool same_bytes(GBytes *a, GBytes *b)
{
    return a && b ? g_bytes_equal(a, b) : a == b;
}

static char *shorten(Span text)
{
    g_autofree char *escaped =
        text_escape(text.data, (gssize)MIN(text.size, SHOWN_BYTES), TEXT_ONE_LINE);
    return text_cut(escaped, SHOWN_WIDTH, "...");
}

static char *bytes_words(GBytes *bytes)
{
    return bytes ? shorten(span_of_bytes(bytes)) : g_strdup("null");
}

/* Takes before and after. */
static void add_change(GArray *changes, const char *field, char *before, char *after)
{
    g_array_append_vals(changes, &(FieldChange){g_strdup(field), before, after, DOUBT_NONE}, 1);
}

/* JSON */

static char *side_words(Side side)
{
    if (!side.whole.start)
        return NULL;
    return side.shown.start ? shorten((Span){side.shown.start, side.shown.length})
                            : g_strdup(MASK_TEXT);
}

/* From an index or a key to its JsonToken; of repeated keys the last. `names` gains the new ones.
 */
static GHashTable *members_of(JsonToken container, GPtrArray *names, GHashTable *known)
{
    GHashTable *members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    JsonScanner scanner = json_scan_enter(container);
    for (JsonToken key, value; json_scan_member(&scanner, &key, &value);) {
        char *name = key.kind == TOKEN_STRING ? g_strndup(key.start + 1, key.length - 2)
                                              : g_strdup_printf("%u", g_hash_table_size(members));
        const bool is_new = !known || !g_hash_table_contains(known, name);
        if (names && is_new && !g_hash_table_contains(members, name))
            g_ptr_array_add(names, g_strdup(name));
        g_hash_table_insert(members, name, g_memdup2(&value, sizeof value));
    }
    return members;
}

static JsonToken member_named(GHashTable *members, const char *name)
{
    const JsonToken *token = g_hash_table_lookup(members, name);
    return token ? *token : (JsonToken){0};
}

static bool is_open(Side side, JsonTokenKind kind)
{
    return side.whole.kind == kind && side.shown.kind == kind;
}

static bool same_token(JsonToken one, JsonToken other)
{
    return span_equal((Span){one.start, one.length}, (Span){other.start, other.length});
}

static double double_of(JsonToken number)
{
    g_autofree char *text = g_strndup(number.start, number.length);
    return g_ascii_strtod(text, NULL);
}

static Doubt doubt_of(JsonToken old, JsonToken new)
{
    const JsonTokenKind other = MAX(old.kind, new.kind);
    if (MIN(old.kind, new.kind) == TOKEN_STRING && other > TOKEN_STRING && other < TOKEN_NULL)
        return DOUBT_RETYPED;
    const bool are_numbers = old.kind == TOKEN_NUMBER && new.kind == TOKEN_NUMBER;
    return are_numbers && double_of(old) == double_of(new) ? DOUBT_ROUNDED : DOUBT_NONE;
}

static void compare_json(GArray *changes, const char *path, Side old, Side new);

/* NOLINTNEXTLINE(misc-no-recursion): the JSON was validated, which limits its depth. */
static void compare_member(GArray *changes, const char *path, Span step, Side old, Side new)
{
    if (same_token(old.whole, new.whole))
        return;
    g_autofree char *shown = shorten(step);
    g_autofree char *below = path ? g_strconcat(path, ".", shown, NULL) : g_strdup(shown);
    compare_json(changes, below, old, new);
}

typedef struct {
    JsonToken key;
    JsonToken old;
    JsonToken new;
} Pair;

/* The usual case, which needs no tables: nothing is masked, and only values differ. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool compare_in_step(GArray *changes, const char *path, Side old, Side new)
{
    if (!same_token(old.whole, old.shown) || !same_token(new.whole, new.shown))
        return false;
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(Pair));
    JsonScanner olds = json_scan_enter(old.whole);
    JsonScanner news = json_scan_enter(new.whole);
    Pair pair;
    for (JsonToken key; json_scan_member(&olds, &pair.key, &pair.old);) {
        if (!json_scan_member(&news, &key, &pair.new) || !same_token(pair.key, key))
            return false;
        if (!same_token(pair.old, pair.new))
            g_array_append_val(pairs, pair);
    }
    if (json_scan_member(&news, NULL, &pair.new))
        return false;
    for (guint i = 0; i < pairs->len; i++) {
        pair = g_array_index(pairs, Pair, i);
        const Span step =
            pair.key.start ? (Span){pair.key.start + 1, pair.key.length - 2} : span_of("*");
        compare_member(changes, path, step, (Side){pair.old, pair.old}, (Side){pair.new, pair.new});
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void compare_json(GArray *changes, const char *path, Side old, Side new)
{
    if (same_token(old.whole, new.whole))
        return;
    const JsonTokenKind kind = old.whole.kind;
    if ((kind != TOKEN_OBJECT && kind != TOKEN_ARRAY) || !is_open(old, kind) ||
        !is_open(new, kind)) {
        add_change(changes, path ? path : "value", side_words(old), side_words(new));
        g_array_index(changes, FieldChange, changes->len - 1).doubt =
            doubt_of(old.shown, new.shown);
        return;
    }
    if (compare_in_step(changes, path, old, new))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) old_whole = members_of(old.whole, names, NULL);
    g_autoptr(GHashTable) new_whole = members_of(new.whole, names, old_whole);
    g_autoptr(GHashTable) old_shown = members_of(old.shown, NULL, NULL);
    g_autoptr(GHashTable) new_shown = members_of(new.shown, NULL, NULL);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const Side was = {member_named(old_whole, name), member_named(old_shown, name)};
        const Side is = {member_named(new_whole, name), member_named(new_shown, name)};
        /* A pattern may hide a key. */
        const char *step = kind == TOKEN_ARRAY                 ? "*"
                           : was.shown.start || is.shown.start ? name
                                                               : MASK_TEXT;
        compare_member(changes, path, span_of(step), was, is);
    }
}

/* Sets *prefix to a registry's bytes before it. */
static JsonToken document_of(const Record *record, Span *prefix)
{
    Span text;
    if (!edit_json(record, PART_VALUE, &text, NULL))
        return (JsonToken){0};
    *prefix = span_head(span_of_bytes(record->value), g_bytes_get_size(record->value) - text.size);
    JsonScanner scanner = json_scan_start(text.data, text.size);
    JsonToken document = json_scan_next(&scanner);
    document.length = span_trim(span_skip(text, (size_t)(document.start - text.data))).size;
    return document;
}

/* The parts */

/* A record as it is, and as the mask shows it. */
typedef struct {
    const Record *whole;
    const Record *shown;
} Version;

static Side side_of(Version version, Span *prefix)
{
    const JsonToken whole = document_of(version.whole, prefix);
    return (Side){whole,
                  version.shown == version.whole ? whole : document_of(version.shown, &(Span){0})};
}

static void compare_values(GArray *changes, Version old, Version new)
{
    if (same_bytes(old.whole->value, new.whole->value))
        return;
    Span old_prefix = span_of("");
    Span new_prefix = span_of("");
    const Side was = side_of(old, &old_prefix);
    const Side is = side_of(new, &new_prefix);
    const bool same_prefix = span_equal(old_prefix, new_prefix);
    const guint count = changes->len;
    if (!was.shown.start || !is.shown.start || !was.whole.start || !is.whole.start || !same_prefix)
        add_change(changes, "value", bytes_words(old.shown->value), bytes_words(new.shown->value));
    else
        compare_json(changes, NULL, was, is);
    if (changes->len == count)
        add_change(changes, "value", g_strdup("as it came"), g_strdup("laid out another way"));
}

/* From "OCCURRENCE NAME" to the header's index, plus one. */
static GHashTable *headers_of(const Record *record, GPtrArray *names, GHashTable *known)
{
    GHashTable *headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < record->headers->len; i++) {
        char *name = record_header(record, i)->name;
        const guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1;
        g_hash_table_insert(counts, name, GUINT_TO_POINTER(occurrence));
        char *key = g_strdup_printf("%u %s", occurrence, name);
        g_hash_table_insert(headers, key, GUINT_TO_POINTER(i + 1));
        if (!known || !g_hash_table_contains(known, key))
            g_ptr_array_add(names, key);
    }
    return headers;
}

static char *header_words(Version version, guint place)
{
    if (!place)
        return NULL;
    const Header *header = record_header(version.shown, place - 1);
    g_autofree char *words = bytes_words(header->value);
    g_autofree char *type = header->type ? shorten(span_of(header->type)) : NULL;
    return type ? g_strdup_printf("%s (%s)", words, type) : g_steal_pointer(&words);
}

static bool same_header(const Header *one, const Header *other)
{
    return same_bytes(one->value, other->value) && g_strcmp0(one->type, other->type) == 0;
}

static bool same_headers(const Record *one, const Record *other)
{
    bool same = one->headers->len == other->headers->len;
    for (guint i = 0; same && i < one->headers->len; i++)
        same = g_str_equal(record_header(one, i)->name, record_header(other, i)->name) &&
               same_header(record_header(one, i), record_header(other, i));
    return same;
}

static void compare_headers(GArray *changes, Version old, Version new)
{
    if (same_headers(old.whole, new.whole))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) old_places = headers_of(old.whole, names, NULL);
    g_autoptr(GHashTable) new_places = headers_of(new.whole, names, old_places);
    guint last = 0;
    bool reordered = false;
    for (guint i = 0; i < names->len; i++) {
        const guint was = GPOINTER_TO_UINT(g_hash_table_lookup(old_places, names->pdata[i]));
        const guint is = GPOINTER_TO_UINT(g_hash_table_lookup(new_places, names->pdata[i]));
        reordered |= was && is && is < last;
        last = MAX(last, is);
        if (was && is &&
            same_header(record_header(old.whole, was - 1), record_header(new.whole, is - 1)))
            continue;
        g_autofree char *name = shorten(span_of(strchr(names->pdata[i], ' ') + 1));
        g_autofree char *field = g_strconcat("header ", name, NULL);
        add_change(changes, field, header_words(old, was), header_words(new, is));
    }
    if (reordered)
        add_change(changes, "headers", g_strdup("as they came"), g_strdup("in another order"));
}

static void clear_change(FieldChange *change)
{
    g_free(change->field);
    g_free(change->before);
    g_free(change->after);
}

GArray *edit_diff(const Mask *mask, const Record *before, const Record *after)
{
    GArray *changes = g_array_new(false, false, sizeof(FieldChange));
    g_array_set_clear_func(changes, (GDestroyNotify)clear_change);
    g_autoptr(Record) shown_before = mask_is_empty(mask) ? NULL : mask_record(mask, before);
    g_autoptr(Record) shown_after = mask_is_empty(mask) ? NULL : mask_record(mask, after);
    const Version old = {before, shown_before ? shown_before : before};
    const Version new = {after, shown_after ? shown_after : after};
    if (!same_bytes(before->key, after->key))
        add_change(changes, "key", bytes_words(old.shown->key), bytes_words(new.shown->key));
    compare_headers(changes, old, new);
    compare_values(changes, old, new);
    return changes;
}

/* Under the mask */

/* Each run of hidden bytes, and a NUL after it. */
static void append_hidden(GString *hidden, const Mask *mask, GBytes *bytes, bool whole)
{
    const Span text = span_of_bytes(bytes);
    if (whole && text.size > 0)
        g_string_append_c(g_string_append_len(hidden, text.data, (gssize)text.size), '\0');
    g_autoptr(GBytes) blanked = whole ? NULL : mask_blank(mask, bytes);
    const char *blank = span_of_bytes(blanked).data;
    for (gsize i = 0, start = 0; blank && text.data && i <= text.size; i++) {
        if (i < text.size && blank[i] == '*')
            continue;
        /* Stars that the data has of its own are in plain sight. */
        if (i > start && memcmp(text.data + start, blank + start, i - start) != 0)
            g_string_append_c(g_string_append_len(hidden, text.data + start, (gssize)(i - start)),
                              '\0');
        start = i + 1;
    }
}

static GString *hidden_in(const Mask *mask, const Record *record)
{
    GString *hidden = g_string_new(NULL);
    append_hidden(hidden, mask, record->key, mask_hides_part(mask, record, PART_KEY));
    append_hidden(hidden, mask, record->value, mask_hides_part(mask, record, PART_VALUE));
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        append_hidden(hidden, mask, header->value, mask_hides_header(mask, header->name));
    }
    return hidden;
}

bool edit_diff_is_hidden(const Mask *mask, const Record *before, const Record *after)
{
    if (mask_is_empty(mask))
        return false;
    g_autoptr(GString) was = hidden_in(mask, before);
    g_autoptr(GString) is = hidden_in(mask, after);
    return !g_string_equal(was, is);
}

/* Adds each MASK_TEXT, with the bytes before it, to the set. Returns how many there are. */
static guint find_stars(GHashTable *places, GBytes *bytes)
{
    const Span text = span_of_bytes(bytes);
    const gsize size = strlen(MASK_TEXT);
    guint count = 0;
    for (gsize i = 0; i + size <= text.size; i++) {
        if (memcmp(text.data + i, MASK_TEXT, size) != 0)
            continue;
        const gsize context = MIN(i, STARS_CONTEXT);
        g_hash_table_add(places, g_bytes_new_from_bytes(bytes, i - context, context + size));
        count++;
        i += size - 1;
    }
    return count;
}

static GHashTable *stars_in(const Record *record, guint *count)
{
    GHashTable *places =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    *count = find_stars(places, record->key) + find_stars(places, record->value);
    for (guint i = 0; i < record->headers->len; i++)
        *count += find_stars(places, record_header(record, i)->value);
    return places;
}

/* Counting is not enough: the same edit may take away stars that the data had of its own. */
bool edit_diff_has_stars(const Mask *mask, const Record *before, const Record *after)
{
    if (mask_is_empty(mask))
        return false;
    guint old_count = 0;
    guint new_count = 0;
    g_autoptr(GHashTable) saved = stars_in(after, &new_count);
    if (new_count == 0)
        return false;
    g_autoptr(Record) masked = mask_record(mask, before);
    g_autoptr(GHashTable) own = stars_in(before, &old_count);
    g_autoptr(GHashTable) shown = stars_in(masked, &(guint){0});
    g_autoptr(GList) places = g_hash_table_get_keys(saved);
    for (const GList *place = places; place; place = place->next) {
        if (g_hash_table_contains(shown, place->data) && !g_hash_table_contains(own, place->data))
            return true;
    }
    return new_count > old_count;
}
