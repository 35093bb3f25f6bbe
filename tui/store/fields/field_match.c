#include "ward/store/fields/field_match.h"

#include "ward/core/text.h"
#include "ward/store/fields/values.h"
#include "ward/store/hospital/surroundings.h"

/* The tests of a filter, which may be NULL. Borrowed. */
static GPtrArray *tests_of(const Filter *filter)
{
    GPtrArray *tests = g_ptr_array_new();
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        for (guint j = 0; term->kind == TERM_FIELD && j < term->values->len; j++)
            g_ptr_array_add(tests, filter_value(term, j)->field);
    }
    return tests;
}

/* That a masked field is there shows on any screen; what is inside it does not. */
static bool may_test(const Mask *mask, const FieldTest *test, GError **error)
{
    const FieldPath *path = test->path;
    if (test->kind != TEST_PRESENT)
        return document_may_show(mask, path, error);
    if (!path->json)
        return true;
    const char *dot = strrchr(path->json, '.');
    g_autofree char *json = dot ? g_strndup(path->json, (gsize)(dot - path->json)) : g_strdup("");
    g_autoptr(FieldPath) outer = field_path_new(path->root, path->header, json);
    return document_may_show(mask, outer, error);
}

bool field_match_allowed(const Hospital *hospital, const Filter *filter, GError **error)
{
    g_autoptr(GPtrArray) tests = tests_of(filter);
    for (guint i = 0; i < tests->len; i++) {
        const FieldTest *test = tests->pdata[i];
        if (!may_test(hospital_rules(hospital)->mask, test, error) ||
            !fields_allowed(hospital, test->path, error))
            return false;
    }
    return true;
}

static bool is_kept_text(const Rules *rules, const FilterTerm *term)
{
    bool all = term->kind == TERM_FIELD && !term->negated;
    for (guint i = 0; all && i < term->values->len; i++) {
        const FieldTest *test = filter_value(term, i)->field;
        all = test->kind == TEST_EQUAL && !test->numeric && !field_path_is_plural(test->path) &&
              route_fields_declared(rules, test->path);
    }
    return all;
}

void field_match_sql(Statement *statement, const Filter *filter)
{
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (!is_kept_text(hospital_rules(statement->hospital), term))
            continue;
        statement_add(statement, " AND (SELECT false");
        for (guint j = 0; j < term->values->len; j++) {
            const FieldTest *test = filter_value(term, j)->field;
            statement_bind(statement, " OR ascii(f.fields ->> ?::text) IN (42, 63)" /* * and ? */,
                           pg_text(test->path->text));
            statement_bind(statement, " OR substr(f.fields ->> ?::text, 2)",
                           pg_text(test->path->text));
            statement_bind(statement, " = ?", pg_text(test->ends[0]));
        }
        statement_add(statement, " FROM ward.entry_fields f WHERE f.id = e.id) IS NOT FALSE");
    }
}

/* `data` has one Datum for each of the paths. */
static Truth terms_hold(const Filter *filter, const FieldPaths *paths, const Datum *data)
{
    Truth all = TRUTH_YES;
    for (guint i = 0; i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (term->kind != TERM_FIELD)
            continue;
        Truth any = TRUTH_NO;
        for (guint j = 0; j < term->values->len; j++) {
            const FieldTest *test = filter_value(term, j)->field;
            const Truth one = field_test_holds(test, &data[field_paths_find(paths, test->path)]);
            any = MAX(any, one);
        }
        all = MIN(all, term->negated ? TRUTH_YES - any : any);
    }
    return all;
}

bool field_match_rows(Hospital *hospital, const Filter *filter, GPtrArray *rows, GError **error)
{
    g_autoptr(GPtrArray) tests = tests_of(filter);
    if (tests->len == 0)
        return true;
    g_autoptr(FieldPaths) paths = field_paths_new();
    for (guint i = 0; i < tests->len; i++)
        field_paths_add(paths, ((const FieldTest *)tests->pdata[i])->path);
    g_autoptr(GArray) data = fields_read(hospital, rows, paths, error);
    if (!data)
        return false;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Truth truth =
            terms_hold(filter, paths, &g_array_index(data, Datum, (gsize)i * paths->len));
        hospital_surroundings(hospital)->undecided += truth == TRUTH_UNKNOWN;
        if (truth == TRUTH_YES)
            rows->pdata[kept++] = rows->pdata[i];
    }
    g_ptr_array_set_size(rows, (gint)kept);
    return true;
}

char *field_match_take_warning(Hospital *hospital)
{
    Surroundings *surroundings = hospital_surroundings(hospital);
    const int64_t count = surroundings->undecided;
    surroundings->undecided = 0;
    if (count == 0)
        return NULL;
    g_autofree char *entries = text_plural(count, "entry was", "entries were");
    return g_strdup_printf("%s passed over: the filter's field is masked there, or %s", entries,
                           SET_HAS(hospital_roles(hospital), ROLE_OPERATOR)
                               ? "the payload cannot be read"
                               : "not declared, or not read by a worker");
}
