/* The logins that may use the hospital. */
#pragma once

#include "ward/store/hospital.h"

typedef struct {
    Row row;
    char *login;
    GStrv roles; /* as given, without those that they imply */
} User;
ROW_DECLARE(User, user)

/* Of User, by login. */
Rows *users_list(Hospital *hospital, GError **error);

/* login is an existing PostgreSQL role. */
bool users_add(Hospital *hospital, const char *login, const char *const *roles, GError **error);
bool users_remove(Hospital *hospital, const char *login, GError **error);
