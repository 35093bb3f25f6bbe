#include "config_parts.h"

#include "ward/core/error.h"

#include <errno.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <string.h>

static char *cannot_read(const char *path, int problem, GError **error)
{
    error_set(error, problem == ENOENT || problem == ENOTDIR ? ERROR_NOT_FOUND : ERROR_FAILED,
              "cannot read %s: %s", path, g_strerror(problem));
    return NULL;
}

char *config_read_file(const char *path, gssize *length, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return cannot_read(path, errno, error);
    g_autofree char *text = g_malloc0(INI_MOST_BYTES + 2);
    *length = (gssize)fread(text, 1, INI_MOST_BYTES + 1, file);
    const int problem = ferror(file) ? errno : 0;
    (void)fclose(file);
    return problem ? cannot_read(path, problem, error) : g_steal_pointer(&text);
}

const char *config_getenv(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

const char *config_keep(Config *config, const char *text)
{
    return text ? g_string_chunk_insert(config->strings, text) : NULL;
}

const char *config_path(Config *config, const char *path)
{
    if (!path || g_path_is_absolute(path))
        return path;
    const bool at_home = g_str_has_prefix(path, "~/");
    g_autofree char *folder =
        at_home ? g_strdup(g_get_home_dir()) : g_path_get_dirname(config->file->name);
    g_autofree char *whole = g_build_filename(folder, at_home ? path + 2 : path, NULL);
    return config_keep(config, whole);
}

static const char *tls_path(Config *config, const ConfigLayers *layers, const char *prefix,
                            const char *key)
{
    g_autofree char *name = g_strconcat(prefix, key, NULL);
    return g_intern_string(config_path(config, ini_text(config_layer(layers, name), name)));
}

TlsFiles config_tls(Config *config, const ConfigLayers *layers, const char *prefix)
{
    return (TlsFiles){tls_path(config, layers, prefix, "ca_file"),
                      tls_path(config, layers, prefix, "cert_file"),
                      tls_path(config, layers, prefix, "key_file")};
}

static const char *after_prefix(const char *text, const char *prefix)
{
    if (!text || g_ascii_strncasecmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    text += strlen(prefix);
    return text + strspn(text, " \t");
}

static bool resolve_file(Config *config, const char *path, const char **value, GError **error)
{
    gssize length = 0;
    g_autofree char *text = config_read_file(path, &length, error);
    if (!text)
        return false;
    if (length > INI_MOST_BYTES || strlen(text) != (size_t)length)
        return error_set(error, ERROR_INVALID, "%s is not UTF-8 text of at most 1 MiB", path);
    while (length > 0 && strchr("\r\n", text[length - 1]))
        text[--length] = '\0';
    const char *without_bom = after_prefix(text, "\xEF\xBB\xBF");
    *value = config_keep(config, without_bom ? without_bom : text);
    return **value || error_set(error, ERROR_INVALID, "%s is empty", path);
}

bool config_resolve(Config *config, const char **value, GError **error)
{
    const char *variable = after_prefix(*value, "env:");
    const char *path = after_prefix(*value, "file:");
    if (path)
        return resolve_file(config, config_path(config, path), value, error);
    *value = config_keep(config, variable ? config_getenv(variable) : *value);
    return !variable || *value ||
           error_set(error, ERROR_INVALID, "the environment variable %s is not set", variable);
}

bool config_lookup(Config *config, const IniSection *section, const char *name, const char **value,
                   GError **error)
{
    g_autoptr(GError) problem = NULL;
    *value = ini_text(section, name);
    config_resolve(config, value, &problem);
    return !problem || ini_fail(section, name, error, "%s: %s", name, problem->message);
}

void config_add_secret(Config *config, const char *secret)
{
    if (secret && *secret)
        g_ptr_array_add(config->secrets, g_strdup(secret));
}

bool config_check_database(Config *config, const char *database, GError **error)
{
    /* Anything else is the name of a database. */
    if (!database || (!strchr(database, '=') && !strstr(database, "://")))
        return true;
    /* libpq's own message would quote the text. */
    PQconninfoOption *options = PQconninfoParse(database, NULL);
    if (!options)
        return error_set(error, ERROR_INVALID,
                         "not a PostgreSQL connection string\n"
                         "hint: write postgresql://USER@HOST/NAME or host=HOST dbname=NAME");
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (strcmp(option->dispchar, "*") == 0)
            config_add_secret(config, option->val);
    }
    PQconninfoFree(options);
    return true;
}

bool config_is_secret_name(const char *name)
{
    return g_regex_match_simple(
        "password|passphrase|secret|jaas|bearer\\.config|key\\.pem|authorization|cookie|(key|token)$",
        name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
