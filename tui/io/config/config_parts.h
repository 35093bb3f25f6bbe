/* What the files that build a Config share. Private to them. */
#pragma once

#include "ward/io/config/config.h"

/* config_value.c. Every string that these give belongs to the config. */

/* NULL when the variable is unset or empty. */
const char *config_getenv(const char *name);
const char *config_keep(Config *config, const char *text);
/* Expands ~/ and makes a relative path start from the config file's folder. */
const char *config_path(Config *config, const char *path);
/* Replaces *value, which may be NULL, when it is env:NAME or file:PATH. */
bool config_resolve(Config *config, const char **value, GError **error);
/* The resolved value of a key, or NULL. */
bool config_lookup(Config *config, const IniSection *section, const char *name, const char **value,
                   GError **error);
void config_add_secret(Config *config, const char *secret);
/* Checks a conninfo, which may be NULL, and lists its password as a secret. */
bool config_check_database(Config *config, const char *database, GError **error);
/* Whether a property or header of that name holds a credential. */
bool config_is_secret_name(const char *name);

/* [ward], then the context in use (or [ward] again). */
typedef struct {
    const IniSection *ward;
    const IniSection *context;
} ConfigLayers;

/* The layer that decides a key. */
static inline const IniSection *config_layer(const ConfigLayers *layers, const char *name)
{
    return ini_has(layers->context, name) ? layers->context : layers->ward;
}

/* config_value.c: the keys PREFIXca_file, PREFIXcert_file and PREFIXkey_file. */
TlsFiles config_tls(Config *config, const ConfigLayers *layers, const char *prefix);

/* config_cluster.c */

#define CONFIG_KAFKA_PREFIX "kafka."

bool config_read_clusters(Config *config, const ConfigLayers *layers,
                          const ConfigOverrides *overrides, GError **error);

/* config_section.c */

bool config_has_section(const Config *config, const ConfigOverrides *overrides, const char *label);
/* `listed` has the labels that are in use, or is NULL when all are. */
bool config_read_sections(Config *config, const char *const *listed,
                          const ConfigOverrides *overrides, GError **error);

/* config_hook.c */

#define CONFIG_HEADER_PREFIX "header."

bool config_read_hook(Config *config, const IniSection *section, GError **error);
bool config_read_table(Config *config, const IniSection *section, GError **error);

/* config.c */

/* The labels of all sections of a kind. Owned by the caller. */
char **config_labels(const Config *config, const char *kind);
/* NULL with an error that names the nearest label. */
const IniSection *config_find_section(const Config *config, const char *kind, const char *label,
                                      GError **error);
