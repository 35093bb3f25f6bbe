#include "groups.h"

#include "ward/core/filter/field_test.h"
#include "ward/core/text.h"
#include "ward/store/fields/breakdown.h"
#include "ward/store/fields/values.h"

enum { MOST_BYTES = 8 * 1024 * 1024, MOST_EXAMPLES = 3, EXAMPLE_BYTES = 24 };

#define BREAKDOWN(member, kind) FIELD(BreakdownRow, member, kind)
SHAPE_DEFINE(breakdown_row_shape, BreakdownRow, BREAKDOWN(by, JSON), BREAKDOWN(entries, INT),
             BREAKDOWN(percent, REAL), BREAKDOWN(sum, TEXT), BREAKDOWN(per, TEXT),
             BREAKDOWN(not_summed, INT), BREAKDOWN(not_summed_why, TEXT),
             BREAKDOWN(unreadable, BOOL), BREAKDOWN(term, TEXT), BREAKDOWN(fields, JSON));

/* Why an entry is not in its group's sum. The first four are DatumKinds. */
enum { WHY_NO_NUMBER = DATUM_NULL + 1, WHY_NO_CURRENCY, WHY_COUNT };

typedef struct {
    int64_t entries;
    int64_t not_summed[WHY_COUNT];
    GPtrArray *examples; /* of text: values that are no numbers; or NULL */
    Decimal sum;
    const FieldPath *per_path; /* set if the currency is a further part of the key */
} Group;

struct Groups {
    const FieldPaths *by;
    bool sums;
    GHashTable *table; /* from a key to its Group */
    GString *key; /* for each datum: a digit for its kind, its text, and a byte that UTF-8 lacks */
    gsize bytes;
    int64_t entries;
};

#define KEY_END "\xff"

static void group_free(Group *group)
{
    g_clear_pointer(&group->examples, g_ptr_array_unref);
    g_free(group);
}

Groups *groups_new(const FieldPaths *by, bool sums)
{
    Groups *groups = g_new(Groups, 1);
    *groups = (Groups){
        .by = by,
        .sums = sums,
        .table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)group_free),
        .key = g_string_new(NULL)};
    return groups;
}

void groups_free(Groups *groups)
{
    if (!groups)
        return;
    g_hash_table_unref(groups->table);
    g_string_free(groups->key, true);
    g_free(groups);
}

/* Values go by their text alone, as a filter finds them. */
static void append_key(GString *key, const Datum *datum)
{
    g_string_append_c(key, (char)('0' + (datum_is_value(datum) ? DATUM_STRING : datum->kind)));
    g_string_append(g_string_append(key, datum->text ? datum->text : ""), KEY_END);
}

static Datum datum_in_key(char *part)
{
    const DatumKind kind = (DatumKind)(*part - '0');
    return (Datum){kind, kind >= DATUM_MASKED ? part + 1 : NULL};
}

static void add_example(Group *group, const Datum *datum)
{
    if (!group->examples)
        group->examples = g_ptr_array_new_null_terminated(MOST_EXAMPLES, g_free, true);
    if (group->examples->len == MOST_EXAMPLES)
        return;
    g_autofree char *head = text_clean(datum->text, -1, EXAMPLE_BYTES);
    const char *quote = datum->kind == DATUM_STRING ? "\"" : "";
    g_autofree char *shown =
        g_strconcat(quote, head, g_str_equal(head, datum->text) ? "" : "...", quote, NULL);
    if (!g_ptr_array_find_with_equal_func(group->examples, shown, g_str_equal, NULL))
        g_ptr_array_add(group->examples, g_steal_pointer(&shown));
}

static void add_amount(Group *group, const Alike *alike)
{
    Decimal number;
    if (alike->amount->kind <= DATUM_NULL) {
        group->not_summed[alike->amount->kind] += alike->entries;
    } else if (!datum_number(alike->amount, &number)) {
        group->not_summed[WHY_NO_NUMBER] += alike->entries;
        add_example(group, alike->amount);
    } else if (alike->per && !kept_is_unit(alike->per)) {
        group->not_summed[WHY_NO_CURRENCY] += alike->entries;
    } else {
        decimal_add(&group->sum, &number);
    }
}

