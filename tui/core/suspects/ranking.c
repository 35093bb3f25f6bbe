/* From a lineup's counts to its suspects. */
#include "tally.h"

#include "bystanders.h"
#include "ward/core/filter/field_test.h"

#include <math.h>
#include <string.h>

/* How often records that differ only by chance may give any suspect at all. */
#define FALSE_ALARMS 0.005
/* The least by which a suspect's share must pass the usual one. */
#define LEAST_GAP 0.2
/* Two suspects whose gaps are this close tell as much. */
#define CLOSE 0.05

enum { MOST_SUSPECTS = 12, MOST_OF_A_FIELD = 3, KINDS_OF_TEST = 5, FINEST_DECIMALS = 6 };

static const char *const kind_names[] = {"absent", "value",     "present", "type",   "range",
                                         "shape",  "partition", "schema",  "format", NULL};

SHAPE_DEFINE(suspect_shape, Suspect, FIELD(Suspect, field, TEXT), FIELD(Suspect, value, TEXT),
             FIELD(Suspect, share, REAL), FIELD(Suspect, usual_share, REAL),
             FIELD_OF(Suspect, kind, kind_names), FIELD(Suspect, claim, TEXT),
             FIELD(Suspect, filter, TEXT), FIELD(Suspect, example, INT));

typedef struct {
    const Lineup *lineup;
    double *log_factorials; /* up to the number of records */
    double budget;          /* of FALSE_ALARMS, for one kind of test on one field */
} Ranking;

/* The tests of one field or facet. */
typedef struct {
    const Ranking *ranking;
    const char *name;
    const Tally *among;
    Rows *found;
} Inquiry;

static double log_choose(const Ranking *ranking, int64_t all, int64_t some)
{
    const double *logs = ranking->log_factorials;
    return logs[all] - logs[some] - logs[all - some];
}

/* Fisher's exact test, one-sided: the chance that the failed would have so many, were the records
 * dealt to the sides at random. */
static double chance_of(const Ranking *ranking, const Tally *hits, const Tally *among)
{
    const int64_t failed = among->records[SIDE_FAILED];
    const int64_t others = among->records[SIDE_OTHERS];
    const int64_t all_hits = hits->records[SIDE_FAILED] + hits->records[SIDE_OTHERS];
    double chance = 0;
    for (int64_t own = hits->records[SIDE_FAILED]; own <= MIN(failed, all_hits); own++)
        chance +=
            exp(log_choose(ranking, failed, own) + log_choose(ranking, others, all_hits - own) -
                log_choose(ranking, failed + others, all_hits));
    return chance;
}

static double share_of(const Tally *hits, const Tally *among, Side side)
{
    return (double)hits->records[side] / (double)among->records[side];
}

static double gap_of(const Suspect *suspect)
{
    return suspect->share - suspect->usual_share;
}

static bool is_enough(const Tally *among)
{
    return among->records[SIDE_FAILED] >= LINEUP_LEAST_FAILED &&
           among->records[SIDE_OTHERS] >= LINEUP_LEAST_OTHERS;
}

/* `tries` is how many like it were looked at, any of which chance might have favoured. */
static bool is_telling(const Inquiry *inquiry, const Tally *hits, guint tries)
{
    const Tally *among = inquiry->among;
    return is_enough(among) && hits->records[SIDE_FAILED] >= LINEUP_LEAST_FAILED &&
           share_of(hits, among, SIDE_FAILED) - share_of(hits, among, SIDE_OTHERS) >= LEAST_GAP &&
           chance_of(inquiry->ranking, hits, among) * tries < inquiry->ranking->budget;
}

/* Takes `predicate`. */
static Suspect *accuse(const Inquiry *inquiry, SuspectKind kind, const Tally *hits,
                       const char *value, char *predicate)
{
    Suspect *suspect = suspect_new();
    suspect->field = g_strdup(inquiry->name);
    suspect->value = g_strdup(value);
    suspect->share = share_of(hits, inquiry->among, SIDE_FAILED);
    suspect->usual_share = share_of(hits, inquiry->among, SIDE_OTHERS);
    suspect->kind = kind;
    suspect->claim = g_strconcat(inquiry->name, " is ", predicate, NULL);
    suspect->example = hits->example;
    g_free(predicate);
    g_ptr_array_add(inquiry->found, suspect);
    return suspect;
}

