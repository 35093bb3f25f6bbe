#include "batch_sums.h"

#include "ward/core/payload/edit_diff.h"
#include "ward/core/text.h"

enum { WAYS_SHOWN = 3 };

/* How many entries have one thing in common. */
typedef struct {
    char *name;
    int64_t entries;
    Id last;          /* the entry counted last, which may have the same change twice */
    GHashTable *ways; /* for a field: from the words of a change to its Tally */
} Tally;

struct EditSums {
    GHashTable *fields; /* from its name to its Tally */
};

static void tally_free(Tally *tally)
{
    g_clear_pointer(&tally->ways, g_hash_table_unref);
    g_free(tally->name);
    g_free(tally);
}

static GHashTable *tallies_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tally_free);
}

static Tally *count(GHashTable *tallies, const char *name, Id entry)
{
    Tally *tally = g_hash_table_lookup(tallies, name);
    if (!tally) {
        tally = g_new(Tally, 1);
        *tally = (Tally){.name = g_strdup(name), .last = NONE};
        g_hash_table_insert(tallies, tally->name, tally);
    }
    tally->entries += tally->last != entry;
    tally->last = entry;
    return tally;
}

static void count_way(EditSums *sums, const char *field, const char *way, Id entry)
{
    Tally *tally = count(sums->fields, field, entry);
    if (!tally->ways)
        tally->ways = tallies_new();
    count(tally->ways, way, entry);
}

EditSums *edit_sums_new(void)
{
    EditSums *sums = g_new(EditSums, 1);
    sums->fields = tallies_new();
    return sums;
}

void edit_sums_free(EditSums *sums)
{
    g_hash_table_unref(sums->fields);
    g_free(sums);
}

static char *way_of(const FieldChange *change)
{
    if (!change->before)
        return g_strconcat("added as ", change->after, NULL);
    if (!change->after)
        return g_strdup("removed");
    return g_str_equal(change->before, change->after)
               ? g_strconcat("changed out of sight in ", change->before, NULL)
               : g_strconcat(change->before, " -> ", change->after, NULL);
}

void edit_sums_add(EditSums *sums, const Edit *edit, const Mask *mask)
{
    if (!edit->before || !edit->after) {
        count_way(sums, "record", "unknown: the original or the edit cannot be read", edit->entry);
        return;
    }
    g_autoptr(GArray) changes = edit_diff(mask, edit->before, edit->after);
    if (changes->len == 0)
        count_way(sums, "record", "the same as the original", edit->entry);
    for (guint i = 0; i < changes->len; i++) {
        const FieldChange *change = &g_array_index(changes, FieldChange, i);
        g_autofree char *way = way_of(change);
        count_way(sums, change->field, way, edit->entry);
    }
}

static int commonest_first(gconstpointer a, gconstpointer b)
{
    const Tally *first = a;
    const Tally *second = b;
    return first->entries != second->entries ? (first->entries < second->entries ? 1 : -1)
                                             : g_strcmp0(first->name, second->name);
}

static GList *sorted(GHashTable *tallies)
{
    return g_list_sort(g_hash_table_get_values(tallies), commonest_first);
}

static void report_field(const Tally *field, Rows *lines)
{
    g_autoptr(GList) ways = sorted(field->ways);
    const guint total = g_hash_table_size(field->ways);
    g_autoptr(GString) words = g_string_new(NULL);
    guint shown = 0;
    for (const GList *item = ways; item && shown < WAYS_SHOWN; item = item->next) {
        const Tally *way = item->data;
        g_autofree char *entries = text_count(way->entries);
        g_string_append_printf(words, "%s%s", shown++ ? "; " : "", way->name);
        if (total > 1)
            g_string_append_printf(words, " (%s)", entries);
    }
    g_autofree char *others = text_plural(total - shown, "other way", "other ways");
    if (total > shown)
        g_string_append_printf(words, "; and %s", others);
    g_autofree char *entries = text_plural(field->entries, "entry", "entries");
    lines_add(lines, TONE_PLAIN, "edit  %s, in %s: %s", field->name, entries, words->str);
}

void edit_sums_report(const EditSums *sums, Rows *lines)
{
    g_autoptr(GList) fields = sorted(sums->fields);
    for (const GList *field = fields; field; field = field->next)
        report_field(field->data, lines);
}
