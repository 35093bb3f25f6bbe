#include "ward/store/entries/filter_sql.h"

#include "ward/core/filter/patterns.h"
#include "ward/store/entries/masking.h"

#define OF_CAUSE(test) "e.cause_id IN (SELECT id FROM ward.causes WHERE " test ")"
#define OF_ROUTE(test) OF_CAUSE("route_id IN (SELECT id FROM ward.routes WHERE " test ")")
#define OF_FAILURE(test) "e.id IN (SELECT entry_id FROM ward.failures WHERE " test ")"
#define IN_CLUSTER                                                    \
    "cluster <> '' AND (cluster ILIKE ? OR (transport, cluster) IN (" \
    "SELECT transport, name FROM ward.clusters, unnest(labels) label WHERE label ILIKE ?))"

static const char *const by_id[TERM_COUNT] = {
    [TERM_ID] = "e.id = ?::bigint",
    [TERM_CAUSE] = "e.cause_id = coalesce("
                   "(SELECT coalesce(joined_to, id) FROM ward.causes WHERE id = ?::bigint), 0)",
    [TERM_INCIDENT] = "e.cause_id = ANY (ARRAY(SELECT ward.incident_members(?::bigint)))",
    [TERM_BATCH] = "e.id IN (SELECT entry_id FROM ward.batch_entries WHERE batch_id = ?::bigint)",
    [TERM_AUDIT] =
        "e.id IN (SELECT unnest(ids) FROM ward.audit_entries WHERE audit_id = ?::bigint)",
};

static const char *const by_glob[TERM_COUNT] = {
    [TERM_SOURCE] = "e.source_id IN (SELECT id FROM ward.sources WHERE name LIKE ?)",
    [TERM_ROUTE] = OF_ROUTE("name LIKE ?"),
    [TERM_TOPIC] = OF_ROUTE("topic LIKE ?"),
    [TERM_GROUP] = OF_ROUTE("consumer_group LIKE ?"),
    [TERM_CLUSTER] = OF_ROUTE(IN_CLUSTER),
};

static const char *const by_trait[] = {
    [TRAIT_OVERDUE] =
        "e.state < 'resolved'"
        " AND e.failed_at < (SELECT max(overdue_before) FROM ward.deadlines)"
        " AND EXISTS (SELECT FROM ward.causes c JOIN ward.deadlines d USING (route_id)"
        " WHERE c.id = e.cause_id AND e.failed_at < d.overdue_before)",
    [TRAIT_HISTORIC] = "e.historic",
    [TRAIT_EDITED] = "e.edits > 0",
    [TRAIT_EFFECT_UNKNOWN] = "e.effect_unknown",
    [TRAIT_WITHHELD] = "e.withheld",
    [TRAIT_MUTED] = OF_CAUSE("muted_until > (SELECT ward.clock())"),
    [TRAIT_REGRESSED] = OF_CAUSE("regressed_at IS NOT NULL"),
};

/* A term that chooses whole causes counts as cause:, so that the kept counts can answer it. */
static TermKind counted_as(const FilterTerm *term)
{
    static const unsigned of_causes = SET_OF(TRAIT_MUTED) | SET_OF(TRAIT_REGRESSED);
    bool whole = term->kind == TERM_IS || term->kind == TERM_INCIDENT;
    for (guint i = 0; term->kind == TERM_IS && i < term->values->len; i++)
        whole = whole && SET_HAS(of_causes, filter_value(term, i)->trait);
    return whole ? TERM_CAUSE : term->kind;
}

TermSet filter_sql_kinds(const Filter *filter)
{
    TermSet kinds = 0;
    for (guint i = 0; filter && i < filter->terms->len; i++)
        kinds |= SET_OF(counted_as(filter_term(filter, i)));
    return kinds;
}

StateSet filter_sql_states(const Filter *filter, StateSet usual)
{
    usual = usual ? usual : STATES_BACKLOG;
    return filter ? filter_states(filter, usual) : usual;
}

/* Spelled out, so that the planner can use the partial indexes.
 */
static void add_states(Statement *statement, StateSet states)
{
    if (states == STATES_ANY || states == 0) {
        statement_add(statement, states ? "true" : "false");
        return;
    }
    if (states == STATES_BACKLOG) {
        statement_add(statement, "e.state < 'resolved'");
        return;
    }
    const char *before = "e.state IN (";
    for (State state = 0; state < STATE_COUNT; state++) {
        if (SET_HAS(states, state)) {
            g_string_append_printf(statement->sql, "%s'%s'", before, state_names[state]);
            before = ", ";
        }
    }
    statement_add(statement, ")");
}

