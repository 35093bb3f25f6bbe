/* The doctor's checks of hooks and tables. No hook is called, since a call may have an effect. */
#include "doctor_findings.h"

#include "ward/io/registry/descriptors.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Returns false when it found a fault. */
static bool check_tls(Doctor *doctor, const char *check, const char *owner, const TlsFiles *tls)
{
    const char *const paths[] = {tls->ca_file, tls->cert_file, tls->key_file};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (paths[i] && access(paths[i], R_OK) != 0) {
            doctor_find(doctor, VERDICT_FAIL, check, "%s: cannot read %s: %s", owner, paths[i],
                        g_strerror(errno));
            return false;
        }
    }
    return true;
}

static void check_hook(Doctor *doctor, const HookSpec *hook)
{
    g_autofree char *program = hook->command ? g_find_program_in_path(hook->command[0]) : NULL;
    if (hook->problem)
        doctor_find(doctor, VERDICT_FAIL, "hooks", "%s: %s", hook->name, hook->problem);
    else if (hook->command && !program)
        doctor_find(doctor, VERDICT_FAIL, "hooks",
                    "%s: there is no program %s\nhint: give its whole path, and make it executable",
                    hook->name, hook->command[0]);
    else if (check_tls(doctor, "hooks", hook->name, &hook->tls))
        doctor_find(doctor, VERDICT_OK, "hooks", "%s: its settings are complete; it was not called",
                    hook->name);
}

void doctor_check_hooks(Doctor *doctor, const Config *config, Hospital *hospital)
{
    for (guint i = 0; i < config->hooks->len; i++)
        check_hook(doctor, g_ptr_array_index(config->hooks, i));
    const Reach reach = {config, NULL, hospital, doctor->cancellable, NULL};
    for (const Transport *const *each = transports; *each; each++) {
        if ((*each)->examine && !SET_HAS((*each)->traits, TRAIT_CLUSTERS))
            (*each)->examine(&reach, NULL, &doctor->examiner);
    }
    g_autoptr(GError) problem = NULL;
    if (config->descriptors && !descriptors_load(config, &problem))
        doctor_find(doctor, VERDICT_FAIL, "config", "%s", problem->message);
    check_tls(doctor, "config", "the registry", &config->default_cluster.registry_tls);
    for (guint i = 0; i < config->clusters->len; i++) {
        const ClusterConfig *cluster = &g_array_index(config->clusters, ClusterConfig, i);
        if (cluster->name != config->default_cluster.name)
            check_tls(doctor, "config", cluster->name,
                      cluster->section ? &cluster->tls : &cluster->registry_tls);
    }
}

static void check_named(Doctor *doctor, const Config *config, const IniSection *section,
                        const char *key, const char *hook)
{
    if (hook && *hook && !config_hook(config, hook))
        doctor_find(doctor, VERDICT_WARN, "rules",
                    "[%s %s] names %s as its %s, and this config has no such hook\n"
                    "hint: add [hook %s] to the config of whoever calls it",
                    section->schema->kind, section->label, hook, key, hook);
}

static void check_message(Doctor *doctor, const Config *config, const IniSection *section,
                          const char *name)
{
    g_autoptr(GError) problem = NULL;
    if (name && *name && !descriptors_message(config, name, &problem))
        doctor_find(doctor, VERDICT_WARN, "rules", "[route %s] is Protobuf, but %s", section->label,
                    problem->message);
}

void doctor_check_rules(Doctor *doctor, const Config *config, const Rules *rules, bool is_worker)
{
    for (guint i = 0; i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        for (guint v = 0; v < section->values->len; v++) {
            const IniValue *value = g_ptr_array_index(section->values, v);
            if (g_str_has_prefix(value->name, "protobuf"))
                check_message(doctor, config, section, value->text);
            /* A person's ward calls only decoders, and a worker all the others. */
            if (!is_worker && strcmp(value->name, "decoder_hook") != 0)
                continue;
            if (g_str_has_suffix(value->name, "_hook"))
                check_named(doctor, config, section, value->name, value->text);
            for (char **hook = value->list; strcmp(value->name, "notify") == 0 && *hook; hook++)
                check_named(doctor, config, section, value->name, *hook);
        }
    }
}
