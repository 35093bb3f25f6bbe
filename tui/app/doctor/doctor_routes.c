/* The doctor's checks of the targets and owners in the rules. Nothing is sent. */
#include "doctor_findings.h"
#include "ward/store/approval/rule_targets.h"
#include "ward/store/hospital/users.h"

static bool is_configured(const Config *config, const char *label)
{
    for (guint i = 0; i < config->clusters->len; i++) {
        if (g_ascii_strcasecmp(g_array_index(config->clusters, ClusterConfig, i).name, label) == 0)
            return true;
    }
    return false;
}

static bool find(Target *target, GError **error)
{
    if (target->ops->exists)
        return target->ops->exists(target, error);
    g_autoptr(GArray) ends = target->ops->lanes ? target->ops->lanes->ends(target, error) : NULL;
    return ends || !target->ops->lanes;
}

static void check_target(Doctor *doctor, Targets *targets, const RuleTarget *rule)
{
    g_autofree char *what =
        g_strdup_printf("[route %s] has the target %s", rule->section, rule->said);
    if (!rule->transport) {
        doctor_find(doctor, VERDICT_FAIL, "rules",
                    "%s, and several clusters are called %s\nhint: see: ward cluster list", what,
                    rule->cluster);
        return;
    }
    if (!rule->met && !rule->assumed && !is_configured(doctor->config, rule->cluster)) {
        doctor_find(
            doctor, VERDICT_FAIL, "rules",
            "%s, and there is no cluster %s\nhint: a worker must have met it; see: ward cluster list",
            what, rule->cluster);
        return;
    }
    Target *target = targets_get(targets, (TargetName){rule->transport, rule->cluster, rule->name});
    g_autoptr(GError) error = NULL;
    if (!target && doctor->config->clusters->len > 0)
        doctor_find(
            doctor, VERDICT_WARN, "rules",
            "%s; whether it exists is unknown\nhint: run the doctor where a worker reads cluster %s",
            what, rule->cluster);
    else if (target && !find(target, &error))
        doctor_find(doctor,
                    error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_REFUSED)
                        ? VERDICT_FAIL
                        : VERDICT_WARN,
                    "rules", "%s: %s", what, error->message);
}

static void check_owners(Doctor *doctor, Hospital *hospital)
{
    const GPtrArray *sections = hospital_rules(hospital)->file->sections;
    for (guint i = 0; i < sections->len; i++) {
        const IniSection *section = g_ptr_array_index(sections, i);
        const char *owner =
            g_str_equal(section->schema->kind, "route") ? ini_text(section, "owner") : NULL;
        g_autoptr(GError) error = NULL;
        if (owner && *owner && !users_require_operator(hospital, owner, &error))
            doctor_find(doctor, VERDICT_FAIL, "rules", "[route %s] has the owner %s: %s",
                        section->label, owner, error->message);
    }
}

void doctor_check_routes(Doctor *doctor, Hospital *hospital)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) rules = rule_targets_list(hospital, &error);
    if (!rules)
        doctor_find(doctor, VERDICT_FAIL, "rules", "%s", error->message);
    g_autoptr(Targets) targets = targets_new(doctor->config, hospital);
    for (guint i = 0; rules && i < rules->len; i++)
        check_target(doctor, targets, rule_target_at(rules, i));
    check_owners(doctor, hospital);
}
