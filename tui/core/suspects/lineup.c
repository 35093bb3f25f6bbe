#include "tally.h"

#include "bystanders.h"
#include "ward/core/error.h"

#include <math.h>
#include <string.h>

/* They bound the memory, whatever the payloads are. */
enum {
    MOST_LEAVES = 500,
    MOST_FIELDS = 4000,
    MOST_VALUES = 100000,
    MOST_VALUE_BYTES = 200,
    MOST_SHAPE_BYTES = 20,
};

/* Past it, a double no longer holds every whole number. */
#define MOST_NUMBER 1e15

static GHashTable *values_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void tallied_free(Tallied *field)
{
    field_path_free(field->path);
    g_hash_table_unref(field->values);
    g_hash_table_unref(field->shapes);
    g_array_unref(field->points);
    g_free(field);
}

Lineup *lineup_new(const Mask *mask)
{
    Lineup *lineup = g_new(Lineup, 1);
    *lineup = (Lineup){
        .mask = mask,
        .fields =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tallied_free),
        .entries = g_array_new(false, false, sizeof(Id)),
        .partitions.values = values_new(),
        .schemas.values = values_new(),
        .formats.values = values_new(),
    };
    return lineup;
}

void lineup_free(Lineup *lineup)
{
    if (!lineup)
        return;
    g_hash_table_unref(lineup->fields);
    g_array_unref(lineup->entries);
    g_hash_table_unref(lineup->partitions.values);
    g_hash_table_unref(lineup->schemas.values);
    g_hash_table_unref(lineup->formats.values);
    g_free(lineup);
}

int64_t lineup_count(const Lineup *lineup, Side side)
{
    return lineup->records.records[side];
}

int64_t lineup_unread(const Lineup *lineup)
{
    return lineup->unread;
}

static void count(const Lineup *lineup, Tally *tally)
{
    if (tally->records[lineup->side]++ == 0 && lineup->side == SIDE_FAILED)
        tally->example = g_array_index(lineup->entries, Id, lineup->entries->len - 1);
}

/* A value that no failed record has can be no suspect. */
static void count_value(Lineup *lineup, GHashTable *values, const char *text)
{
    Tally *tally = g_hash_table_lookup(values, text);
    if (!tally && lineup->side == SIDE_FAILED && lineup->values < MOST_VALUES &&
        strlen(text) <= MOST_VALUE_BYTES) {
        tally = g_new0(Tally, 1);
        g_hash_table_insert(values, g_strdup(text), tally);
        lineup->values++;
    }
    if (tally && tally->seen_in != lineup->serial) {
        tally->seen_in = lineup->serial;
        count(lineup, tally);
    }
}

static void count_facet(Lineup *lineup, Facet *facet, const char *text)
{
    count(lineup, &facet->known);
    count_value(lineup, facet->values, text);
}

void lineup_add(Lineup *lineup, Side side, Id entry, int64_t partition)
{
    lineup->side = side;
    lineup->serial++;
    if (side == SIDE_FAILED)
        g_array_append_val(lineup->entries, entry);
    count(lineup, &lineup->records);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, partition);
    if (partition != NONE)
        count_facet(lineup, &lineup->partitions, text);
}

/* NULL once there are too many. */
static Tallied *field_for(Lineup *lineup, const FieldPath *path, const Tallied *parent)
{
    Tallied *field = g_hash_table_lookup(lineup->fields, path->text);
    if (field || g_hash_table_size(lineup->fields) >= MOST_FIELDS)
        return field;
    field = g_new(Tallied, 1);
    *field = (Tallied){.path = field_path_copy(path),
                       .parent = parent,
                       .masked = !document_may_show(lineup->mask, path, NULL),
                       .values = values_new(),
                       .shapes = values_new(),
                       .points = g_array_new(false, false, sizeof(Point))};
    g_hash_table_insert(lineup->fields, field->path->text, field);
    return field;
}

/* "A-9" for ORD-17: A is a run of letters, and 9 of digits. */
static void count_shape(Lineup *lineup, Tallied *field, const char *text)
{
    g_autoptr(GString) shape = g_string_new(NULL);
    for (; *text && shape->len <= MOST_SHAPE_BYTES; text++) {
        const bool is_letter = g_ascii_isalpha(*text) || (guchar)*text > G_MAXINT8;
        const char *sign = is_letter ? "A" : g_ascii_isdigit(*text) ? "9" : text;
        if (sign == text || shape->len == 0 || shape->str[shape->len - 1] != *sign)
            g_string_append_c(shape, *sign);
    }
    if (shape->len <= MOST_SHAPE_BYTES)
        count_value(lineup, field->shapes, shape->str);
}