void filter_sql_time(Statement *statement, const char *column, TermKind kind,
                     const FilterValue *value)
{
    if (kind != TERM_AGE) {
        statement_add(statement, column);
        statement_bind(statement, kind == TERM_SINCE ? " >= ?" : " < ?",
                       pg_instant(value->instant));
        return;
    }
    statement_add(statement, "true");
    if (value->range.low > 0) {
        g_string_append_printf(statement->sql, " AND %s", column);
        statement_bind(statement, " <= ward.clock() - ?", pg_duration(value->range.low));
    }
    if (value->range.high != NONE) {
        g_string_append_printf(statement->sql, " AND %s", column);
        statement_bind(statement, " >= ward.clock() - ?", pg_duration(value->range.high));
    }
}

static void add_owner(Statement *statement, const FilterValue *value)
{
    if (value->person == PERSON_NONE)
        statement_add(statement, "e.owner IS NULL");
    else if (value->person == PERSON_ME)
        statement_bind(statement, "e.owner = ?",
                       pg_text(hospital_info(statement->hospital)->login));
    else
        statement_bind(statement, "e.owner = ?", pg_text(value->text));
}

static void add_team(Statement *statement, const FilterValue *value)
{
    if (value->person == PERSON_NONE)
        statement_add(statement, OF_ROUTE("team IS NULL"));
    else if (value->person == PERSON_ME)
        statement_add(statement, OF_ROUTE("team = ANY ((SELECT ward.my_teams())::text[])"));
    else
        statement_bind(statement, OF_ROUTE("lower(team) = lower(?)"), pg_text(value->text));
}

/* What a mask would hide matches nothing, or a guess could be confirmed by trying it. */
static void add_unless_masked(Statement *statement, const char *sql, const char *text)
{
    g_autofree char *shown = masking_key(hospital_rules(statement->hospital)->mask, text);
    if (g_str_equal(shown, text))
        statement_bind(statement, sql, pg_text(text));
    else
        statement_add(statement, "false");
}

static void add_glob(Statement *statement, const char *sql, const char *glob)
{
    g_autofree char *like = pattern_of_glob(glob);
    statement_bind_text(statement, sql, like);
}

void filter_sql_cluster(Statement *statement, const Filter *filter G_GNUC_UNUSED,
                        TermKind kind G_GNUC_UNUSED, const FilterValue *value)
{
    add_glob(statement, IN_CLUSTER, value->text);
}

#define TRACE "lower(trace_id COLLATE \"C\")"
#define TRACE_END "right(" TRACE ", 16)" /* what the index has */

static bool mask_shows(const Mask *mask, const char *id)
{
    g_autofree char *shown = mask_text(mask, id);
    return !masking_hides_ids(mask) && g_str_equal(shown, id);
}

static void add_trace(Statement *statement, const char *typed)
{
    const Mask *mask = hospital_rules(statement->hospital)->mask;
    g_auto(TraceSpellings) spellings = pattern_of_trace(typed);
    if (!mask_shows(mask, typed)) {
        statement_add(statement, "false");
        return;
    }
    statement_add(statement, "e.id IN (SELECT entry_id FROM ");
    if (hospital_rules(statement->hospital)->has_teams) {
        statement_bind_text(statement, "ward.traced_failures(ARRAY[?",
                            spellings.low_half ? spellings.low_half : "");
        for (GStrv whole = spellings.wholes; *whole; whole++)
            statement_bind_text(statement, ", right(?, 16)", *whole);
        statement_add(statement, "])");
    } else {
        statement_add(statement, "ward.failures");
    }
    statement_add(statement, " WHERE trace_id IS NOT NULL AND (false");
    for (GStrv whole = spellings.wholes; *whole; whole++) {
        if (mask_shows(mask, *whole))
            statement_bind_text(statement, " OR " TRACE_END " = right(?, 16) AND " TRACE " = ?",
                                *whole);
    }
    g_autofree char *longer =
        g_strconcat(spellings.low_half ? spellings.low_half : "", spellings.low_half, NULL);
    if (spellings.low_half && mask_shows(mask, longer))
        statement_bind_text(statement, " OR " TRACE_END " = ?", spellings.low_half);
    statement_add(statement, "))");
}

static void add_check(Statement *statement, const Filter *filter, const char *check)
{
    const FilterTerm *batches = filter_find(filter, TERM_BATCH);
    statement_bind(statement, "e.id IN (SELECT entry_id FROM ward.batch_flags WHERE check_name = ?",
                   pg_text(check));
    for (guint i = 0; i < batches->values->len; i++) {
        statement_bind(statement, i ? ", ?::bigint" : " AND batch_id IN (?::bigint",
                       pg_int(filter_value(batches, i)->id));
    }
    statement_add(statement, "))");
}

