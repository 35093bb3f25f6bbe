#include "ward/store/hospital/hospital.h"

#include "ward/store/hospital/migrate.h"
#include "ward/store/hospital/surroundings.h"
#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

SHAPE_DEFINE(hospital_info_shape, HospitalInfo, FIELD(HospitalInfo, id, TEXT),
             FIELD(HospitalInfo, login, TEXT), FIELD(HospitalInfo, roles, TEXTS),
             FIELD(HospitalInfo, is_private, BOOL), FIELD(HospitalInfo, automatic, BOOL),
             FIELD(HospitalInfo, schema_version, INT), FIELD(HospitalInfo, rules_version, INT),
             FIELD(HospitalInfo, now, INSTANT), FIELD(HospitalInfo, code_hash, TEXT));

/* Compiling a plan takes longer than running any of ours. Rows that are listed by id lie close
 * together, so they cost little more than a scan. A frozen process must not keep a transaction.
 * An intent that a crash could take back would let its records be sent twice. */
static const char *const OPENING[] = {
    "BEGIN ISOLATION LEVEL READ COMMITTED",
    ("SELECT set_config('jit', 'off', true), set_config('random_page_cost', '1.1', true),"
     " set_config('standard_conforming_strings', 'on', true),"
     " set_config('idle_in_transaction_session_timeout', '10s', true),"
     " CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"),
    NULL,
};

struct Hospital {
    char *conninfo;
    Pg *pg;
    Id worker;
    HospitalInfo *info;
    int64_t refreshed; /* on the monotonic clock */
    const char *group; /* interned, so that it outlives a refresh */
    Rules *rules;
    int64_t rules_version;
    Surroundings surroundings;
    Scope scope;
};

Hospital *hospital_new(const char *conninfo)
{
    Hospital *hospital = g_new0(Hospital, 1);
    hospital->conninfo = g_strdup(conninfo);
    hospital->worker = NONE;
    hospital->pg = pg_new(conninfo);
    pg_set_opening(hospital->pg, OPENING);
    pg_prefer_writable(hospital->pg);
    return hospital;
}

void hospital_free(Hospital *hospital)
{
    if (!hospital)
        return;
    pg_free(hospital->pg);
    hospital_info_free(hospital->info);
    g_clear_pointer(&hospital->rules, rules_unref);
    scope_clear(&hospital->scope);
    g_free(hospital->conninfo);
    g_free(hospital);
}

Scope *scope_of(Hospital *hospital)
{
    return &hospital->scope;
}

static bool fail_stranger(const char *login, GError **error)
{
    return error_set(error, ERROR_REFUSED,
                     "%s has no role in this hospital\n"
                     "hint: ask an admin to run `ward user add %s ROLE`",
                     login ? login : "this login", login ? login : "LOGIN");
}

static bool explain_failure(const Hospital *hospital, GError *failure, GError **error)
{
    static const char *const missing[] = {"3F000", "42883", NULL}; /* schema, function */
    if (g_strv_contains(missing, pg_sqlstate(hospital->pg)))
        return error_set(error, ERROR_NOT_FOUND,
                         "this database holds no hospital\nhint: run `ward init` to create one");
    if (g_str_equal(pg_sqlstate(hospital->pg), "42501"))
        return fail_stranger(NULL, error);
    g_propagate_error(error, g_error_copy(failure));
    return false;
}

bool hospital_refresh_info(Hospital *hospital, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(HospitalInfo) info =
        hospital_info_of(query_row(hospital, "whoami", NULL, &hospital_info_shape, &failure));
    if (!info)
        return explain_failure(hospital, failure, error);
    if (!migrate_check(info->schema_version, error) || !migrate_check_code(info->code_hash, error))
        return false;
    if (!info->roles || !info->roles[0])
        return fail_stranger(info->login, error);
    g_autofree char *group = g_strconcat("ward-", info->id, NULL);
    hospital->group = g_intern_string(group);
    hospital->refreshed = g_get_monotonic_time();
    hospital_info_free(hospital->info);
    hospital->info = g_steal_pointer(&info);
    return true;
}

bool hospital_check_transactions(Hospital *hospital, GError **error)
{
    g_autoptr(GError) failure = NULL;
    const bool held = pg_begin(hospital->pg, &failure) && pg_commit(hospital->pg, &failure);
    pg_rollback(hospital->pg);
    return held || error_set(error, (ErrorCode)failure->code,
                             "cannot keep a transaction open, which admitting needs: %s\n"
                             "hint: a pool must be in transaction or session mode",
                             failure->message);
}

bool hospital_lacks_room(const Hospital *hospital)
{
    return g_str_equal(pg_sqlstate(hospital->pg), "53100");
}

char *hospital_rules_text(Hospital *hospital, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, "current_rules_text", NULL, error);
    if (!result)
        return NULL;
    const char *text = pg_row_count(result) > 0 ? pg_get_text(result, 0, 0) : NULL;
    return g_strdup(text ? text : "");
}

bool hospital_refresh(Hospital *hospital, GError **error)
{
    if (!hospital_refresh_info(hospital, error))
        return false;
    if (hospital->rules && hospital->rules_version == hospital->info->rules_version)
        return true;
    g_autofree char *text = hospital_rules_text(hospital, error);
    Rules *rules = text ? rules_parse("the hospital's rules", text, -1, error) : NULL;
    if (!rules)
        return false;
    g_clear_pointer(&hospital->rules, rules_unref);
    hospital->rules = rules;
    hospital->rules_version = hospital->info->rules_version;
    return true;
}

bool hospital_apply_rules(Hospital *hospital, const char *text, const Rules *rules,
                          const char *diff, int64_t replaces, GError **error)
{
    g_autofree char *settings = rules_to_json(rules);
    return query_run(hospital, "apply_rules",
                     PG_ARGS(pg_text(text), pg_text(settings), pg_text(diff), pg_int(replaces)),
                     error);
}

const HospitalInfo *hospital_info(const Hospital *hospital)
{
    return hospital->info;
}

Rules *hospital_rules(const Hospital *hospital)
{
    return hospital->rules;
}

RoleSet hospital_roles(const Hospital *hospital)
{
    RoleSet roles = 0;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (g_strv_contains((const char *const *)hospital->info->roles, role_names[role]))
            roles |= SET_OF(role);
    }
    return roles;
}

Instant hospital_now(const Hospital *hospital)
{
    return hospital->info->now + g_get_monotonic_time() - hospital->refreshed;
}

const char *hospital_group(const Hospital *hospital)
{
    return hospital->group;
}

const char *hospital_conninfo(const Hospital *hospital)
{
    return hospital->conninfo;
}

Id hospital_worker(const Hospital *hospital)
{
    return hospital->worker;
}

void hospital_set_worker(Hospital *hospital, Id worker)
{
    hospital->worker = worker;
}

void hospital_set_timeout(Hospital *hospital, Duration timeout)
{
    pg_set_timeout(hospital->pg, timeout);
}

void hospital_set_cancellable(Hospital *hospital, GCancellable *cancellable)
{
    hospital->surroundings.cancellable = cancellable;
    pg_set_cancellable(hospital->pg, cancellable);
}

Surroundings *hospital_surroundings(Hospital *hospital)
{
    return &hospital->surroundings;
}

Pg *hospital_pg(Hospital *hospital)
{
    return hospital->pg;
}
