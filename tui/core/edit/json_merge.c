/* The merge of json_splice.h. Its recursion is bounded, since valid JSON is. */
#include "ward/core/edit/json_splice.h"

#include "json_layout.h"

#include <float.h>
#include <math.h>

enum { UNPAIRED = G_MAXINT };

/* Meanings: text that is equal for two values that differ only in how they are written */

static void append_string_meaning(GString *out, JsonToken string)
{
    if (!memchr(string.start, '\\', string.length)) {
        json_append(out, json_span(string));
        return;
    }
    g_autoptr(GString) content = json_scan_unescape(string);
    json_scan_append_string(out, content->str, content->len);
}

/* The digits without zeros at either end, and a power of ten. */
static void append_number_meaning(GString *out, JsonToken number)
{
    g_autofree char *text = g_strndup(number.start, number.length);
    g_autoptr(GString) digits = g_string_new(NULL);
    const char *exponent = text + strcspn(text, "eE");
    int64_t power = *exponent ? g_ascii_strtoll(exponent + 1, NULL, 10) : 0;
    if (power > G_MAXINT32 || power < G_MININT32) {
        g_string_append(out, text);
        return;
    }
    bool in_fraction = false;
    for (const char *c = text; c < exponent; c++) {
        power -= in_fraction;
        in_fraction |= *c == '.';
        if (g_ascii_isdigit(*c) && (*c != '0' || digits->len > 0))
            g_string_append_c(digits, *c);
    }
    for (; digits->len > 0 && digits->str[digits->len - 1] == '0'; power++)
        g_string_truncate(digits, digits->len - 1);
    if (digits->len == 0)
        g_string_append_c(out, '0');
    else
        g_string_append_printf(out, "%s%se%" G_GINT64_FORMAT, *text == '-' ? "-" : "", digits->str,
                               power);
}

static char *meaning_of(JsonToken value);

/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_object_meaning(GString *out, JsonToken object)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    JsonScanner members = json_scan_enter(object);
    for (JsonToken key, value; json_scan_member(&members, &key, &value);)
        g_hash_table_insert(values, meaning_of(key), meaning_of(value));
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(values), (GCompareFunc)strcmp);
    g_string_append_c(out, '{');
    for (const GList *key = keys; key; key = key->next) {
        g_string_append(out, key->data);
        g_string_append_c(g_string_append(out, g_hash_table_lookup(values, key->data)), ',');
    }
    g_string_append_c(out, '}');
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static char *meaning_of(JsonToken value)
{
    GString *out = g_string_new(NULL);
    if (value.kind == TOKEN_STRING) {
        append_string_meaning(out, value);
    } else if (value.kind == TOKEN_NUMBER) {
        append_number_meaning(out, value);
    } else if (value.kind == TOKEN_OBJECT) {
        append_object_meaning(out, value);
    } else if (value.kind == TOKEN_ARRAY) {
        JsonScanner members = json_scan_enter(value);
        g_string_append_c(out, '[');
        for (JsonToken item; json_scan_member(&members, NULL, &item);) {
            g_autofree char *meaning = meaning_of(item);
            g_string_append_c(g_string_append(out, meaning), ',');
        }
        g_string_append_c(out, ']');
    } else {
        json_append(out, json_span(value));
    }
    return g_string_free(out, false);
}

/* Numbers that have been through a double */

/* Each maps a meaning to the number that it came from, or to "" if that is not just one. */
static void note_source(GHashTable *sources, const char *printed, const char *number)
{
    char *meaning = meaning_of((JsonToken){TOKEN_NUMBER, printed, strlen(printed)});
    const char *other = g_hash_table_lookup(sources, meaning);
    g_hash_table_insert(sources, meaning,
                        g_strdup(other && !g_str_equal(other, number) ? "" : number));
}

