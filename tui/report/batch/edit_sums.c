#include "ward/report/batch/edit_sums.h"

#include "ward/core/text.h"

enum { WAYS_SHOWN = 3, WAYS_LISTED = 20, MOST_FIELDS = 100, MOST_WAYS = 20000 };

typedef struct {
    int64_t entries;
    Id last; /* the entry counted last, which may have the same thing twice */
} Count;

/* A field, or one way in which a field changed. */
typedef struct {
    char *name;
    Count count;
    char *before;
    char *after;      /* of a field: what every change led to, if they agree */
    GHashTable *ways; /* of a field: from the words of a change to its Tally */
    int64_t changes;  /* of a field: its ways' entries, also of ways that were not kept */
} Tally;

struct EditSums {
    GHashTable *fields; /* from its name to its Tally */
    guint ways;
    Count unlisted; /* changed in a field that there was no room for */
    Count unreadable;
    Count doubts[DOUBT_COUNT];
    char *doubted[DOUBT_COUNT];
};

static bool count(Count *count, Id entry)
{
    const bool is_new = count->last != entry;
    *count = (Count){count->entries + is_new, entry};
    return is_new;
}

static void tally_free(Tally *tally)
{
    g_clear_pointer(&tally->ways, g_hash_table_unref);
    g_free(tally->name);
    g_free(tally->before);
    g_free(tally->after);
    g_free(tally);
}

static GHashTable *tallies_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tally_free);
}

static Tally *add_tally(GHashTable *tallies, const char *name, const FieldChange *change)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){.name = g_strdup(name),
                     .before = change->after ? g_strdup(change->before) : NULL,
                     .after = g_strdup(change->after)};
    g_hash_table_insert(tallies, tally->name, tally);
    return tally;
}

EditSums *edit_sums_new(void)
{
    EditSums *sums = g_new0(EditSums, 1);
    sums->fields = tallies_new();
    return sums;
}

void edit_sums_free(EditSums *sums)
{
    g_hash_table_unref(sums->fields);
    for (Doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        g_free(sums->doubted[doubt]);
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
               : g_strconcat(change->before, " to ", change->after, NULL);
}

static void add_change(EditSums *sums, const FieldChange *change, Id entry)
{
    if (count(&sums->doubts[change->doubt], entry) && !sums->doubted[change->doubt])
        sums->doubted[change->doubt] = g_strdup(change->field);
    Tally *field = g_hash_table_lookup(sums->fields, change->field);
    if (!field && g_hash_table_size(sums->fields) == MOST_FIELDS) {
        count(&sums->unlisted, entry);
        return;
    }
    if (!field) {
        field = add_tally(sums->fields, change->field, change);
        field->ways = tallies_new();
    }
    count(&field->count, entry);
    if (g_strcmp0(field->after, change->after) != 0)
        g_clear_pointer(&field->after, g_free);
    g_autofree char *words = way_of(change);
    Tally *way = g_hash_table_lookup(field->ways, words);
    if (!way && (sums->ways < MOST_WAYS || g_hash_table_size(field->ways) < WAYS_LISTED)) {
        way = add_tally(field->ways, words, change);
        sums->ways++;
    }
    field->changes += !way || count(&way->count, entry);
}

bool edit_sums_add(EditSums *sums, const Edit *edit, const Mask *mask)
{
    if (!edit->before || !edit->after)
        return count(&sums->unreadable, edit->entry);
    g_autoptr(GArray) changes = edit_diff(mask, edit->before, edit->after);
    for (guint i = 0; i < changes->len; i++)
        add_change(sums, &g_array_index(changes, FieldChange, i), edit->entry);
    return changes->len > 0;
}

int64_t edit_sums_doubts(const EditSums *sums, Doubt doubt, const char **field)
{
    *field = sums->doubted[doubt];
    return sums->doubts[doubt].entries;
}

static int commonest_first(gconstpointer a, gconstpointer b)
{
    const Tally *first = a;
    const Tally *second = b;
    if (first->count.entries == second->count.entries)
        return g_strcmp0(first->name, second->name);
    return first->count.entries < second->count.entries ? 1 : -1;
}

static GList *sorted(GHashTable *tallies)
{
    return g_list_sort(g_hash_table_get_values(tallies), commonest_first);
}

static void report_field(const Tally *field, int64_t total, Rows *lines)
{
    g_autoptr(GList) ways = sorted(field->ways);
    g_autoptr(GString) words = g_string_new(NULL);
    int64_t rest = field->changes;
    guint shown = 0;
    for (const GList *item = ways; item && shown < WAYS_SHOWN; item = item->next) {
        const Tally *way = item->data;
        g_autofree char *entries = text_count(way->count.entries);
        g_string_append_printf(words, "%s%s in %s", shown++ ? "; " : "", way->name, entries);
        rest -= way->count.entries;
    }
    g_autofree char *others = text_plural(rest, "other change", "other changes");
    if (rest > 0)
        g_string_append_printf(words, "; %s%s%s", others, field->after ? " to " : "",
                               field->after ? field->after : "");
    g_autofree char *unchanged = text_count(total - field->count.entries);
    if (total > field->count.entries)
        g_string_append_printf(words, "; unchanged %s", unchanged);
    lines_add(lines, TONE_PLAIN, "edit  %s: %s", field->name, words->str);
}

void edit_sums_report(const EditSums *sums, int64_t total, Rows *lines)
{
    g_autoptr(GList) fields = sorted(sums->fields);
    for (const GList *field = fields; field; field = field->next)
        report_field(field->data, total - sums->unreadable.entries, lines);
    g_autofree char *unlisted = text_plural(sums->unlisted.entries, "entry", "entries");
    if (sums->unlisted.entries > 0)
        lines_add(lines, TONE_WARN, "edit  more fields than these %d, in %s", MOST_FIELDS,
                  unlisted);
    g_autofree char *unreadable = text_plural(sums->unreadable.entries, "entry", "entries");
    if (sums->unreadable.entries > 0)
        lines_add(lines, TONE_WARN, "edit  unknown in %s: the original or the edit cannot be read",
                  unreadable);
}

json_t *edit_sums_json(const EditSums *sums)
{
    json_t *list = json_array();
    g_autoptr(GList) fields = sorted(sums->fields);
    for (const GList *item = fields; item; item = item->next) {
        const Tally *field = item->data;
        g_autoptr(GList) ways = sorted(field->ways);
        json_t *listed = json_array();
        for (const GList *next = ways; next && json_array_size(listed) < WAYS_LISTED;
             next = next->next) {
            const Tally *way = next->data;
            json_array_append_new(listed,
                                  json_pack("{ss? ss? sI}", "before", way->before, "after",
                                            way->after, "entries", (json_int_t)way->count.entries));
        }
        json_array_append_new(list, json_pack("{ss sI so}", "field", field->name, "entries",
                                              (json_int_t)field->count.entries, "changes", listed));
    }
    return list;
}
