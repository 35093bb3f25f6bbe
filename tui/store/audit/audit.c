#include "ward/store/audit/audit.h"

#include "ward/store/entries/content_match.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/masking.h"
#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

enum { SCAN_STEP_ROWS = 1000 };

/* These are about the record itself; the other SQL terms are about its entries. */
#define TERMS_OF_RECORDS                                                                  \
    (SET_OF(TERM_ACTOR) | SET_OF(TERM_ACTION) | SET_OF(TERM_AUDIT) | SET_OF(TERM_BATCH) | \
     SET_OF(TERM_SINCE) | SET_OF(TERM_UNTIL) | SET_OF(TERM_AGE))

SHAPE_DEFINE(audit_row_shape, AuditRow, FIELD(AuditRow, id, INT), FIELD(AuditRow, at, INSTANT),
             FIELD(AuditRow, actor, TEXT), FIELD(AuditRow, action, TEXT),
             FIELD(AuditRow, entries, INT), FIELD(AuditRow, why, MASKED),
             FIELD(AuditRow, batch, INT), FIELD(AuditRow, automatic, BOOL),
             FIELD(AuditRow, detail, JSON), FIELD(AuditRow, summary, TEXT));

static void append_item(GString *out, const json_t *item)
{
    g_autofree char *dumped = json_dumps(item, JSON_ENCODE_ANY | JSON_COMPACT);
    g_string_append_printf(out, " %s", json_is_string(item) ? json_string_value(item) : dumped);
}

/* A list of objects, such as the checks that an approver saw, is only counted. */
static void append_value(GString *out, const json_t *value)
{
    if (!json_is_array(value)) {
        append_item(out, value);
    } else if (json_array_size(value) == 0 || json_is_object(json_array_get(value, 0))) {
        g_string_append_printf(out, " %zu", json_array_size(value));
    } else {
        for (size_t i = 0; i < json_array_size(value); i++)
            append_item(out, json_array_get(value, i));
    }
}

char *audit_summarise(const json_t *detail)
{
    GString *out = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)detail, name, value)
    {
        if (json_is_false(value) || json_is_null(value) || g_str_equal(name, "diff"))
            continue;
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", name);
        if (!json_is_true(value))
            append_value(out, value);
    }
    return g_string_free(out, out->len == 0);
}

const char *audit_diff(const json_t *detail)
{
    return json_string_value(json_object_get(detail, "diff"));
}

static void add_record_value(Statement *statement, const Filter *filter G_GNUC_UNUSED,
                             TermKind kind, const FilterValue *value)
{
    const char *me = hospital_info(statement->hospital)->login;
    switch (kind) {
    case TERM_ACTOR:
        statement_bind(statement, "a.actor = ?",
                       pg_text(value->person == PERSON_ME ? me : value->text));
        break;
    case TERM_ACTION:
        statement_bind(statement, "a.action = ?", pg_text(value->text));
        break;
    case TERM_AUDIT:
        statement_bind(statement, "a.id = ?", pg_int(value->id));
        break;
    case TERM_BATCH:
        statement_bind(statement, "a.batch_id = ?", pg_int(value->id));
        break;
    default:
        filter_sql_time(statement, "a.at", kind, value);
    }
}

static void add_entry_terms(Statement *statement, const Filter *filter)
{
    if (!(filter_sql_kinds(filter) & TERMS_IN_SQL & ~TERMS_OF_RECORDS))
        return;
    statement_add(statement, " AND a.id IN (WITH matched AS (SELECT e.story, e.cause_id"
                             " FROM ward.entries e WHERE ");
    filter_sql_where(statement, filter, filter_sql_states(filter, STATES_ANY), ~TERMS_OF_RECORDS);
    g_string_append_printf(statement->sql, ") %s)", query_text("audit_ids_of_matched"));
}