static void count_datum(Lineup *lineup, Tallied *field, const Datum *datum)
{
    field->masked |= datum->kind == DATUM_MASKED;
    if (!datum_is_value(datum) || field->seen_in == lineup->serial)
        return;
    field->seen_in = lineup->serial;
    const guint record = (guint)lineup_count(lineup, lineup->side) - 1;
    field->unbroken += lineup->side == SIDE_FAILED && field->unbroken == record;
    count(lineup, &field->present);
    count(lineup, &field->kinds[datum->kind]);
    if (datum->kind == DATUM_NULL || !datum->text)
        return;
    count_value(lineup, field->values, datum->text);
    if (datum->kind == DATUM_STRING && field->path->root == PATH_VALUE)
        count_shape(lineup, field, datum->text);
    Decimal exact;
    if (!datum_number(datum, &exact))
        return;
    const Point point = {g_ascii_strtod(datum->text, NULL), lineup->side, record};
    if (fabs(point.number) < MOST_NUMBER)
        g_array_append_val(field->points, point);
}

/* Counts the objects and lists around a leaf, and returns the innermost. */
static const Tallied *count_holders(Lineup *lineup, Document *document, const char *json)
{
    const Tallied *parent = NULL;
    for (const char *dot = strchr(json, '.'); dot; dot = strchr(dot + 1, '.')) {
        g_autofree char *outer = g_strndup(json, (gsize)(dot - json));
        g_autoptr(FieldPath) path = field_path_new(PATH_VALUE, NULL, outer);
        Tallied *holder = field_for(lineup, path, parent);
        if (holder && holder->seen_in == 0 && !holder->unreal) {
            g_auto(Datum) whole = document_get(document, path);
            holder->unreal = whole.kind == DATUM_ABSENT;
        }
        if (!holder || holder->unreal)
            continue;
        const bool is_list =
            g_ascii_isdigit(dot[1]) && strchr(".", dot[1 + strspn(dot + 1, "0123456789")]);
        count_datum(lineup, holder, &(Datum){is_list ? DATUM_ARRAY : DATUM_OBJECT, NULL});
        parent = holder;
    }
    return parent;
}

/* An item tells the same wherever it stands in its list. */
static void count_item(Lineup *lineup, Tallied *field, const Datum *datum)
{
    g_auto(GStrv) steps = g_strsplit(field->path->json, ".", -1);
    bool is_item = false;
    for (GStrv step = steps + 1; *step; step++) {
        if (**step && !(*step)[strspn(*step, "0123456789")]) {
            g_strlcpy(*step, "*", sizeof "*");
            is_item = true;
        }
    }
    if (!is_item)
        return;
    g_autofree char *json = g_strjoinv(".", steps);
    g_autoptr(FieldPath) path = field_path_new(PATH_VALUE, NULL, json);
    Tallied *plural = field_for(lineup, path, NULL);
    field->plural = plural;
    if (plural)
        plural->masked |= datum->kind == DATUM_MASKED;
    if (plural && datum->kind > DATUM_NULL && datum->kind < DATUM_OBJECT)
        count_value(lineup, plural->values, datum->text);
}

static void count_format(Lineup *lineup, Document *document, const Record *record)
{
    const GError *problem = document_problem(document);
    Framing framing;
    const bool is_framed = framing_detect(record, PART_VALUE, &framing);
    g_autofree char *id = is_framed ? g_strdup_printf("%" G_GINT64_FORMAT, framing.id) : NULL;
    count_facet(lineup, &lineup->schemas,
                !is_framed           ? "none"
                : framing.id == NONE ? framing.guid
                                     : id);
    if (error_is(problem, ERROR_UNAVAILABLE))
        lineup->unread++;
    else
        count_facet(lineup, &lineup->formats,
                    problem         ? "not JSON"
                    : record->value ? "JSON"
                                    : "null");
    if (document_json(document))
        count(lineup, &lineup->with_fields);
}

void lineup_read(Lineup *lineup, Document *document, const Record *record)
{
    if (!record) {
        lineup->unread++;
        return;
    }
    count(lineup, &lineup->with_headers);
    count_format(lineup, document, record);
    g_autoptr(GArray) leaves = document_leaves(document, MOST_LEAVES);
    if (leaves->len == MOST_LEAVES)
        count(lineup, &lineup->cut);
    for (guint i = 0; i < leaves->len; i++) {
        const Leaf *leaf = &g_array_index(leaves, Leaf, i);
        if (bystander_is_of_failure(leaf->path))
            continue;
        const Tallied *parent = leaf->path->root == PATH_VALUE
                                    ? count_holders(lineup, document, leaf->path->json)
                                    : NULL;
        Tallied *field = field_for(lineup, leaf->path, parent);
        if (field)
            count_datum(lineup, field, &leaf->datum);
        if (field && parent)
            count_item(lineup, field, &leaf->datum);
    }
}

void lineup_read_fields(Lineup *lineup, const FieldPaths *paths, const Datum *data)
{
    for (guint i = 0; i < paths->len; i++) {
        if (data[i].kind == DATUM_UNREADABLE) {
            lineup->unread++;
            return;
        }
    }
    count(lineup, &lineup->with_headers);
    count(lineup, &lineup->with_fields);
    for (guint i = 0; i < paths->len; i++) {
        Tallied *field = field_for(lineup, field_paths_at(paths, i), NULL);
        if (field && !bystander_is_of_failure(field->path))
            count_datum(lineup, field, &data[i]);
    }
}