bool groups_add(Groups *groups, const Alike *alike, GError **error)
{
    GString *key = g_string_truncate(groups->key, 0);
    for (guint i = 0; i < groups->by->len; i++)
        append_key(key, &alike->by[i]);
    const bool parts_by_per = alike->per && field_paths_find(groups->by, alike->per_path) < 0;
    if (parts_by_per)
        append_key(key, alike->per);
    else if (alike->route)
        append_key(key, &(Datum){DATUM_STRING, (char *)alike->route});

    Group *group = g_hash_table_lookup(groups->table, key->str);
    if (!group) {
        groups->bytes += key->len;
        if (g_hash_table_size(groups->table) == BREAKDOWN_MOST_GROUPS || groups->bytes > MOST_BYTES)
            return error_set(error, ERROR_INVALID,
                             "the breakdown has more than 50,000 groups, or 8 MiB of values\n"
                             "hint: narrow the filter, or see each entry with: export --columns");
        group = g_new0(Group, 1);
        group->per_path = parts_by_per ? alike->per_path : NULL;
        g_hash_table_insert(groups->table, g_strdup(key->str), group);
    }
    group->entries += alike->entries;
    groups->entries += alike->entries;
    if (alike->amount)
        add_amount(group, alike);
    return true;
}

static void describe_sum(const Group *group, BreakdownRow *row)
{
    static const char *const words[WHY_COUNT] = {"absent", "unreadable",   "masked",
                                                 "null",   "not a number", "without a currency"};
    g_autoptr(GString) why = g_string_new(NULL);
    row->not_summed = 0;
    for (int kind = 0; kind < WHY_COUNT; kind++) {
        if (group->not_summed[kind] == 0)
            continue;
        row->not_summed += group->not_summed[kind];
        g_autofree char *count = text_count(group->not_summed[kind]);
        g_string_append_printf(why, "%s%s %s", why->len ? ", " : "", count, words[kind]);
        if (kind == WHY_NO_NUMBER) {
            g_autofree char *examples = g_strjoinv(", ", (GStrv)group->examples->pdata);
            g_string_append_printf(why, " (%s)", examples);
        }
    }
    row->not_summed_why = why->len ? g_strdup(why->str) : NULL;
    row->sum = row->not_summed < row->entries ? decimal_text(&group->sum) : NULL;
}

/* Leaves *terms NULL for good once a datum has no term. */
static void add_term(char **terms, const FieldPath *path, const Datum *datum)
{
    g_autofree char *before = *terms;
    g_autofree char *term = field_test_term(path, datum);
    *terms = before && term ? g_strconcat(before, *before ? " " : "", term, NULL) : NULL;
}

static BreakdownRow *row_of(const Groups *groups, const char *key, const Group *group)
{
    BreakdownRow *row = breakdown_row_new();
    row->entries = group->entries;
    row->percent = 100.0 * (double)group->entries / (double)groups->entries;
    row->by = json_array();
    row->fields = json_object();
    row->term = g_strdup("");
    g_auto(GStrv) parts = g_strsplit(key, KEY_END, -1);
    for (guint i = 0; i < groups->by->len; i++) {
        const FieldPath *path = field_paths_at(groups->by, i);
        const Datum datum = datum_in_key(parts[i]);
        fields_set_member(row->fields, path, &datum);
        json_t *member = json_object_get(row->fields, path->text);
        json_array_append(row->by, member ? member : json_null());
        row->unreadable |= !member;
        add_term(&row->term, path, &datum);
    }
    if (*parts[groups->by->len]) {
        const Datum per = datum_in_key(parts[groups->by->len]);
        row->per = g_strdup(per.text);
        if (group->per_path) {
            add_term(&row->term, group->per_path, &per);
        } else if (row->term) {
            g_autofree char *before = row->term;
            g_autofree char *route = filter_term_text(TERM_ROUTE, per.text);
            row->term = g_strconcat(before, " ", route, NULL);
        }
    }
    if (groups->sums)
        describe_sum(group, row);
    return row;
}

static int largest_first(gconstpointer first, gconstpointer second)
{
    const BreakdownRow *a = *(BreakdownRow *const *)first;
    const BreakdownRow *b = *(BreakdownRow *const *)second;
    if (a->entries != b->entries)
        return a->entries < b->entries ? 1 : -1;
    return a->term && b->term ? strcmp(a->term, b->term) : !a->term - !b->term;
}

Rows *groups_take_rows(Groups *groups)
{
    Rows *rows = rows_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, groups->table);
    for (gpointer key, group; g_hash_table_iter_next(&iterator, &key, &group);) {
        g_ptr_array_add(rows, row_of(groups, key, group));
        g_hash_table_iter_remove(&iterator);
    }
    g_ptr_array_sort(rows, largest_first);
    return rows;
}
