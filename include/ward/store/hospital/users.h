/* The logins that may use the hospital. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    char *login;
    GStrv roles; /* as given, without those that they imply */
} User;
ROW_DECLARE(User, user)

/* Of User, by login. */
Rows *users_list(Hospital *hospital, GError **error);

bool user_is_operator(const User *user);
/* Spares a person a dialog, when the hospital is sure to refuse that owner or recipient. */
bool users_require_operator(Hospital *hospital, const char *login, GError **error);

/* login is an existing PostgreSQL role. */
bool users_add(Hospital *hospital, const char *login, const char *const *roles, GError **error);
bool users_remove(Hospital *hospital, const char *login, GError **error);