/* Programs print the fewest digits that read back as the same double, or else 17. */
static void note_roundings(GHashTable *sources, const char *number)
{
    const double value = g_ascii_strtod(number, NULL);
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        char printed[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(printed, sizeof printed, formats[i], value);
        if (isfinite(value) && g_ascii_strtod(printed, NULL) == value)
            note_source(sources, printed, number);
    }
}

/* NULL if no integer is long enough to lose a digit. A fraction may be rounded on purpose. */
static GHashTable *sources_in(Span json)
{
    GHashTable *sources = NULL;
    for (int pass = 0; pass == 0 || (pass == 1 && sources); pass++) {
        JsonScanner scanner = json_scan_start(json.data, json.size);
        for (JsonToken token; (token = json_scan_next(&scanner)).kind > TOKEN_INVALID;) {
            if (token.kind != TOKEN_NUMBER || (pass == 0 && token.length <= DBL_DIG))
                continue;
            g_autofree char *number = g_strndup(token.start, token.length);
            if (pass == 0 && strpbrk(number, ".eE"))
                continue;
            if (!sources)
                sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
            if (pass == 0)
                note_roundings(sources, number);
            else
                note_source(sources, number, number);
        }
    }
    return sources;
}

char *json_splice_unround(GString *out, Span original, Span wanted)
{
    g_autoptr(GHashTable) sources = sources_in(original);
    JsonScanner scanner = json_scan_start(wanted.data, wanted.size);
    const char *done = wanted.data;
    char *first = NULL;
    JsonToken name = {0};
    for (JsonToken token, before = {0};
         sources && (token = json_scan_next(&scanner)).kind > TOKEN_INVALID; before = token) {
        name = token.kind == TOKEN_COLON ? before : name;
        g_autofree char *meaning = token.kind == TOKEN_NUMBER ? meaning_of(token) : NULL;
        const char *source = meaning ? g_hash_table_lookup(sources, meaning) : NULL;
        g_autofree char *exact = source && *source
                                     ? meaning_of((JsonToken){TOKEN_NUMBER, source, strlen(source)})
                                     : NULL;
        if (!exact || g_str_equal(exact, meaning))
            continue;
        g_string_append(g_string_append_len(out, done, token.start - done), source);
        done = token.start + token.length;
        first = first ? first : g_string_free(json_scan_unescape(name), false);
    }
    if (first)
        g_string_append_len(out, done, wanted.data + wanted.size - done);
    return first;
}

/* Pairing the members of the original with those that are wanted */

typedef struct {
    GArray *members;
    char **names;    /* the meaning of each one's key, or in an array of its value */
    guint *partners; /* an index on the other side, or UNPAIRED */
} Side;

static Side side_of(JsonToken container)
{
    GArray *members = json_members(container);
    Side side = {members, g_new0(char *, members->len + 1), g_new(guint, members->len + 1)};
    for (guint i = 0; i < members->len; i++) {
        const JsonMember *member = json_member_at(members, i);
        side.names[i] = meaning_of(container.kind == TOKEN_OBJECT ? member->key : member->value);
        side.partners[i] = UNPAIRED;
    }
    return side;
}

static void side_clear(Side *side)
{
    g_array_unref(side->members);
    g_strfreev(side->names);
    g_free(side->partners);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static void pair(const Side *old, guint i, const Side *new, guint j)
{
    old->partners[i] = j;
    new->partners[j] = i;
}

/* Pairs what is left and has the same name. From the end, since the last of repeated keys counts.
 */
static void pair_by_name(const Side *old, const Side *new)
{
    g_autoptr(GHashTable) places =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < old->members->len; i++) {
        if (!g_hash_table_contains(places, old->names[i]))
            g_hash_table_insert(places, old->names[i], g_queue_new());
        if (old->partners[i] == UNPAIRED)
            g_queue_push_tail(g_hash_table_lookup(places, old->names[i]), GUINT_TO_POINTER(i));
    }
    for (guint j = new->members->len; j-- > 0;) {
        GQueue *queue = g_hash_table_lookup(places, new->names[j]);
        if (new->partners[j] == UNPAIRED && queue && queue->length > 0)
            pair(old, GPOINTER_TO_UINT(g_queue_pop_tail(queue)), new, j);
    }
}

