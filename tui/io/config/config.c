#include "ward/io/config/config.h"

#include "config_parts.h"
#include "ward/core/error.h"
#include "ward/core/filter/filter.h"
#include "ward/core/names.h"

#include <string.h>

typedef enum { ZONE_LOCAL, ZONE_UTC } Zone;
static const char *const zone_names[] = {"local", "utc", NULL};

/* Each kind of section takes a tail of this table: [ward] all of it, a context all but the first
 * key, and a cluster the keys from FIRST_CLUSTER_KEY on. */
enum { FIRST_CONTEXT_KEY = 1, FIRST_CLUSTER_KEY = 11 };
static const IniKey ward_keys[] = {
    {"context", INI_NAME, NULL, NULL},
    [FIRST_CONTEXT_KEY] = {"database", INI_TEXT, NULL, NULL},
    {"clusters", INI_LIST, NULL, NULL},
    {"theme", INI_TEXT, NULL, NULL},
    {"colour", INI_TEXT, NULL, NULL},
    {"timezone", INI_CHOICE, NULL, zone_names},
    {"mouse", INI_BOOL, NULL, NULL},
    {"read_only", INI_BOOL, NULL, NULL},
    {"archive_dir", INI_TEXT, NULL, NULL},
    {"descriptors", INI_LIST, NULL, NULL},
    {"listen", INI_NAME, NULL, NULL},
    [FIRST_CLUSTER_KEY] = {"brokers", INI_LIST, NULL, NULL},
    {"topics", INI_LIST, NULL, NULL},
    {"start", INI_TEXT, NULL, NULL},
    {"token_command", INI_TEXT, NULL, NULL},
    {"registry", INI_TEXT, NULL, NULL},
    {"registry_user", INI_TEXT, NULL, NULL},
    {"registry_password", INI_TEXT, NULL, NULL},
    {"registry_ca_file", INI_TEXT, NULL, NULL},
    {"registry_cert_file", INI_TEXT, NULL, NULL},
    {"registry_key_file", INI_TEXT, NULL, NULL},
    {0},
};

static const IniKey hook_keys[] = {
    {"sql", INI_TEXT, NULL, NULL},
    {"database", INI_TEXT, NULL, NULL},
    {"url", INI_TEXT, NULL, NULL},
    {"method", INI_NAME, NULL, NULL},
    {"command", INI_TEXT, NULL, NULL},
    {"smtp", INI_TEXT, NULL, NULL},
    {"from", INI_TEXT, NULL, NULL},
    {"to", INI_LIST, NULL, NULL},
    {"user", INI_TEXT, NULL, NULL},
    {"password", INI_TEXT, NULL, NULL},
    {"ca_file", INI_TEXT, NULL, NULL},
    {"cert_file", INI_TEXT, NULL, NULL},
    {"key_file", INI_TEXT, NULL, NULL},
    {"timeout", INI_DURATION, NULL, NULL},
    {"max_size", INI_COUNT, NULL, NULL},
    {"concurrency", INI_COUNT, NULL, NULL},
    {0},
};

static const IniKey table_keys[] = {
    {"database", INI_TEXT, NULL, NULL},
    {"query", INI_TEXT, NULL, NULL},
    {"requeue", INI_TEXT, NULL, NULL},
    {"route", INI_NAME, NULL, NULL},
    {"every", INI_DURATION, "10s", NULL},
    {"late", INI_DURATION, NULL, NULL},
    {0},
};

/* The console checks these, as it does [keys]. */
static const IniKey command_keys[] = {
    {"key", INI_TEXT, NULL, NULL},         {"run", INI_TEXT, NULL, NULL},
    {"help", INI_TEXT, NULL, NULL},        {"read_only", INI_BOOL, "no", NULL},
    {"confirm", INI_BOOL, "no", NULL},     {"terminal", INI_BOOL, "no", NULL},
    {"timeout", INI_DURATION, "1m", NULL}, {0},
};

static const IniSchema schemas[] = {
    {"ward", false, ward_keys, CONFIG_KAFKA_PREFIX},
    {"context", true, ward_keys + FIRST_CONTEXT_KEY, CONFIG_KAFKA_PREFIX},
    {CONFIG_CLUSTER, true, ward_keys + FIRST_CLUSTER_KEY, CONFIG_KAFKA_PREFIX},
    {"hook", true, hook_keys, CONFIG_HEADER_PREFIX},
    {"table", true, table_keys, NULL},
    {"command", true, command_keys, NULL},
    {"keys", false, NULL, ""},
    {"filters", false, NULL, ""},
};

static void free_list(gpointer list)
{
    g_strfreev(list);
}

static void free_hook(gpointer hook)
{
    hook_spec_free(hook);
}

static void clear_cluster(gpointer cluster)
{
    g_array_unref(((ClusterConfig *)cluster)->properties);
}

