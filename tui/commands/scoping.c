#include "scoping.h"

#include "ward/store/scope/scope.h"

static bool require_term(const Call *call, const FilterTerm *term, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
    for (guint i = 0; i < term->values->len; i++)
        g_array_append_vals(ids, &filter_value(term, i)->id, 1);
    return scope_require(call->hospital, term->kind == TERM_ID ? SCOPED_ENTRIES : SCOPED_CAUSES,
                         ids, error);
}

static bool require_id(const Call *call, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
    g_array_append_vals(ids, &call->id, 1);
    const bool is_batch = g_str_has_prefix(call->command->name, "batch ");
    return scope_require(call->hospital, is_batch ? SCOPED_BATCHES : SCOPED_ENTRIES, ids, error);
}

bool scoping_apply(Call *call, GError **error)
{
    const Command *command = call->command;
    const Filter *scope = scope_of(call->hospital)->filter;
    /* Keys are listed after the first narrowing. */
    if (!scope || call->listed || command->unscoped)
        return true;
    if (command->operand == OPERAND_ID)
        return command->safe || require_id(call, error);
    if (command->operand != OPERAND_FILTER)
        return true;
    if (call->marks)
        return command->safe ||
               scope_require(call->hospital, SCOPED_ENTRIES, call->marks->ids, error);
    const FilterTerm *named = filter_find(call->filter, TERM_ID);
    named = named ? named : filter_find(call->filter, TERM_CAUSE);
    if (named)
        return command->safe || require_term(call, named, error);
    g_autoptr(Filter) typed = call->filter;
    call->filter = filter_join(scope, typed);
    return true;
}
