#include "ward/store/users.h"

#include "ward/store/query.h"

SHAPE_DEFINE(user_shape, User, FIELD(User, login, TEXT), FIELD(User, roles, TEXTS));

Rows *users_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "users_list", NULL, &user_shape, error);
}

bool users_add(Hospital *hospital, const char *login, const char *const *roles, GError **error)
{
    return query_run(hospital, "users_add", PG_ARGS(pg_text(login), pg_texts(roles)), error);
}

bool users_remove(Hospital *hospital, const char *login, GError **error)
{
    return query_run(hospital, "users_remove", PG_ARGS(pg_text(login)), error);
}