static Config *config_new(const SectionKind *const *kinds)
{
    Config *config = g_new0(Config, 1);
    config->schemas = g_array_new(TRUE, FALSE, sizeof(IniSchema));
    g_array_append_vals(config->schemas, schemas, G_N_ELEMENTS(schemas));
    for (; kinds && *kinds; kinds++)
        g_array_append_vals(config->schemas,
                            &(IniSchema){(*kinds)->kind, true, (*kinds)->keys, NULL}, 1);
    config->implied = g_ptr_array_new_with_free_func((GDestroyNotify)ini_free);
    config->clusters = g_array_new(FALSE, FALSE, sizeof(ClusterConfig));
    g_array_set_clear_func(config->clusters, clear_cluster);
    config->default_cluster.properties = g_array_new(FALSE, FALSE, sizeof(ConfigPair));
    config->hooks = g_ptr_array_new_with_free_func(free_hook);
    config->tables = g_array_new(FALSE, FALSE, sizeof(TableConfig));
    config->keys = g_array_new(FALSE, FALSE, sizeof(ConfigPair));
    config->filters = g_array_new(FALSE, FALSE, sizeof(ConfigPair));
    config->secrets = g_ptr_array_new_with_free_func(g_free);
    config->strings = g_string_chunk_new(1024);
    config->lists = g_ptr_array_new_with_free_func(free_list);
    return config;
}

void config_free(Config *config)
{
    if (!config)
        return;
    g_array_unref(config->clusters);
    clear_cluster(&config->default_cluster);
    g_clear_pointer(&config->zone, g_time_zone_unref);
    g_ptr_array_unref(config->hooks);
    g_array_unref(config->tables);
    g_array_unref(config->keys);
    g_array_unref(config->filters);
    g_ptr_array_unref(config->secrets);
    ini_free(config->file);
    g_ptr_array_unref(config->implied);
    g_array_unref(config->schemas);
    g_string_chunk_free(config->strings);
    g_ptr_array_unref(config->lists);
    g_free(config);
}

static bool read_file(Config *config, const char *flag, GError **error)
{
    const char *named = flag ? flag : config_getenv("WARD_CONFIG");
    g_autofree char *path =
        named ? g_strdup(named)
              : g_build_filename(g_get_user_config_dir(), "ward", "config.ini", NULL);
    g_autoptr(GError) problem = NULL;
    gssize length = 0;
    g_autofree char *text = config_read_file(path, &length, &problem);
    if (!text && (named || !error_is(problem, ERROR_NOT_FOUND))) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    config->path = text ? config_keep(config, path) : NULL;
    config->file = ini_read(path, text ? text : "", length,
                            &g_array_index(config->schemas, IniSchema, 0), error);
    return config->file != NULL;
}

char **config_labels(const Config *config, const char *kind)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    for (guint i = 0; i < config->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(config->file->sections, i);
        if (strcmp(section->schema->kind, kind) == 0)
            g_strv_builder_add(labels, section->label);
    }
    return g_strv_builder_end(labels);
}

const IniSection *config_find_section(const Config *config, const char *kind, const char *label,
                                      GError **error)
{
    const IniSection *section = ini_section(config->file, kind, label);
    if (!section) {
        g_auto(GStrv) labels = config_labels(config, kind);
        g_autofree char *hint =
            *labels ? names_hint((const char *const *)labels, label)
                    : g_strdup_printf("add [%s %s] to %s", kind, label, config->file->name);
        error_set(error, ERROR_USAGE, "unknown %s '%s'\nhint: %s", kind, label, hint);
    }
    return section;
}

static bool choose_layers(Config *config, const char *flag, ConfigLayers *layers, GError **error)
{
    layers->ward = layers->context = ini_section(config->file, "ward", NULL);
    const char *asked = flag ? flag : config_getenv("WARD_CONTEXT");
    const char *name = asked ? asked : ini_text(layers->ward, "context");
    if (!name)
        return true;
    g_autoptr(GError) problem = NULL;
    layers->context = config_find_section(config, "context", name, asked ? error : &problem);
    if (problem)
        ini_fail(layers->ward, "context", error, "%s", problem->message);
    config->context = layers->context ? layers->context->label : NULL;
    return layers->context != NULL;
}

static bool libpq_names_a_database(void)
{
    static const char *const variables[] = {"PGHOST",     "PGHOSTADDR", "PGPORT",
                                            "PGDATABASE", "PGSERVICE",  "PGUSER"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (config_getenv(variables[i]))
            return true;
    }
    return false;
}

