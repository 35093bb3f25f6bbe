/* The sections that transports declare, [KIND NAME], and the flags that stand for one. */
#include "config_parts.h"

#include "ward/core/error.h"

#include <string.h>

const char *config_setting(const ClusterConfig *cluster, const char *name)
{
    for (guint i = 0; i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        if (g_str_equal(pair->name, name))
            return pair->value;
    }
    return NULL;
}

char *config_variable(const SectionKind *kind)
{
    g_autofree char *upper = g_ascii_strup(kind->kind, -1);
    return g_strconcat("WARD_", upper, NULL);
}

/* The text without a URL's user and password, of which the second becomes a secret. */
static const char *without_login(Config *config, const char *text)
{
    const char *scheme_end = strstr(text, "://");
    const char *at = scheme_end ? strrchr(scheme_end, '@') : NULL;
    if (!at)
        return text;
    const char *login = scheme_end + strlen("://");
    const char *colon = memchr(login, ':', (size_t)(at - login));
    g_autofree char *password = colon ? g_strndup(colon + 1, (gsize)(at - colon - 1)) : NULL;
    g_autofree char *decoded = password ? g_uri_unescape_string(password, NULL) : NULL;
    config_add_secret(config, password);
    config_add_secret(config, decoded);
    g_autofree char *shown = g_strdup_printf("%.*s%s", (int)(login - text), text, at + 1);
    return config_keep(config, shown);
}

static bool read_settings(Config *config, ClusterConfig *cluster, const SectionKind *kind,
                          const char *address, GError **error)
{
    for (const IniKey *key = kind->keys; key->name; key++) {
        const bool is_address = g_str_equal(key->name, kind->address);
        ConfigPair pair = {key->name, address, 0};
        if (!(is_address && address) &&
            !config_lookup(config, cluster->section, key->name, &pair.value, error))
            return false;
        if (!pair.value)
            continue;
        g_array_append_val(cluster->properties, pair);
        const char *shown = without_login(config, pair.value);
        if (is_address)
            cluster->brokers = shown;
        if (config_is_secret_name(key->name))
            config_add_secret(config, pair.value);
    }
    return cluster->brokers || ini_fail(cluster->section, NULL, error, "[%s %s] needs its %s",
                                        kind->kind, cluster->name, kind->address);
}

static bool set_queues(Config *config, ClusterConfig *cluster, const char *text, GError **error)
{
    char **queues = ini_split(text ? text : "");
    g_ptr_array_add(config->lists, queues);
    cluster->topics = *queues ? (const char *const *)queues : NULL;
    for (; *queues; queues++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(GRegex) regex = **queues == '^' ? g_regex_new(*queues, 0, 0, &problem) : NULL;
        if (problem)
            return error_set(error, ERROR_USAGE, "queues: %s", problem->message);
    }
    return true;
}

/* `address` and `queues` are the command line's, or NULL. */
static bool read_section(Config *config, const SectionKind *kind, const IniSection *section,
                         const char *address, const char *queues, GError **error)
{
    const ClusterConfig added = {.kind = kind->kind,
                                 .name = section->label,
                                 .section = section,
                                 .tls = config_tls(config, &(ConfigLayers){section, section}, ""),
                                 .properties = g_array_new(FALSE, FALSE, sizeof(ConfigPair))};
    g_array_append_vals(config->clusters, &added, 1);
    ClusterConfig *cluster =
        &g_array_index(config->clusters, ClusterConfig, config->clusters->len - 1);
    if (!read_settings(config, cluster, kind, address, error))
        return false;
    if (queues)
        return set_queues(config, cluster, queues, error);
    g_autoptr(GError) problem = NULL;
    return set_queues(config, cluster, ini_text(section, "queues"), &problem) ||
           ini_fail(section, "queues", error, "%s", problem->message);
}

/* A flag gives the address of [KIND KIND], which the file need not have. */
static bool read_flag(Config *config, const SectionKind *kind, const char *address,
                      const char *queues, GError **error)
{
    const IniSection *section = ini_section(config->file, kind->kind, kind->kind);
    if (!section) {
        g_autofree char *text = g_strdup_printf("[%s %s]\n", kind->kind, kind->kind);
        IniFile *file = ini_read(config->file->name, text, -1,
                                 &g_array_index(config->schemas, IniSchema, 0), error);
        if (!file)
            return false;
        g_ptr_array_add(config->implied, file);
        section = ini_section(file, kind->kind, kind->kind);
    }
    if (config_resolve(config, &address, error))
        return read_section(config, kind, section, address, queues, error);
    g_prefix_error(error, "--%s: ", kind->kind);
    return false;
}

static bool is_listed(const char *const *listed, const char *label)
{
    while (*listed && g_ascii_strcasecmp(*listed, label) != 0)
        listed++;
    return *listed != NULL;
}

bool config_has_section(const Config *config, const ConfigOverrides *overrides, const char *label)
{
    for (const SectionKind *const *kind = overrides->kinds; kind && *kind; kind++) {
        if (ini_section(config->file, (*kind)->kind, label))
            return true;
    }
    return false;
}

bool config_read_sections(Config *config, const char *const *listed,
                          const ConfigOverrides *overrides, GError **error)
{
    const char *queues = overrides->queues ? overrides->queues : config_getenv("WARD_QUEUES");
    bool flagged = false;
    for (guint k = 0; overrides->kinds && overrides->kinds[k]; k++) {
        const SectionKind *kind = overrides->kinds[k];
        g_autofree char *variable = config_variable(kind);
        const char *flag = overrides->addresses ? overrides->addresses[k] : NULL;
        const char *address = flag ? flag : config_getenv(variable);
        flagged |= address != NULL;
        if (address && !read_flag(config, kind, address, queues, error))
            return false;
        g_auto(GStrv) labels = config_labels(config, kind->kind);
        for (GStrv label = labels; *label; label++) {
            if ((listed && !is_listed(listed, *label)) ||
                (address && g_ascii_strcasecmp(*label, kind->kind) == 0))
                continue;
            /* Without --queues, which must not have ward empty a broker that it did not name. */
            if (!read_section(config, kind, ini_section(config->file, kind->kind, *label), NULL,
                              NULL, error))
                return false;
        }
    }
    return flagged || !overrides->queues ||
           error_set(error, ERROR_USAGE,
                     "--queues needs a broker's address on the command line\n"
                     "hint: in the config file, set `queues` in the broker's section");
}
