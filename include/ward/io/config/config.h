/* One person's or one machine's settings (docs/reference/config.md). A Config never changes once
 * loaded, so threads may share it. Every pointer below is borrowed from it; an unset string is
 * NULL; env: and file: values are already resolved. */
#pragma once

#include "ward/core/rules/ini.h"
#include "ward/io/hook/hook.h"

/* A kind of section, [KIND NAME], each of which is one cluster of a transport. */
typedef struct {
    const char *kind;
    const IniKey *keys;  /* with `queues`; for TLS also ca_file, cert_file and key_file */
    const char *address; /* the one key that it needs, which --KIND and WARD_KIND give too */
    const char *value;   /* these two are the help of --KIND */
    const char *help;
} SectionKind;

/* The kind that the config reads by itself, with the keys of the default cluster. */
#define CONFIG_CLUSTER "cluster"

/* Starts the stand-in for the id of brokers that give none. Their section's label follows. */
#define CLUSTER_NO_IDENTITY "none:"

/* What the command line said. NULL is not given; lists end in NULL. */
typedef struct {
    const char *path; /* --config */
    const char *context;
    const char *database;
    const char *brokers;
    const char *topics;
    const char *const *properties;     /* -X, each "name=value" */
    const char *const *property_files; /* -F */
    const SectionKind *const *kinds;
    const char *const *addresses; /* --KIND, or NULL, for each of the kinds */
    const char *queues;
    const char *listen;
    bool read_only;
} ConfigOverrides;

typedef struct {
    const char *name;
    const char *value;
    int line; /* in the config file; 0 when it came from elsewhere */
} ConfigPair;

typedef enum { START_EARLIEST, START_NOW, START_TIME, START_GROUP } StartKind;

/* Where a new source begins. */
typedef struct {
    StartKind kind;
    Instant time;      /* for START_TIME */
    const char *group; /* for START_GROUP */
} ConfigStart;

typedef struct {
    const char *kind;     /* of its section */
    const char *name;     /* "default" for the unnamed one; its kind for one from a flag */
    const char *brokers;  /* its address, without a login */
    const char *identity; /* the id that its brokers must have; NULL, as when loaded, for any */
    const char *const *topics; /* names and ^regexes; NULL for the usual dead-letter names */
    ConfigStart start;
    const char *token_command;
    GArray *properties; /* of ConfigPair, each name once: for librdkafka, or config_setting() */
    const IniSection *section; /* these two only for a SectionKind's */
    TlsFiles tls;
    const char *registry;
    const char *registry_user;
    const char *registry_password;
    TlsFiles registry_tls;
} ClusterConfig;

/* An existing dead-letter table. */
typedef struct {
    const char *name;
    const char *problem;  /* why its database's secret cannot be had here; then nothing is read */
    const char *database; /* NULL for the hospital's own */
    const char *query;
    const char *requeue;
    const char *route; /* the table's name unless set */
    Duration every;
    Duration late; /* how long after its failed_at a row may appear; NONE if it is not known */
} TableConfig;

typedef struct {
    const char *path;     /* of the file that was read, or NULL */
    const char *context;  /* the one in use, or NULL */
    const char *database; /* a conninfo or URI; NULL leaves it to libpq's environment */
    bool has_database;    /* database is set, or libpq's environment names one */
    GArray *clusters;     /* of ClusterConfig: those in use that have brokers, the default first */
    ClusterConfig default_cluster; /* even without brokers: a console needs only its registry */
    const char *theme;
    const char *colour; /* of the header, as typed */
    GTimeZone *zone;
    bool utc;
    bool mouse;
    bool read_only;
    const char *archive_dir;
    const char *const *descriptors; /* paths of Protobuf descriptor files; NULL without any */
    const char *listen;
    GPtrArray *hooks;   /* of HookSpec */
    GArray *tables;     /* of TableConfig */
    GArray *keys;       /* of ConfigPair */
    GArray *filters;    /* of ConfigPair */
    GPtrArray *secrets; /* of char *: the values that logs must redact */

    /* What the pointers above point into. */
    IniFile *file;
    GArray *schemas;
    GPtrArray *implied; /* of IniFile: the sections that flags stand for */
    GStringChunk *strings;
    GPtrArray *lists;
} Config;

/* A missing file is an error only when --config or WARD_CONFIG named it. Errors never quote a
 * secret. */
Config *config_load(const ConfigOverrides *overrides, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* A key of a SectionKind's section, resolved; or NULL. */
const char *config_setting(const ClusterConfig *cluster, const char *name);

/* The environment variable that stands for --KIND. Owned by the caller. */
char *config_variable(const SectionKind *kind);

/* NULL when there is none of that name, in any letter case. The first is a CONFIG_CLUSTER. */
const ClusterConfig *config_cluster(const Config *config, const char *name);
const HookSpec *config_hook(const Config *config, const char *name);
const char *config_filter(const Config *config, const char *name);

/* The text of a rules, config or theme file, for ini_read(); stops reading past INI_MOST_BYTES.
 * Owned by the caller. A missing file is ERROR_NOT_FOUND. */
char *config_read_file(const char *path, gssize *length, GError **error);
