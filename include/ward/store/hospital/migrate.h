/* Creating and upgrading the schema from the SQL that is compiled into the binary. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    int64_t previous_version; /* 0 when there was no hospital */
    int64_t schema_version;
    bool changed; /* a migration ran, or the functions were replaced */
} Migration;
ROW_DECLARE(Migration, migration)

/* Refuses any other version, and says what to do. */
bool migrate_check(int64_t version, GError **error);

/* The same for views and functions that another build of ward made. */
bool migrate_check_code(const char *hash, GError **error);

/* One transaction; callers take turns. The first ever gets every role, and decides is_private. */
Migration *migrate_run(Hospital *hospital, bool is_private, GError **error);
