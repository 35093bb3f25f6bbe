/* For store/ only: running the statements of tui/store/sql/queries/, each of which follows a line
 * "-- name: NAME". An unknown name aborts. */
#pragma once

#include "ward/store/hospital/hospital.h"

Pg *hospital_pg(Hospital *hospital);

#define QUERY_FILE_SUFFIX ".queries.sql"

/* Static. */
const char *query_text(const char *name);

PgResult *query_result(Hospital *hospital, const char *name, const PgValue *args, GError **error);
bool query_run(Hospital *hospital, const char *name, const PgValue *args, GError **error);

/* The first cell, or NONE when it is NULL or there is no row. */
bool query_int(Hospital *hospital, const char *name, const PgValue *args, int64_t *value,
               GError **error);

/* These three apply the masking rules to FIELD_MASKED. query_row() fails with ERROR_NOT_FOUND when
 * there is no row. */
Rows *query_rows(Hospital *hospital, const char *name, const PgValue *args, const Shape *shape,
                 GError **error);
Row *query_row(Hospital *hospital, const char *name, const PgValue *args, const Shape *shape,
               GError **error);
Rows *query_read(const Hospital *hospital, const PgResult *result, const Shape *shape);
