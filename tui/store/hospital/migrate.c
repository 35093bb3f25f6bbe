#include "ward/store/hospital/migrate.h"

#include "migrate_effects.h"
#include "ward/core/embedded.h"
#include "ward/store/query.h"

#include <string.h>

#define STORE "tui/store/"
#define MIGRATIONS STORE "migrations/"

SHAPE_DEFINE(migration_shape, Migration, FIELD(Migration, previous_version, INT),
             FIELD(Migration, schema_version, INT), FIELD(Migration, changed, BOOL));

/* 0 for a file that is no migration. */
static int64_t version_of(const EmbeddedFile *file)
{
    if (!g_str_has_prefix(file->path, MIGRATIONS))
        return 0;
    return g_ascii_strtoll(file->path + strlen(MIGRATIONS), NULL, 10);
}

/* The schema version that this binary works with. */
static int64_t migrate_latest(void)
{
    int64_t latest = 0;
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        latest = MAX(latest, version_of(file));
    return latest;
}

bool migrate_check(int64_t version, GError **error)
{
    bool newer = version > migrate_latest();
    return version == migrate_latest() ||
           error_set(error, ERROR_REFUSED,
                     "the hospital's schema is version %" G_GINT64_FORMAT
                     ", %s than this ward's %" G_GINT64_FORMAT "\nhint: %s",
                     version, newer ? "newer" : "older", migrate_latest(),
                     newer ? "upgrade ward" : "have the database's owner run `ward init`");
}

static bool run_file(Hospital *hospital, const EmbeddedFile *file, GError **error)
{
    if (pg_run(hospital_pg(hospital), file->text, error))
        return true;
    if (error && !error_is(*error, ERROR_REFUSED))
        g_prefix_error(error, "%s: ", file->path + strlen(STORE));
    return false;
}

static bool read_version(Hospital *hospital, int64_t *version, GError **error)
{
    g_autoptr(PgResult) found = query_result(hospital, "migrate_survey", NULL, error);
    if (!found)
        return false;
    const char *encoding = pg_get_text(found, 0, pg_column(found, "encoding"));
    if (!g_str_equal(encoding, "UTF8"))
        return error_set(error, ERROR_REFUSED,
                         "the database's encoding is %s, and a hospital needs UTF8\n"
                         "hint: make one with `createdb --encoding UTF8 --template template0 NAME`",
                         encoding);
    *version = 0;
    return !pg_get_bool(found, 0, pg_column(found, "has_hospital")) ||
           query_int(hospital, "migrate_version", NULL, version, error);
}

static bool run_migrations(Hospital *hospital, int64_t after, GError **error)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (version_of(file) <= after)
            continue;
        const char *numbered = file->path + strlen(MIGRATIONS);
        const char *rest = numbered + strspn(numbered, "0123456789_");
        g_autofree char *name = g_strndup(rest, strcspn(rest, "."));
        if (!run_file(hospital, file, error) ||
            !query_run(hospital, "migrate_record", PG_ARGS(pg_int(version_of(file)), pg_text(name)),
                       error))
            return false;
    }
    return true;
}

static bool holds_functions(const EmbeddedFile *file)
{
    return g_str_has_prefix(file->path, STORE) && g_str_has_suffix(file->path, ".sql") &&
           !g_str_has_prefix(file->path, MIGRATIONS) &&
           !g_str_has_suffix(file->path, QUERY_FILE_SUFFIX);
}

static bool run_functions(Hospital *hospital, GError **error)
{
    g_auto(GStrv) order = g_strsplit(embedded_text(STORE "functions.order"), "\n", -1);
    for (GStrv line = order; *line; line++) {
        for (const EmbeddedFile *file = embedded_files; file->path; file++) {
            if (!holds_functions(file))
                continue;
            const char *name = file->path + strlen(STORE);
            const bool named = g_strv_contains((const char *const *)order, name);
            if (g_str_equal(*line, named ? name : "*") && !run_file(hospital, file, error))
                return false;
        }
    }
    return true;
}

static gpointer hash_functions(G_GNUC_UNUSED gpointer data)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (holds_functions(file))
            g_checksum_update(checksum, (const guchar *)file->text, -1);
    }
    return g_strdup(g_checksum_get_string(checksum));
}

static const char *functions_hash(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, hash_functions, NULL);
}

bool migrate_check_code(const char *hash, GError **error)
{
    return g_strcmp0(hash, functions_hash()) == 0 ||
           error_set(
               error, ERROR_REFUSED,
               "the hospital's SQL functions come from another build of ward\n"
               "hint: have the database's owner run `ward init` with the newer of the two, and use that one");
}

static bool replace_functions(Hospital *hospital, Migration *migration, GError **error)
{
    const char *hash = functions_hash();
    int64_t current = 0;
    if (!query_int(hospital, "migrate_has_code", PG_ARGS(pg_text(hash)), &current, error))
        return false;
    migration->changed = !current || migration->previous_version < migration->schema_version;
    if (!migration->changed)
        return true;
    /* So that a function may call one from a later file. */
    if (!pg_run(hospital_pg(hospital), "SET LOCAL check_function_bodies = off", error))
        return false;
    return run_functions(hospital, error) &&
           query_run(hospital, "migrate_record_code", PG_ARGS(pg_text(hash)), error);
}

static bool upgrade(Hospital *hospital, Migration *migration, GError **error)
{
    if (!query_run(hospital, "migrate_lock", NULL, error) ||
        !read_version(hospital, &migration->previous_version, error))
        return false;
    if (migration->previous_version > migration->schema_version)
        return migrate_check(migration->previous_version, error);
    return run_migrations(hospital, migration->previous_version, error) &&
           replace_functions(hospital, migration, error) &&
           (migration->previous_version > SCHEMA_WITHOUT_EFFECTS ||
            migrate_effects(hospital, error));
}

Migration *migrate_run(Hospital *hospital, bool is_private, GError **error)
{
    Pg *pg = hospital_pg(hospital);
    g_autoptr(Migration) migration = migration_new();
    migration->schema_version = migrate_latest();
    g_autoptr(GError) failure = NULL;
    if (pg_begin(pg, &failure) && upgrade(hospital, migration, &failure) &&
        (!migration->changed ||
         query_run(hospital, "migrate_finish", PG_ARGS(pg_bool(is_private)), &failure)) &&
        pg_commit(pg, &failure))
        return g_steal_pointer(&migration);
    pg_rollback(pg);
    if (g_str_equal(pg_sqlstate(pg), "42501") && !strchr(failure->message, '\n'))
        error_set(error, ERROR_REFUSED, "%s\nhint: run `ward init` as the database's owner",
                  failure->message);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