static char *term_for(const FieldPath *path, const char *value, bool literal)
{
    FieldTest *test = field_test_new(path, value, literal, NULL);
    GString *term = g_string_new("field:");
    field_test_print(test, term);
    field_test_free(test);
    return g_string_free(term, false);
}

/* In quotes where it could be misread. */
static char *spoken(const char *value)
{
    static const char *const words[] = {"", "absent", "present", "null", NULL};
    return g_strv_contains(words, value) || strpbrk(value, " \t\n")
               ? g_strconcat("\"", value, "\"", NULL)
               : g_strdup(value);
}

static void try_values(const Inquiry *inquiry, const Tallied *field)
{
    GHashTableIter values;
    g_hash_table_iter_init(&values, field->values);
    for (gpointer text, hits; g_hash_table_iter_next(&values, &text, &hits);) {
        if (is_telling(inquiry, hits, g_hash_table_size(field->values)) &&
            !bystander_is_value(field->path, text))
            accuse(inquiry, SUSPECT_VALUE, hits, text, spoken(text))->filter =
                term_for(field->path, text, strstr(text, "..") != NULL);
    }
}

static void try_shapes(const Inquiry *inquiry, const Tallied *field)
{
    GHashTableIter shapes;
    g_hash_table_iter_init(&shapes, field->shapes);
    for (gpointer shape, hits; g_hash_table_iter_next(&shapes, &shape, &hits);) {
        if (!is_telling(inquiry, hits, g_hash_table_size(field->shapes)))
            continue;
        g_autoptr(GString) sample = g_string_new(shape);
        g_string_replace(sample, "A", "abc", 0);
        g_string_replace(sample, "9", "123", 0);
        accuse(inquiry, SUSPECT_SHAPE, hits, shape,
               g_strdup_printf("shaped like \"%s\"", sample->str));
    }
}

static Id entry_at(const Lineup *lineup, guint record)
{
    return record < lineup->entries->len ? g_array_index(lineup->entries, Id, record) : NONE;
}

/* A record that was cut short may have the field or not, and counts against either suspect. */
static void try_presence(const Inquiry *inquiry, const Tallied *field)
{
    const Lineup *lineup = inquiry->ranking->lineup;
    const int64_t *all = inquiry->among->records;
    const int64_t *cut = lineup->cut.records;
    const int64_t *has = field->present.records;
    const Tally present = {
        .records = {has[SIDE_FAILED], MIN(all[SIDE_OTHERS], has[SIDE_OTHERS] + cut[SIDE_OTHERS])},
        .example = field->present.example};
    const Tally absent = {
        .records = {MAX(0, all[SIDE_FAILED] - has[SIDE_FAILED] - cut[SIDE_FAILED]),
                    all[SIDE_OTHERS] - has[SIDE_OTHERS]},
        .example = entry_at(lineup, field->unbroken)};
    g_autofree char *lacks = field_test_term(field->path, &(Datum){DATUM_ABSENT, NULL});
    if (is_telling(inquiry, &present, 2))
        accuse(inquiry, SUSPECT_PRESENT, &present, NULL, g_strdup("present"))->filter =
            lacks ? g_strdup(lacks + strlen("not:")) : NULL;
    if (is_telling(inquiry, &absent, 2))
        accuse(inquiry, SUSPECT_ABSENT, &absent, NULL, g_strdup("absent"))->filter =
            g_strdup(lacks);
}

static void try_types(const Inquiry *inquiry, const Tallied *field)
{
    for (DatumKind kind = DATUM_NULL; kind <= DATUM_ARRAY; kind++) {
        const char *name = datum_kind_names[kind];
        const char *article = kind == DATUM_NULL ? "" : kind >= DATUM_OBJECT ? "an " : "a ";
        const bool is_only = memcmp(field->kinds[kind].records, field->present.records,
                                    sizeof field->present.records) == 0;
        if (!is_only && is_telling(inquiry, &field->kinds[kind], DATUM_ARRAY - DATUM_NULL + 1))
            accuse(inquiry, SUSPECT_TYPE, &field->kinds[kind], name,
                   g_strconcat(article, name, NULL))
                ->filter = kind == DATUM_NULL ? term_for(field->path, name, false) : NULL;
    }
}

