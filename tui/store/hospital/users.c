#include "ward/store/hospital/users.h"

#include "ward/store/query.h"

SHAPE_DEFINE(user_shape, User, FIELD(User, login, TEXT), FIELD(User, roles, TEXTS));

Rows *users_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "users_list", NULL, &user_shape, error);
}

bool user_is_operator(const User *user)
{
    const char *const *roles = (const char *const *)user->roles;
    return g_strv_contains(roles, "operator") || g_strv_contains(roles, "approver");
}

bool users_require_operator(Hospital *hospital, const char *login, GError **error)
{
    g_autoptr(Rows) users = users_list(hospital, error);
    if (!users)
        return false;
    for (guint i = 0; i < users->len; i++) {
        if (g_str_equal(user_at(users, i)->login, login) && user_is_operator(user_at(users, i)))
            return true;
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "login %s is not an operator of this hospital\nhint: see: ward user list",
                     login);
}

bool users_add(Hospital *hospital, const char *login, const char *const *roles, GError **error)
{
    return query_run(hospital, "users_add", PG_ARGS(pg_text(login), pg_texts(roles)), error);
}

bool users_remove(Hospital *hospital, const char *login, GError **error)
{
    return query_run(hospital, "users_remove", PG_ARGS(pg_text(login)), error);
}
