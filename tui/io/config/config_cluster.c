#include "config_parts.h"

#include "ward/core/error.h"
#include "ward/core/names.h"
#include "ward/core/times.h"

#include <string.h>

#define DEFAULT_NAME "default"

/* A later value replaces an earlier one, and an empty one removes it. */
static void set_property(Config *config, ClusterConfig *cluster, const char *name,
                         const char *value, int line)
{
    static const char *const broker_names[] = {"bootstrap.servers", "metadata.broker.list", NULL};
    if (names_find(broker_names, name) >= 0) {
        cluster->brokers = value;
        return;
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (guint i = cluster->properties->len; i-- > 0;) {
        if (strcmp(g_array_index(cluster->properties, ConfigPair, i).name, lower) == 0)
            g_array_remove_index(cluster->properties, i);
    }
    if (!value)
        return;
    const ConfigPair pair = {config_keep(config, lower), value, line};
    g_array_append_val(cluster->properties, pair);
    if (config_is_secret_name(name))
        config_add_secret(config, value);
}

static bool read_properties(Config *config, ClusterConfig *cluster, const IniSection *section,
                            const IniSection *overriding, GError **error)
{
    const size_t prefix = strlen(section->schema->open);
    for (guint i = 0; i < section->values->len; i++) {
        const IniValue *pair = g_ptr_array_index(section->values, i);
        const char *value = NULL;
        if (pair->key || (overriding && ini_has(overriding, pair->name)))
            continue;
        if (!config_lookup(config, section, pair->name, &value, error))
            return false;
        set_property(config, cluster, pair->name + prefix, value, prefix ? pair->line : 0);
    }
    return true;
}

static bool read_property_file(Config *config, ClusterConfig *cluster, const char *path,
                               GError **error)
{
    static const IniSchema schemas[] = {{"", false, NULL, ""}, {0}};
    gssize length = 0;
    g_autofree char *text = config_read_file(path, &length, error);
    g_autoptr(IniFile) file = text ? ini_read(path, text, length, schemas, error) : NULL;
    return file && read_properties(config, cluster, ini_section(file, "", NULL), NULL, error);
}

static bool read_property_flag(Config *config, ClusterConfig *cluster, const char *flag,
                               GError **error)
{
    const char *equals = strchr(flag, '=');
    if (!equals || equals == flag)
        return error_set(error, ERROR_USAGE, "-X takes PROPERTY=VALUE");
    g_autofree char *name = g_strstrip(g_strndup(flag, (gsize)(equals - flag)));
    const char *value = equals[1] ? equals + 1 : NULL;
    if (!config_resolve(config, &value, error)) {
        g_prefix_error(error, "-X %s: ", name);
        return false;
    }
    set_property(config, cluster, name, value, 0);
    return true;
}

static bool set_topics(Config *config, ClusterConfig *cluster, const char *text, GError **error)
{
    char **topics = ini_split(text ? text : "");
    g_ptr_array_add(config->lists, topics);
    cluster->topics = *topics ? (const char *const *)topics : NULL;
    for (; *topics; topics++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(GRegex) regex = **topics == '^' ? g_regex_new(*topics, 0, 0, &problem) : NULL;
        if (problem)
            return error_set(error, ERROR_USAGE, "topics: %s", problem->message);
        if (!regex && !g_regex_match_simple("^[A-Za-z0-9._-]+$", *topics, G_REGEX_RAW, 0))
            return error_set(error, ERROR_USAGE,
                             "topics: '%s' is not a topic's name\n"
                             "hint: put commas between names, and ^ before a regular expression",
                             *topics);
    }
    return true;
}

static bool read_start(const Config *config, const IniSection *section, ConfigStart *start,
                       GError **error)
{
    static const char *const words[] = {"earliest", "now", NULL};
    static const char group[] = "group:";
    const char *text = ini_text(section, "start");
    const int word = text ? names_find(words, text) : START_EARLIEST;
    *start = (ConfigStart){.kind = word < 0 ? START_TIME : (StartKind)word, .time = NONE};
    if (word >= 0 || times_parse_past(text, g_get_real_time(), config->zone, &start->time, NULL))
        return true;
    if (g_ascii_strncasecmp(text, group, strlen(group)) == 0 && text[strlen(group)]) {
        start->kind = START_GROUP;
        start->group = text + strlen(group) + strspn(text + strlen(group), " ");
        return true;
    }
    return ini_fail(section, "start", error,
                    "start: unknown value '%s'\n"
                    "hint: write earliest, now, a time such as 2026-03-01, or group:NAME",
                    text);
}

static bool read_layer(Config *config, ClusterConfig *cluster, const IniSection *section,
                       const IniSection *overriding, GError **error)
{
    if (!read_properties(config, cluster, section, overriding, error))
        return false;
    if (!ini_has(section, "brokers") || (overriding && ini_has(overriding, "brokers")))
        return true;
    return config_lookup(config, section, "brokers", &cluster->brokers, error);
}

static bool lookup(Config *config, const ConfigLayers *layers, const char *name, const char **value,
                   GError **error)
{
    return config_lookup(config, config_layer(layers, name), name, value, error);
}

static bool read_cluster(Config *config, ClusterConfig *cluster, const ConfigLayers *layers,
                         GError **error)
{
    if (layers->ward != layers->context &&
        !read_layer(config, cluster, layers->ward, layers->context, error))
        return false;
    if (!read_layer(config, cluster, layers->context, NULL, error) ||
        !lookup(config, layers, "registry", &cluster->registry, error) ||
        !lookup(config, layers, "registry_user", &cluster->registry_user, error) ||
        !lookup(config, layers, "registry_password", &cluster->registry_password, error))
        return false;
    config_add_secret(config, cluster->registry_password);
    cluster->registry_tls = config_tls(config, layers, "registry_");
    cluster->token_command = ini_text(config_layer(layers, "token_command"), "token_command");

    const IniSection *section = config_layer(layers, "topics");
    g_autoptr(GError) problem = NULL;
    if (!set_topics(config, cluster, ini_text(section, "topics"), &problem))
        return ini_fail(section, "topics", error, "%s", problem->message);
    return read_start(config, config_layer(layers, "start"), &cluster->start, error);
}

static bool apply_overrides(Config *config, ClusterConfig *cluster,
                            const ConfigOverrides *overrides, GError **error)
{
    if (config_getenv("WARD_BROKERS"))
        cluster->brokers = config_keep(config, config_getenv("WARD_BROKERS"));
    for (const char *const *path = overrides->property_files; path && *path; path++) {
        if (!read_property_file(config, cluster, *path, error))
            return false;
    }
    for (const char *const *flag = overrides->properties; flag && *flag; flag++) {
        if (!read_property_flag(config, cluster, *flag, error))
            return false;
    }
    if (overrides->brokers)
        cluster->brokers = *overrides->brokers ? config_keep(config, overrides->brokers) : NULL;
    const char *topics = overrides->topics ? overrides->topics : config_getenv("WARD_TOPICS");
    return !topics || set_topics(config, cluster, topics, error);
}

static bool read_named_cluster(Config *config, const IniSection *section, GError **error)
{
    if (g_ascii_strcasecmp(section->label, DEFAULT_NAME) == 0)
        return ini_fail(section, NULL, error,
                        "the default cluster has no section\nhint: put its keys in [ward]");
    if (config_cluster(config, section->label))
        return true;
    ClusterConfig cluster = {.kind = CONFIG_CLUSTER,
                             .name = section->label,
                             .properties = g_array_new(FALSE, FALSE, sizeof(ConfigPair))};
    const bool ok = read_cluster(config, &cluster, &(ConfigLayers){section, section}, error);
    g_array_append_val(config->clusters, cluster);
    return ok && (cluster.brokers ||
                  ini_fail(section, NULL, error, "[cluster %s] needs brokers", section->label));
}

/* With contexts, a cluster is used only where it is listed, so that one context's dead letters
 * never reach another's hospital. */
static bool read_named_clusters(Config *config, const ConfigLayers *layers,
                                const ConfigOverrides *overrides, GError **error)
{
    const IniSection *layer = config_layer(layers, "clusters");
    g_auto(GStrv) contexts = config_labels(config, "context");
    g_auto(GStrv) all = config_labels(config, "cluster");
    const bool listed = *contexts || ini_has(layer, "clusters");
    const char *const *names = listed ? ini_list(layer, "clusters") : (const char *const *)all;
    const char *const *in_use = names ? names : (const char *const[]){NULL};
    for (; names && *names; names++) {
        if (listed && g_ascii_strcasecmp(*names, DEFAULT_NAME) == 0)
            continue;
        g_autoptr(GError) problem = NULL;
        const IniSection *section = config_find_section(config, "cluster", *names, &problem);
        if (!section && config_has_section(config, overrides, *names))
            continue;
        if (!section)
            return ini_fail(layer, "clusters", error, "%s", problem->message);
        if (!read_named_cluster(config, section, error))
            return false;
    }
    return config_read_sections(config, listed ? in_use : NULL, overrides, error);
}

bool config_read_clusters(Config *config, const ConfigLayers *layers,
                          const ConfigOverrides *overrides, GError **error)
{
    ClusterConfig *cluster = &config->default_cluster;
    cluster->kind = CONFIG_CLUSTER;
    cluster->name = DEFAULT_NAME;
    if (!read_cluster(config, cluster, layers, error) ||
        !apply_overrides(config, cluster, overrides, error))
        return false;
    if (cluster->brokers) {
        g_array_ref(cluster->properties);
        g_array_append_vals(config->clusters, cluster, 1);
    }
    return read_named_clusters(config, layers, overrides, error);
}