static int ascending(gconstpointer a, gconstpointer b)
{
    const double one = ((const Point *)a)->number;
    const double other = ((const Point *)b)->number;
    return (one > other) - (one < other);
}

/* The number with the fewest digits that is past `outside` and not past `inside`; or NULL. */
static char *round_between(double outside, double inside)
{
    for (int power = DBL_DIG; power >= -FINEST_DECIMALS; power--) {
        const double step = pow(10, power);
        char format[sizeof "%.00f"];
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        g_snprintf(format, sizeof format, "%%.%df", MAX(0, -power));
        const double steps =
            inside > outside ? floor(inside / step + 1e-9) : ceil(inside / step - 1e-9);
        const double bound =
            g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, steps * step + 0.0), NULL);
        if (inside > outside ? bound > outside && bound <= inside
                             : bound < outside && bound >= inside)
            return g_strdup(text);
    }
    return NULL;
}

/* Tries every cut of the sorted points from one end, and accuses the best. */
static void try_end(const Inquiry *inquiry, const Tallied *field, const GArray *sorted, bool high)
{
    const Point *first = &g_array_index(sorted, Point, high ? sorted->len - 1 : 0);
    const gssize step = high ? -1 : 1;
    Tally hits = {0};
    Tally best = {0};
    const Point *last = NULL;
    double best_gap = 0;
    for (guint i = 0; i + 1 < sorted->len; i++) {
        const Point *point = first + step * i;
        if (hits.records[point->side]++ == 0 && point->side == SIDE_FAILED)
            hits.example = entry_at(inquiry->ranking->lineup, point->record);
        const double gap = share_of(&hits, inquiry->among, SIDE_FAILED) -
                           share_of(&hits, inquiry->among, SIDE_OTHERS);
        if (gap > best_gap && ascending(point, point + step) != 0) {
            best_gap = gap;
            best = hits;
            last = point;
        }
    }
    g_autofree char *bound = last && is_telling(inquiry, &best, 2 * sorted->len)
                                 ? round_between(last[step].number, last->number)
                                 : NULL;
    if (!bound)
        return;
    g_autofree char *range = high ? g_strconcat(bound, "..", NULL) : g_strconcat("..", bound, NULL);
    g_autofree char *grouped = decimal_grouped(bound);
    accuse(inquiry, SUSPECT_RANGE, &best, range,
           g_strconcat(grouped, high ? " or more" : " or less", NULL))
        ->filter = term_for(field->path, range, false);
}

static void try_ranges(const Inquiry *inquiry, const Tallied *field)
{
    if (field->points->len < LINEUP_LEAST_OTHERS || !is_enough(inquiry->among) ||
        bystander_is_serial(field))
        return;
    g_autoptr(GArray) sorted = g_array_copy(field->points);
    g_array_sort(sorted, ascending);
    try_end(inquiry, field, sorted, true);
    try_end(inquiry, field, sorted, false);
}

static int most_telling_first(gconstpointer a, gconstpointer b)
{
    const Suspect *one = *(Suspect *const *)a;
    const Suspect *other = *(Suspect *const *)b;
    const double lead = gap_of(other) - gap_of(one);
    if (fabs(lead) > DBL_EPSILON)
        return lead > 0 ? 1 : -1;
    return one->kind != other->kind ? (int)one->kind - (int)other->kind
                                    : strcmp(one->claim, other->claim);
}

/* One field tells one thing: keeps only those of the kind that says it most plainly. */
static void keep_plainest(Rows *found)
{
    g_ptr_array_sort(found, most_telling_first);
    SuspectKind kind = SUSPECT_FORMAT;
    for (guint i = 0; i < found->len; i++) {
        if (gap_of(suspect_at(found, i)) + CLOSE >= gap_of(suspect_at(found, 0)))
            kind = MIN(kind, suspect_at(found, i)->kind);
    }
    for (guint i = 0; i < found->len;) {
        if (suspect_at(found, i)->kind != kind || i >= MOST_OF_A_FIELD)
            g_ptr_array_remove_index(found, i);
        else
            i++;
    }
}