static void add_entry_value(Statement *statement, const Filter *filter, TermKind kind,
                            const FilterValue *value)
{
    /* With teams the view of failures has no index on its texts. */
    const bool has_teams = hospital_rules(statement->hospital)->has_teams;
    switch (kind) {
    case TERM_TEAM:
        add_team(statement, value);
        break;
    case TERM_REASON:
        statement_bind(statement, OF_CAUSE("reason = ?"), pg_text(reason_names[value->reason]));
        break;
    case TERM_OWNER:
        add_owner(statement, value);
        break;
    case TERM_KEY:
        if (value->listed) {
            statement_bind(statement, "e.id IN (SELECT unnest(?::bigint[]))",
                           pg_ints(value->listed));
            break;
        }
        add_unless_masked(statement,
                          has_teams ? "e.id IN (SELECT entry_id FROM ward.keyed_entries(ARRAY[?]))"
                                    : OF_FAILURE("coalesce(key, '') = ?"),
                          value->text);
        break;
    case TERM_CORRELATION:
        if (masking_hides_ids(hospital_rules(statement->hospital)->mask))
            statement_add(statement, "false");
        else
            add_unless_masked(statement,
                              has_teams ? "e.id IN (SELECT * FROM ward.correlated_entries(?))"
                                        : OF_FAILURE("correlation_id = ?"),
                              value->text);
        break;
    case TERM_TRACE:
        add_trace(statement, value->text);
        break;
    case TERM_AGE:
    case TERM_SINCE:
    case TERM_UNTIL:
        filter_sql_time(statement, "e.failed_at", kind, value);
        break;
    case TERM_CHANGED:
        filter_sql_time(statement, "e.changed_at", TERM_SINCE, value);
        break;
    case TERM_FAILURES:
    case TERM_PARTITION:
        statement_add(statement, kind == TERM_FAILURES ? "e.failures" : "e.origin_lane");
        statement_bind(statement, " BETWEEN ?::bigint", pg_int(MAX(value->range.low, 0)));
        statement_bind(statement, " AND ?::bigint",
                       pg_int(value->range.high == NONE ? INT32_MAX : value->range.high));
        break;
    case TERM_EVIDENCE:
        statement_bind(statement, "e.evidence = ?",
                       pg_text(filter_evidence_names[value->evidence]));
        break;
    case TERM_CHECK:
        add_check(statement, filter, value->text);
        break;
    case TERM_BATCH:
        /* check: names the batch itself, and also finds the entries that were left out. */
        if (filter_find(filter, TERM_CHECK))
            statement_add(statement, "true");
        else
            statement_bind(statement, by_id[kind], pg_int(value->id));
        break;
    case TERM_IS:
        statement_add(statement, by_trait[value->trait]);
        break;
    default:
        if (by_id[kind])
            statement_bind(statement, by_id[kind], pg_int(value->id));
        else
            add_glob(statement, by_glob[kind], value->text);
    }
}

/* Lookups joined by OR would scan the entries; joined by UNION, each uses its index. */
static bool is_lookup_list(const FilterTerm *term)
{
    static const TermSet lookups = SET_OF(TERM_KEY) | SET_OF(TERM_CORRELATION) |
                                   SET_OF(TERM_TRACE) | SET_OF(TERM_BATCH) | SET_OF(TERM_AUDIT);
    return !term->negated && term->values->len > 1 && SET_HAS(lookups, term->kind);
}

void filter_sql_terms(Statement *statement, const Filter *filter, TermSet kinds,
                      FilterValueSql add_value)
{
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (!SET_HAS(kinds, counted_as(term)))
            continue;
        bool unite = add_value == add_entry_value && is_lookup_list(term);
        statement_add(statement, unite ? " AND e.id IN (" : " AND (");
        for (guint j = 0; j < term->values->len; j++) {
            if (j > 0)
                statement_add(statement, unite ? " UNION ALL " : " OR ");
            if (unite)
                statement_add(statement, "SELECT e.id FROM ward.entries e WHERE ");
            add_value(statement, filter, term->kind, filter_value(term, j));
        }
        statement_add(statement, term->negated ? ") IS NOT TRUE" : ")");
    }
}

void filter_sql_where(Statement *statement, const Filter *filter, StateSet states, TermSet kinds)
{
    static const TermSet elsewhere =
        TERMS_OF_CONTENT | SET_OF(TERM_STATE) | SET_OF(TERM_ACTOR) | SET_OF(TERM_ACTION);
    add_states(statement, states);
    filter_sql_terms(statement, filter, kinds & ~elsewhere, add_entry_value);
}

void filter_sql_groups(Statement *statement, const Filter *filter, StateSet states,
                       const GArray *among)
{
    if (!among && !(filter_sql_kinds(filter) & TERMS_IN_SQL & ~TERMS_KEPT)) {
        statement_add(statement, "SELECT * FROM ward.entry_groups e WHERE ");
        filter_sql_where(statement, filter, states, TERMS_KEPT);
        return;
    }
    statement_add(statement,
                  "SELECT cause_id, state, owner, count(*) AS entries FROM ward.entries e WHERE ");
    filter_sql_where(statement, filter, states, TERMS_IN_SQL);
    if (among)
        statement_bind(statement, " AND e.id = ANY (?)", pg_ints(among));
    statement_add(statement, " GROUP BY 1, 2, 3");
}