static Rows *select_records(Hospital *hospital, const AuditQuery *query, int limit, GError **error)
{
    g_autoptr(Statement) statement = statement_new(hospital);
    statement_add(statement, "SELECT a.*, a.batch_id AS batch FROM ward.audits a WHERE ");
    statement_add(statement, query->people_only ? "NOT a.automatic" : "true");
    filter_sql_terms(statement, query->filter, TERMS_OF_RECORDS, add_record_value);
    add_entry_terms(statement, query->filter);
    if (scope_of(hospital)->routes) {
        statement_add(statement, " AND\n");
        statement_bind(statement, query_text("scope_of_audit"),
                       pg_ints(scope_of(hospital)->routes));
    }
    if (query->from > 0) {
        statement_add(statement, query->backward ? " AND a.id >" : " AND a.id <");
        statement_bind(statement, query->inclusive ? "= ?" : " ?", pg_int(query->from));
    }
    statement_add(statement, query->backward ? " ORDER BY a.id" : " ORDER BY a.id DESC");
    statement_bind(statement, " LIMIT ?", pg_int(limit));
    return statement_rows(statement, &audit_row_shape, error);
}

static bool completes_and_matches(AuditRow *record, const Mask *mask, const Filter *filter)
{
    masking_json(mask, record->detail);
    record->summary = audit_summarise(record->detail);
    const char *texts[] = {record->why, record->summary, record->action, record->actor,
                           audit_diff(record->detail)};
    return content_match_texts(filter, texts, G_N_ELEMENTS(texts));
}

Rows *audit_page(Hospital *hospital, const AuditQuery *query, int limit, GError **error)
{
    const TermSet kinds = filter_sql_kinds(query->filter);
    if (kinds & (SET_OF(TERM_HEADER) | SET_OF(TERM_PAYLOAD) | SET_OF(TERM_CHECK))) {
        error_set(error, ERROR_USAGE,
                  "header:, payload: and check: do not apply to the audit\n"
                  "hint: find the entries with ward list, then give their ids");
        return NULL;
    }
    const int step = SET_HAS(kinds, TERM_TEXT) ? SCAN_STEP_ROWS : limit;
    AuditQuery rest = *query;
    g_autoptr(Rows) page = rows_new();
    for (bool more = true; more && page->len < (guint)limit; rest.inclusive = false) {
        g_autoptr(Rows) rows = select_records(hospital, &rest, step, error);
        if (!rows)
            return NULL;
        more = rows->len == (guint)step;
        for (guint i = 0; i < rows->len && page->len < (guint)limit; i++) {
            AuditRow *record = audit_row_at(rows, i);
            rest.from = record->id;
            if (completes_and_matches(record, hospital_rules(hospital)->mask, query->filter))
                g_ptr_array_add(page, g_steal_pointer(&rows->pdata[i]));
        }
    }
    if (query->backward)
        statement_reverse(page);
    return g_steal_pointer(&page);
}

bool audit_export(Hospital *hospital, const Export *export, GError **error)
{
    return query_run(hospital, "audit_export",
                     PG_ARGS(pg_text(export->list), pg_text(export->scope), pg_text(export->format),
                             pg_bool(export->payloads), pg_int(export->entries)),
                     error);
}

SHAPE_DEFINE(chain_verdict_shape, ChainVerdict, FIELD(ChainVerdict, intact, BOOL),
             FIELD(ChainVerdict, chained, INT), FIELD(ChainVerdict, unchained, INT),
             FIELD(ChainVerdict, head, TEXT), FIELD(ChainVerdict, record, INT),
             FIELD(ChainVerdict, problem, TEXT));

bool chain_extend(Hospital *hospital, int64_t *chained, GError **error)
{
    return query_int(hospital, "chain_audit", NULL, chained, error);
}

ChainVerdict *chain_verify(Hospital *hospital, const char *known_head, GError **error)
{
    return chain_verdict_of(query_row(hospital, "verify_audit", PG_ARGS(pg_text(known_head)),
                                      &chain_verdict_shape, error));
}