static bool read_database(Config *config, const ConfigLayers *layers, const char *flag,
                          GError **error)
{
    const IniSection *section = config_layer(layers, "database");
    const char *given = flag ? flag : config_getenv("WARD_DATABASE");
    config->database = given ? given : ini_text(section, "database");
    g_autoptr(GError) problem = NULL;
    if (config_resolve(config, &config->database, &problem) &&
        config_check_database(config, config->database, &problem)) {
        config->has_database = config->database || libpq_names_a_database();
        return true;
    }
    if (given)
        return error_set(error, ERROR_USAGE, "%s: %s", flag ? "--database" : "WARD_DATABASE",
                         problem->message);
    return ini_fail(section, "database", error, "database: %s", problem->message);
}

static const char *text_of(const ConfigLayers *layers, const char *name)
{
    return ini_text(config_layer(layers, name), name);
}

static int64_t integer_of(const ConfigLayers *layers, const char *name, int64_t absent)
{
    return ini_integer(config_layer(layers, name), name, absent);
}

static const char *const *paths_of(Config *config, const ConfigLayers *layers, const char *name)
{
    const char *const *typed = ini_list(config_layer(layers, name), name);
    if (!typed || !*typed)
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *typed; typed++)
        g_strv_builder_add(builder, config_path(config, *typed));
    GStrv paths = g_strv_builder_end(builder);
    g_ptr_array_add(config->lists, paths);
    return (const char *const *)paths;
}

static void read_preferences(Config *config, const ConfigLayers *layers,
                             const ConfigOverrides *overrides)
{
    config->theme = text_of(layers, "theme");
    config->colour = text_of(layers, "colour");
    config->utc = integer_of(layers, "timezone", ZONE_LOCAL) == ZONE_UTC;
    config->zone = config->utc ? g_time_zone_new_utc() : g_time_zone_new_local();
    config->mouse = integer_of(layers, "mouse", true);
    config->read_only = overrides->read_only || integer_of(layers, "read_only", false);
    config->archive_dir = config_path(config, text_of(layers, "archive_dir"));
    config->descriptors = paths_of(config, layers, "descriptors");
    config->listen =
        overrides->listen ? config_keep(config, overrides->listen) : text_of(layers, "listen");
}

static void read_pairs(const IniSection *section, GArray *pairs)
{
    for (guint i = 0; i < section->values->len; i++) {
        const IniValue *value = g_ptr_array_index(section->values, i);
        const ConfigPair pair = {value->name, value->text, value->line};
        g_array_append_val(pairs, pair);
    }
}

static bool read_filters(Config *config, const IniSection *section, GError **error)
{
    read_pairs(section, config->filters);
    for (guint i = 0; i < config->filters->len; i++) {
        const ConfigPair *pair = &g_array_index(config->filters, ConfigPair, i);
        g_autoptr(GError) problem = NULL;
        g_autoptr(Filter) filter =
            filter_parse(pair->value, FILTER_AUDIT, g_get_real_time(), config->zone, &problem);
        if (!filter)
            return ini_fail(section, pair->name, error, "%s: %s", pair->name, problem->message);
    }
    return true;
}

static bool read_other_sections(Config *config, GError **error)
{
    bool ok = true;
    for (guint i = 0; ok && i < config->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(config->file->sections, i);
        if (section->schema->keys == hook_keys)
            ok = config_read_hook(config, section, error);
        else if (section->schema->keys == table_keys)
            ok = config_read_table(config, section, error);
    }
    read_pairs(ini_section(config->file, "keys", NULL), config->keys);
    return ok && read_filters(config, ini_section(config->file, "filters", NULL), error);
}

Config *config_load(const ConfigOverrides *overrides, GError **error)
{
    g_autoptr(Config) config = config_new(overrides->kinds);
    ConfigLayers layers;
    if (!read_file(config, overrides->path, error) ||
        !choose_layers(config, overrides->context, &layers, error))
        return NULL;
    read_preferences(config, &layers, overrides);
    if (!read_database(config, &layers, overrides->database, error) ||
        !config_read_clusters(config, &layers, overrides, error) ||
        !read_other_sections(config, error))
        return NULL;
    return g_steal_pointer(&config);
}

const ClusterConfig *config_cluster(const Config *config, const char *name)
{
    for (guint i = 0; i < config->clusters->len; i++) {
        const ClusterConfig *cluster = &g_array_index(config->clusters, ClusterConfig, i);
        if (!cluster->section && g_ascii_strcasecmp(cluster->name, name) == 0)
            return cluster;
    }
    return NULL;
}

const HookSpec *config_hook(const Config *config, const char *name)
{
    for (guint i = 0; i < config->hooks->len; i++) {
        const HookSpec *hook = g_ptr_array_index(config->hooks, i);
        if (g_ascii_strcasecmp(hook->name, name) == 0)
            return hook;
    }
    return NULL;
}

const char *config_filter(const Config *config, const char *name)
{
    for (guint i = 0; i < config->filters->len; i++) {
        const ConfigPair *pair = &g_array_index(config->filters, ConfigPair, i);
        if (g_ascii_strcasecmp(pair->name, name) == 0 && *pair->value)
            return pair->value;
    }
    return NULL;
}
