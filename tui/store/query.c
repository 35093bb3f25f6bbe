#include "ward/store/query.h"

#include "ward/core/embedded.h"
#include "ward/core/payload/mask.h"

#include <string.h>

static void add_queries(GHashTable *queries, const EmbeddedFile *file)
{
    g_auto(GStrv) parts = g_regex_split_simple("^-- name: *", file->text, G_REGEX_MULTILINE, 0);
    for (guint i = 1; parts[0] && parts[i]; i++) {
        char *name = g_strndup(parts[i], strcspn(parts[i], " \n"));
        if (g_hash_table_contains(queries, name))
            g_error("%s: the query name %s is already taken", file->path, name);
        g_hash_table_insert(queries, name, g_strdup(parts[i] + strcspn(parts[i], "\n")));
    }
}

const char *query_text(const char *name)
{
    static GHashTable *queries;
    if (g_once_init_enter(&queries)) {
        GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);
        for (const EmbeddedFile *file = embedded_files; file->path; file++) {
            if (g_str_has_suffix(file->path, QUERY_FILE_SUFFIX))
                add_queries(found, file);
        }
        g_once_init_leave(&queries, found);
    }
    const char *text = g_hash_table_lookup(queries, name);
    if (!text)
        g_error("there is no query named %s", name);
    return text;
}

PgResult *query_result(Hospital *hospital, const char *name, const PgValue *args, GError **error)
{
    return pg_query(hospital_pg(hospital), query_text(name), args, error);
}

bool query_run(Hospital *hospital, const char *name, const PgValue *args, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, name, args, error);
    return result != NULL;
}

bool query_int(Hospital *hospital, const char *name, const PgValue *args, int64_t *value,
               GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, name, args, error);
    *value = result && pg_row_count(result) > 0 ? pg_get_int(result, 0, 0) : NONE;
    return result != NULL;
}

Rows *query_read(const Hospital *hospital, const PgResult *result, const Shape *shape)
{
    Rows *rows = pg_get_rows(result, shape);
    for (const Field *field = shape->fields; field->name; field++) {
        if (field->type != FIELD_MASKED || mask_is_empty(hospital_rules(hospital)->mask))
            continue;
        for (guint i = 0; i < rows->len; i++) {
            Row *row = rows_at(rows, i);
            char *masked = mask_text(hospital_rules(hospital)->mask, row_get(row, field).text);
            row_take(row, field, (FieldValue){.text = masked});
        }
    }
    return rows;
}

Rows *query_rows(Hospital *hospital, const char *name, const PgValue *args, const Shape *shape,
                 GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, name, args, error);
    return result ? query_read(hospital, result, shape) : NULL;
}

Row *query_row(Hospital *hospital, const char *name, const PgValue *args, const Shape *shape,
               GError **error)
{
    g_autoptr(Rows) rows = query_rows(hospital, name, args, shape, error);
    if (rows && rows->len == 0)
        error_set(error, ERROR_NOT_FOUND, "nothing was found for %s", name);
    return rows && rows->len > 0 ? g_ptr_array_steal_index(rows, 0) : NULL;
}
