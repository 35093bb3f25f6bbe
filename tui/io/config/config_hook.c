#include "config_parts.h"

#include <string.h>

static bool copy(Config *config, const IniSection *section, const char *name, char **field,
                 GError **error)
{
    const char *value = NULL;
    if (!config_lookup(config, section, name, &value, error))
        return false;
    *field = g_strdup(value);
    return true;
}

/* Someone who keeps a value out of the file takes it for a secret, as a chat webhook's URL is. */
static bool is_indirect(const IniSection *section, const char *name, const char *value)
{
    return g_strcmp0(ini_text(section, name), value) != 0;
}

static bool check_database(Config *config, const IniSection *section, const char *database,
                           GError **error)
{
    g_autoptr(GError) problem = NULL;
    return config_check_database(config, database, &problem) ||
           ini_fail(section, "database", error, "database: %s", problem->message);
}

static bool read_headers(Config *config, const IniSection *section, HookSpec *hook, GError **error)
{
    for (guint i = 0; i < section->values->len; i++) {
        const IniValue *pair = g_ptr_array_index(section->values, i);
        const char *value = NULL;
        if (pair->key)
            continue;
        if (!config_lookup(config, section, pair->name, &value, error))
            return false;
        if (!value)
            continue;
        const char *name = pair->name + strlen(CONFIG_HEADER_PREFIX);
        g_ptr_array_add(hook->headers, g_strdup_printf("%s: %s", name, value));
        if (config_is_secret_name(name) || is_indirect(section, pair->name, value))
            config_add_secret(config, value);
    }
    return true;
}

static bool read_command(const IniSection *section, HookSpec *hook, GError **error)
{
    const char *command = ini_text(section, "command");
    /* GLib's message would quote the text. */
    return !command || g_shell_parse_argv(command, NULL, &hook->command, NULL) ||
           ini_fail(section, "command", error, "command: it is empty, or a quote is not closed");
}

bool config_read_hook(Config *config, const IniSection *section, GError **error)
{
    HookSpec *hook = hook_spec_new(section->label);
    g_ptr_array_add(config->hooks, hook);
    g_autoptr(GError) missing = NULL;
    if (!copy(config, section, "database", &hook->database, &missing) ||
        !copy(config, section, "url", &hook->url, &missing) ||
        !copy(config, section, "smtp", &hook->smtp, &missing) ||
        !copy(config, section, "user", &hook->user, &missing) ||
        !copy(config, section, "password", &hook->password, &missing) ||
        !read_headers(config, section, hook, &missing))
        hook->problem = g_strdup(missing->message);
    if (!check_database(config, section, hook->database, error) ||
        !read_command(section, hook, error))
        return false;
    hook->tls = config_tls(config, &(ConfigLayers){section, section}, "");
    const char *method = ini_text(section, "method");
    hook->method = method ? g_ascii_strup(method, -1) : NULL;
    hook->sql = g_strdup(ini_text(section, "sql"));
    hook->from = g_strdup(ini_text(section, "from"));
    hook->to = ini_list(section, "to") ? g_strdupv(ini_value(section, "to")->list) : NULL;
    hook->timeout = ini_integer(section, "timeout", hook->timeout);
    hook->max_size = (gsize)ini_integer(section, "max_size", (int64_t)hook->max_size);
    const int64_t concurrency = ini_integer(section, "concurrency", hook->concurrency);
    if (concurrency < 1 || concurrency > HOOK_MOST_CONCURRENCY)
        return ini_fail(section, "concurrency", error, "concurrency: must be from 1 to %d",
                        HOOK_MOST_CONCURRENCY);
    hook->concurrency = (guint)concurrency;

    config_add_secret(config, hook->password);
    if (is_indirect(section, "url", hook->url))
        config_add_secret(config, hook->url);
    g_autoptr(GError) problem = NULL;
    return hook_spec_check(hook, &problem) ||
           ini_fail(section, NULL, error, "%s", problem->message);
}

bool config_read_table(Config *config, const IniSection *section, GError **error)
{
    const char *route = ini_text(section, "route");
    TableConfig table = {
        .name = section->label,
        .query = ini_text(section, "query"),
        .requeue = ini_text(section, "requeue"),
        .route = route ? route : section->label,
        .every = ini_integer(section, "every", NONE),
        .late = ini_integer(section, "late", NONE),
    };
    if (!table.query)
        return ini_fail(section, "query", error, "[table %s] needs a query", table.name);
    if (table.every == 0)
        return ini_fail(section, "every", error, "every: must be more than 0");
    /* A replay finds its requeue statement by its route. */
    for (guint i = 0; i < config->tables->len; i++) {
        const TableConfig *other = &g_array_index(config->tables, TableConfig, i);
        if (strcmp(other->route, table.route) == 0)
            return ini_fail(section, "route", error, "route: [table %s] already has the route %s",
                            other->name, table.route);
    }
    g_autoptr(GError) missing = NULL;
    if (!config_lookup(config, section, "database", &table.database, &missing))
        table.problem = config_keep(config, missing->message);
    else if (!check_database(config, section, table.database, error))
        return false;
    g_array_append_val(config->tables, table);
    return true;
}
