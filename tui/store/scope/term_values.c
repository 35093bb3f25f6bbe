#include "ward/store/scope/term_values.h"

#include "ward/core/names.h"
#include "ward/store/query.h"

struct TermValues {
    GPtrArray *lists[TERM_COUNT]; /* of char *, ended by NULL */
};

TermValues *term_values_get(Hospital *hospital, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, "term_values", NULL, error);
    if (!result)
        return NULL;
    TermValues *values = g_new(TermValues, 1);
    for (TermKind kind = 0; kind < TERM_COUNT; kind++)
        values->lists[kind] = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (int i = 0; i < pg_row_count(result); i++)
        g_ptr_array_add(values->lists[names_find(filter_term_names, pg_get_text(result, i, 0))],
                        g_strdup(pg_get_text(result, i, 1)));
    return values;
}

void term_values_free(TermValues *values)
{
    for (TermKind kind = 0; values && kind < TERM_COUNT; kind++)
        g_ptr_array_unref(values->lists[kind]);
    g_free(values);
}

const char *const *term_values_of(const TermValues *values, TermKind kind)
{
    static const char *const none[] = {NULL};
    return values && values->lists[kind]->len ? (const char *const *)values->lists[kind]->pdata
                                              : none;
}