static Rows *suspects_of_field(const Ranking *ranking, const Tallied *field)
{
    const Lineup *lineup = ranking->lineup;
    const Inquiry inquiry = {
        ranking, field->path->text,
        field->path->root == PATH_VALUE ? &lineup->with_fields : &lineup->with_headers, rows_new()};
    for (const Tallied *holder = field; holder; holder = holder->parent) {
        if (holder->masked || holder->unreal)
            return inquiry.found;
    }
    try_values(&inquiry, field);
    try_presence(&inquiry, field);
    try_types(&inquiry, field);
    try_ranges(&inquiry, field);
    try_shapes(&inquiry, field);
    keep_plainest(inquiry.found);
    return inquiry.found;
}

static bool says_as_much(const Rows *theirs, const Suspect *suspect)
{
    return theirs->len > 0 && gap_of(suspect_at(theirs, 0)) + CLOSE >= gap_of(suspect);
}

/* Where an object is missing, new or of another type, its members say nothing more. Nor does an
 * item's place in its list. */
static bool is_said_by_holder(const Suspect *suspect, const Tallied *field, GHashTable *found)
{
    for (const Tallied *holder = field->parent; holder; holder = holder->parent) {
        if (says_as_much(g_hash_table_lookup(found, holder), suspect))
            return true;
    }
    return field->plural && says_as_much(g_hash_table_lookup(found, field->plural), suspect);
}

static void add_fields(const Ranking *ranking, Rows *suspects)
{
    g_autoptr(GHashTable) found =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GList) fields = g_hash_table_get_values(ranking->lineup->fields);
    for (const GList *field = fields; field; field = field->next)
        g_hash_table_insert(found, field->data, suspects_of_field(ranking, field->data));
    for (const GList *field = fields; field; field = field->next) {
        const Rows *own = g_hash_table_lookup(found, field->data);
        for (guint i = 0; i < own->len; i++) {
            if (!is_said_by_holder(suspect_at(own, i), field->data, found))
                g_ptr_array_add(suspects, row_copy(rows_at(own, i)));
        }
    }
}

static void add_facet(const Ranking *ranking, const Facet *facet, const char *name,
                      SuspectKind kind, Rows *suspects)
{
    const Inquiry inquiry = {ranking, name, &facet->known, rows_new()};
    GHashTableIter values;
    g_hash_table_iter_init(&values, facet->values);
    for (gpointer text, hits; g_hash_table_iter_next(&values, &text, &hits);) {
        if (is_telling(&inquiry, hits, g_hash_table_size(facet->values)))
            accuse(&inquiry, kind, hits, text, g_strdup(text))->filter =
                kind == SUSPECT_PARTITION ? filter_term_text(TERM_PARTITION, text) : NULL;
    }
    keep_plainest(inquiry.found);
    g_ptr_array_extend_and_steal(suspects, inquiry.found);
}

Rows *lineup_rank(const Lineup *lineup)
{
    enum { FACETS = 3 };
    g_autofree double *logs = g_new0(double, (gsize)lineup->serial + 1);
    for (int64_t i = 1; i <= lineup->serial; i++)
        logs[i] = logs[i - 1] + log((double)i);
    const guint tests = KINDS_OF_TEST * g_hash_table_size(lineup->fields) + FACETS;
    const Ranking ranking = {lineup, logs, FALSE_ALARMS / tests};
    Rows *suspects = rows_new();
    add_fields(&ranking, suspects);
    add_facet(&ranking, &lineup->partitions, "partition", SUSPECT_PARTITION, suspects);
    add_facet(&ranking, &lineup->schemas, "schema", SUSPECT_SCHEMA, suspects);
    add_facet(&ranking, &lineup->formats, "payload", SUSPECT_FORMAT, suspects);
    g_ptr_array_sort(suspects, most_telling_first);
    g_ptr_array_set_size(suspects, (gint)MIN(suspects->len, MOST_SUSPECTS));
    return suspects;
}
