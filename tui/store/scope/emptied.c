#include "ward/store/scope/emptied.h"

#include "ward/core/names.h"
#include "ward/store/audit/audit.h"
#include "ward/store/entries/entries.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/scope/term_values.h"

typedef struct {
    Hospital *hospital;
    const Filter *filter;
    bool in_audit;
    bool people_only;
    StateSet usual;
    GArray *taken; /* of guint: the terms tried so far, by their index */
} Inquiry;

static bool has_match(const Inquiry *inquiry, const Filter *part, StateSet usual, bool *found,
                      GError **error)
{
    /* Finding none among the entries would take reading them all. */
    if (!inquiry->in_audit && entries_count_is_kept(part)) {
        int64_t count = 0;
        const bool counted = entries_count(inquiry->hospital, part, usual, &count, error);
        *found = count > 0;
        return counted;
    }
    g_autoptr(EntryWalk) walk = entries_walk_new(
        &(EntryQuery){.filter = part, .usual = usual, .sort = entries_cheapest_sort(part, usual)});
    const AuditQuery records = {.filter = part, .people_only = inquiry->people_only};
    do {
        g_autoptr(Rows) rows = inquiry->in_audit
                                   ? audit_page(inquiry->hospital, &records, 1, error)
                                   : entries_walk_step(walk, inquiry->hospital, 1, error);
        if (!rows)
            return false;
        *found = rows->len > 0;
    } while (!*found && !inquiry->in_audit && !entries_walk_done(walk));
    return true;
}

/* Of the terms taken, `count` from `first` on. */
static Filter *part_of(const Inquiry *inquiry, guint first, guint count)
{
    g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(indexes, &g_array_index(inquiry->taken, guint, first), count);
    return filter_part(inquiry->filter, indexes);
}

/* As typed, but check: follows the batch that it needs, and what scans comes last. */
static GArray *order_terms(const Filter *filter)
{
    GArray *order = g_array_new(FALSE, FALSE, sizeof(guint));
    for (int round = 0; round < 3; round++) {
        for (guint i = 0; i < filter->terms->len; i++) {
            const TermKind kind = filter_term(filter, i)->kind;
            if (round == (SET_HAS(TERMS_IN_SQL, kind) ? kind == TERM_CHECK : 2))
                g_array_append_val(order, i);
        }
    }
    return order;
}

/* For a name that the hospital does not know. Leaves `out` alone otherwise. */
static bool suggest_name(Hospital *hospital, const FilterTerm *term, GString *out, GError **error)
{
    const char *typed = filter_value(term, 0)->text;
    if (term->negated || !typed)
        return true;
    g_autoptr(TermValues) values = term_values_get(hospital, error);
    const char *const *known = term_values_of(values, term->kind);
    const char *nearest = g_strv_contains(known, typed) ? NULL : names_nearest(known, typed);
    for (; !nearest && *known && !g_strv_contains(term_values_of(values, term->kind), typed);
         known++)
        nearest = strstr(*known, typed) ? *known : NULL;
    g_autofree char *meant = nearest ? filter_term_text(term->kind, nearest) : NULL;
    if (meant)
        g_string_append_printf(out, "\nhint: did you mean %s?", meant);
    return values != NULL;
}

/* `count` terms match nothing, and one fewer did. */
static char *blame(const Inquiry *inquiry, guint count, GError **error)
{
    g_autoptr(Filter) before = part_of(inquiry, 0, count - 1);
    g_autoptr(Filter) term = part_of(inquiry, count - 1, 1);
    g_autoptr(Filter) both = part_of(inquiry, 0, count);
    g_autofree char *before_text = filter_to_string(before);
    g_autofree char *term_text = filter_to_string(term);
    g_autoptr(GString) out = g_string_new(NULL);
    if (*before_text)
        g_string_printf(out, "%s leaves nothing of %s", term_text, before_text);
    else
        g_string_printf(out, "%s matches no %s", term_text, inquiry->in_audit ? "record" : "entry");

    bool elsewhere = false;
    if (!inquiry->in_audit && inquiry->usual != STATES_ANY && !entries_scans(both) &&
        !has_match(inquiry, both, STATES_ANY, &elsewhere, error))
        return NULL;
    if (elsewhere)
        g_string_append_printf(out, "\nhint: it does match %s; add state:any",
                               inquiry->usual == STATES_BACKLOG ? "closed entries"
                                                                : "entries in other states");
    else if (!suggest_name(inquiry->hospital, filter_term(term, 0), out, error))
        return NULL;
    return mask_text(hospital_rules(inquiry->hospital)->mask, out->str);
}

static bool inquire(Inquiry inquiry, char **why, GError **error)
{
    *why = NULL;
    if (!inquiry.filter)
        return true;
    g_autoptr(GArray) order = order_terms(inquiry.filter);
    inquiry.taken = order;
    for (guint count = 1; count <= order->len; count++) {
        g_autoptr(Filter) part = part_of(&inquiry, 0, count);
        const bool just_scanned = count == order->len && entries_scans(part);
        bool found = false;
        if (!just_scanned && !has_match(&inquiry, part, inquiry.usual, &found, error))
            return false;
        if (!found)
            return (*why = blame(&inquiry, count, error)) != NULL;
    }
    return true;
}

bool emptied_entries(Hospital *hospital, const Filter *filter, StateSet usual, char **why,
                     GError **error)
{
    /* A term that lifts the usual states does so for the terms before it too. */
    const bool lifted = filter && filter_states(filter, 0) == filter_states(filter, STATES_ANY);
    return inquire((Inquiry){.hospital = hospital,
                             .filter = filter,
                             .usual = lifted  ? STATES_ANY
                                      : usual ? usual
                                              : STATES_BACKLOG},
                   why, error);
}

bool emptied_audit(Hospital *hospital, const Filter *filter, bool people_only, char **why,
                   GError **error)
{
    return inquire(
        (Inquiry){
            .hospital = hospital, .filter = filter, .in_audit = true, .people_only = people_only},
        why, error);
}