/* Items that stayed, then those that moved, and the rest in order, as having been changed. */
static void pair_items(const Side *old, const Side *new)
{
    for (guint i = 0; i < MIN(old->members->len, new->members->len); i++) {
        if (g_str_equal(old->names[i], new->names[i]))
            pair(old, i, new, i);
    }
    pair_by_name(old, new);
    for (guint i = 0, j = 0; i < old->members->len && j < new->members->len;) {
        if (old->partners[i] != UNPAIRED)
            i++;
        else if (new->partners[j] != UNPAIRED)
            j++;
        else
            pair(old, i, new, j);
    }
}

/* Merging */

static void merge(GString *out, JsonToken original, JsonToken wanted);

static JsonToken value_at(const Side *side, guint index)
{
    return json_member_at(side->members, index)->value;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void merge_items(JsonLayout *layout, const Side *old, const Side *new)
{
    pair_items(old, new);
    for (guint j = 0; j < new->members->len; j++) {
        if (new->partners[j] == UNPAIRED) {
            json_layout_add(layout, (Span){0});
            json_scan_append_compact(layout->out, value_at(new, j).start, value_at(new, j).length);
        } else {
            json_layout_keep(layout, new->partners[j]);
            merge(layout->out, value_at(old, new->partners[j]), value_at(new, j));
        }
    }
}

static GHashTable *names_of(const Side *side)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = side->names; *name; name++)
        g_hash_table_add(names, *name);
    return names;
}

/* A key that is still wanted keeps its earlier occurrences, which most programs drop unseen. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void merge_fields(JsonLayout *layout, const Side *old, const Side *new)
{
    pair_by_name(old, new);
    g_autoptr(GHashTable) had = names_of(old);
    g_autoptr(GHashTable) wanted = names_of(new);
    for (guint i = 0; i < old->members->len; i++) {
        if (!g_hash_table_contains(wanted, old->names[i]))
            continue;
        json_layout_keep(layout, i);
        merge(layout->out, value_at(old, i),
              old->partners[i] == UNPAIRED ? value_at(old, i) : value_at(new, old->partners[i]));
    }
    for (guint j = 0; j < new->members->len; j++) {
        if (g_hash_table_contains(had, new->names[j]))
            continue;
        json_layout_add(layout, json_span(json_member_at(new->members, j)->key));
        json_scan_append_compact(layout->out, value_at(new, j).start, value_at(new, j).length);
    }
}

static bool mean_the_same(JsonToken one, JsonToken other)
{
    g_autofree char *first = meaning_of(one);
    g_autofree char *second = meaning_of(other);
    return g_str_equal(first, second);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void merge(GString *out, JsonToken original, JsonToken wanted)
{
    const bool is_copy = span_equal(json_span(original), json_span(wanted));
    const bool alike = original.kind == wanted.kind;
    if (is_copy || (alike && !json_has_members(original) && mean_the_same(original, wanted))) {
        json_append(out, json_span(original));
        return;
    }
    if (!alike || !json_has_members(original)) {
        json_scan_append_compact(out, wanted.start, wanted.length);
        return;
    }
    g_auto(Side) old = side_of(original);
    g_auto(Side) new = side_of(wanted);
    JsonLayout layout = {.out = out, .container = original, .members = old.members};
    if (original.kind == TOKEN_ARRAY)
        merge_items(&layout, &old, &new);
    else
        merge_fields(&layout, &old, &new);
    json_layout_end(&layout);
}

void json_splice_merge(GString *out, Span original, Span wanted)
{
    JsonToken old;
    JsonToken new;
    json_scan_find(original.data, original.size, "", &old);
    json_scan_find(wanted.data, wanted.size, "", &new);
    const size_t before = (size_t)(old.start - original.data);
    json_append(out, span_head(original, before));
    merge(out, old, new);
    json_append(out, span_skip(original, before + old.length));
}
