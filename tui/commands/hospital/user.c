/* ward user add, remove and list. */
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/store/hospital/users.h"

static LAYOUT_DEFINE(user_layout, user_shape, {.field = "login", .title = "LOGIN", .width = 12},
                     {.field = "roles", .title = "ROLES", .width = 12, .grow = 1});

/* From words such as "operator approver" or "operator,approver". */
static GStrv parse_roles(GStrv words, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", words);
    g_auto(GStrv) names = g_strsplit(joined, ",", -1);
    g_autoptr(GStrvBuilder) roles = g_strv_builder_new();
    for (guint i = 0; names[i]; i++) {
        int role = names_find(role_names, names[i]);
        if (role >= 0) {
            g_strv_builder_add(roles, role_names[role]);
        } else if (*names[i]) {
            g_autofree char *hint = names_hint(role_names, names[i]);
            error_set(error, ERROR_USAGE, "unknown role '%s'\nhint: %s", names[i], hint);
            return NULL;
        }
    }
    return g_strv_builder_end(roles);
}

static bool run_add(Call *call, GError **error)
{
    const char *login = call->words[0];
    g_auto(GStrv) roles = parse_roles(call->words + 1, error);
    if (!roles || !users_add(call->hospital, login, (const char *const *)roles, error))
        return false;
    g_autofree char *list = g_strjoinv(", ", roles);
    sink_say(call->sink, TONE_GOOD, "gave %s: %s", login, list);
    return true;
}

static bool run_remove(Call *call, GError **error)
{
    if (!users_remove(call->hospital, call->words[0], error))
        return false;
    sink_say(call->sink, TONE_GOOD, "%s no longer has any role", call->words[0]);
    return true;
}

static bool run_list(Call *call, GError **error)
{
    g_autoptr(Rows) users = users_list(call->hospital, error);
    if (users)
        sink_rows(call->sink, &user_layout, users);
    return users != NULL;
}

const Command user_add_command = {
    .name = "user add",
    .operands = "LOGIN ROLE...",
    .summary = "give roles to an existing PostgreSQL login",
    .operand = OPERAND_WORDS,
    .least_words = 2,
    .most_words = 1 + ROLE_COUNT,
    .roles = SET_OF(ROLE_ADMIN),
    .run = run_add,
};

const Command user_remove_command = {
    .name = "user remove",
    .operands = "LOGIN",
    .summary = "take all its roles from a login",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .roles = SET_OF(ROLE_ADMIN),
    .run = run_remove,
};

const Command user_list_command = {
    .name = "user list",
    .summary = "list the logins and their roles",
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};
