#include "ward/core/rules/rules.h"

#include "rules_schema.h"
#include "ward/core/cause/reason.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/names.h"
#include "ward/core/rules/links.h"
#include "ward/core/rules/route_fields.h"

#include <string.h>

/* Checking a route compares it with all the others. */
enum { MOST_ROUTE_GLOBS = 2000 };

static bool require(const IniSection *section, const char *name, GError **error)
{
    return (ini_has(section, name) && ini_text(section, name)) ||
           ini_fail(section, name, error, "[%s %s] needs a value for '%s'", section->schema->kind,
                    section->label, name);
}

/* An empty list would otherwise pass for a rule that is in force. */
static bool refuse_empty(const IniSection *section, const char *name, GError **error)
{
    return !ini_has(section, name) || ini_list(section, name) ||
           ini_fail(section, name, error, "%s: the list is empty\nhint: fill it or remove the line",
                    name);
}

static bool refuse_zero(const IniSection *section, const char *name, GError **error)
{
    return ini_integer(section, name, 1) != 0 ||
           ini_fail(section, name, error, "%s: must be more than 0", name);
}

static bool read_plain_sections(Rules *rules, GError **error)
{
    const IniSection *approval = ini_section(rules->file, "approval", NULL);
    rules->emergency = ini_integer(approval, "emergency", false);
    const IniSection *replay = ini_section(rules->file, "replay", NULL);
    rules->replay = (ReplayRules){
        .rate = ini_integer(replay, "rate", NONE),
        .canary = ini_integer(replay, "canary", NONE),
        .max_returns = ini_number(replay, "max_returns", 0),
    };
    const IniSection *causes = ini_section(rules->file, "causes", NULL);
    return refuse_zero(approval, "expires", error) && refuse_zero(causes, "per_route", error) &&
           links_check(ini_section(rules->file, "links", NULL), error);
}

static char *after_prefix(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return g_ascii_strncasecmp(text, prefix, length) == 0 ? g_strdup(text + length) : NULL;
}

static bool read_place(const IniSection *section, const char *name, FieldPlace *place,
                       GError **error)
{
    const char *text = ini_text(section, name);
    if (!text)
        return true;
    place->header = after_prefix(text, "header:");
    place->path = after_prefix(text, "json:");
    char *within = place->header ? strstr(place->header, ":json:") : NULL;
    if (within) {
        place->path = g_strdup(within + strlen(":json:"));
        *within = '\0';
    }
    return (place->header ? *place->header != '\0' : place->path != NULL) ||
           ini_fail(section, name, error,
                    "%s: '%s' is not a place in a record\nhint: write header:NAME or json:PATH",
                    name, text);
}

static bool check_place(const IniSection *section, const char *name, GError **error)
{
    FieldPlace place = {0};
    const bool valid =
        read_place(section, name, &place, error) &&
        (!place.header || !place.path ||
         ini_fail(section, name, error, "%s: only a [dialect] reads JSON inside a header", name));
    g_free(place.header);
    g_free(place.path);
    return valid;
}

static bool check_input(const RouteRules *route, const IniSection *section, GError **error)
{
    const char *input = rules_input_names[route->input];
    const bool fetches = route->input == INPUT_FETCH || route->input == INPUT_FETCH_OR_STORED;
    const bool reads_store = route->input == INPUT_STORED || route->input == INPUT_FETCH_OR_STORED;
    if (fetches && !route->fetch_hook)
        return ini_fail(section, "input", error, "input = %s needs a fetch_hook", input);
    if (reads_store && !route->store_payload)
        return ini_fail(section, "store_payload", error,
                        "input = %s needs the payload that store_payload = no drops\n"
                        "hint: set input to fetch or reference",
                        input);
    return true;
}

static bool check_route(const Rules *rules, const IniSection *section, guint *globs_seen,
                        GError **error)
{
    if (!refuse_empty(section, "match", error) || !check_place(section, "kind", error) ||
        !route_fields_check(section, error))
        return false;
    if (ini_text(section, "target") && ini_text(section, "target_hook"))
        return ini_fail(section, "target_hook", error,
                        "a route has a target or a target_hook, not both");
    const char *const label[] = {section->label, NULL};
    const char *const *globs = ini_has(section, "match") ? ini_list(section, "match") : label;
    /* A glob, taken as a route, is matched by the wider sections that it inherits from. */
    for (; *globs; globs++) {
        if (++*globs_seen > MOST_ROUTE_GLOBS)
            return ini_fail(section, "match", error,
                            "the rules name more than %d routes\nhint: cover several with a *",
                            MOST_ROUTE_GLOBS);
        const RouteRules route = rules_route(rules, *globs);
        if (!check_input(&route, section, error))
            return false;
    }
    return true;
}

static bool check_policy_keys(const IniSection *section, PolicyKind kind, GError **error)
{
    static const char *const optional[] = {"delay",     "step",      "factor", "jitter",
                                           "min_delay", "max_delay", "delays", "max_attempts",
                                           "max_age",   "cooldown",  NULL};
    static const char *const limits[] = {"max_attempts", "max_age", "cooldown", NULL};
    static const struct {
        const char *needs;
        const char *takes[5];
    } kinds[] = {
        [POLICY_CONTINUOUS] = {NULL, {"delay", "jitter"}},
        [POLICY_TIMES] = {"max_attempts", {"delay", "jitter"}},
        [POLICY_SCHEDULE] = {"delay", {"delay", "jitter"}},
        [POLICY_LINEAR] = {"step", {"delay", "step", "jitter", "max_delay"}},
        [POLICY_EXPONENTIAL] = {NULL, {"delay", "factor", "jitter", "max_delay"}},
        [POLICY_RANDOM] = {"max_delay", {"min_delay", "max_delay"}},
        [POLICY_DELAYS] = {"delays", {"delays", "jitter"}},
        [POLICY_ABORT] = {NULL, {NULL}},
    };
    for (const char *const *name = optional; *name; name++) {
        const bool applies = names_find(kinds[kind].takes, *name) >= 0 ||
                             (kind != POLICY_ABORT && names_find(limits, *name) >= 0);
        if (!applies && ini_has(section, *name))
            return ini_fail(section, *name, error, "'%s' has no meaning for kind = %s", *name,
                            rules_policy_names[kind]);
    }
    return !kinds[kind].needs || require(section, kinds[kind].needs, error);
}

static bool check_delays(const IniSection *section, PolicyKind kind, GError **error)
{
    const Duration max_delay = ini_integer(section, "max_delay", NONE);
    if (ini_number(section, "factor", 1) < 1)
        return ini_fail(section, "factor", error, "factor: must be at least 1");
    if (kind == POLICY_DELAYS && ini_value(section, "delays")->durations->len == 0)
        return ini_fail(section, "delays", error, "delays: the list is empty");
    if (kind == POLICY_RANDOM && max_delay < ini_integer(section, "min_delay", 0))
        return ini_fail(section, "max_delay", error,
                        "max_delay: must be a duration of at least min_delay");
    if (ini_has(section, "delay") && max_delay != NONE &&
        max_delay < ini_integer(section, "delay", 0))
        return ini_fail(section, "max_delay", error, "max_delay: must be at least delay");
    return (kind != POLICY_EXPONENTIAL || refuse_zero(section, "delay", error)) &&
           refuse_zero(section, "max_attempts", error);
}

static bool check_policy(const IniSection *section, GError **error)
{
    if (!require(section, "kind", error) || !refuse_empty(section, "route", error) ||
        !refuse_empty(section, "reason", error))
        return false;
    const PolicyKind kind = (PolicyKind)ini_integer(section, "kind", NONE);
    return check_policy_keys(section, kind, error) && check_delays(section, kind, error);
}

static bool check_alert(const IniSection *section, GError **error)
{
    static const char *const needs[ALERT_COUNT] = {
        [ALERT_BACKLOG] = "above",
        [ALERT_OLDEST] = "after",
        [ALERT_ARRIVALS] = "above",
        [ALERT_LAG] = "above",
    };
    if (!require(section, "when", error) || !refuse_empty(section, "route", error))
        return false;
    const AlertWhen when = (AlertWhen)ini_integer(section, "when", NONE);
    if (ini_has(section, "by") && when != ALERT_BACKLOG && when != ALERT_OLDEST &&
        when != ALERT_ARRIVALS)
        return ini_fail(section, "by", error,
                        "by: only backlog, oldest and arrivals count routes together\n"
                        "hint: remove the line; this alert already fires for each of its subjects");
    return (!needs[when] || require(section, needs[when], error)) &&
           refuse_zero(section, "window", error);
}

static bool read_reason(Rules *rules, const IniSection *section, GError **error)
{
    if (!require(section, "reason", error))
        return false;
    const char *message = ini_text(section, "message");
    ReasonRule *rule = g_new(ReasonRule, 1);
    *rule = (ReasonRule){
        .route = g_strdup(ini_text(section, "route")),
        .exception = g_strdup(ini_text(section, "exception")),
        .message = message ? g_regex_new(message, 0, 0, NULL) : NULL,
        .reason = (Reason)ini_integer(section, "reason", NONE),
    };
    g_ptr_array_add(rules->reasons, rule);
    return rule->route || rule->exception || rule->message ||
           ini_fail(section, NULL, error, "[reason %s] needs a route, an exception or a message",
                    section->label);
}

static bool read_dialect(Rules *rules, const IniSection *section, GError **error)
{
    static const unsigned telling = SET_OF(DIALECT_TOPIC) | SET_OF(DIALECT_EXCEPTION) |
                                    SET_OF(DIALECT_MESSAGE) | SET_OF(DIALECT_TRACE) |
                                    SET_OF(DIALECT_PAYLOAD);
    if (dialect_is_reserved(section->label))
        return ini_fail(section, NULL, error, "dialect '%s' is built in\nhint: choose another name",
                        section->label);
    CustomDialect *dialect = custom_dialect_new(section->label);
    g_ptr_array_add(rules->dialects, dialect);
    dialect->source = g_strdup(ini_text(section, "source"));
    dialect->key_nesting = (Nesting)ini_integer(section, "key_encoding", NONE);
    dialect->payload_nesting = (Nesting)ini_integer(section, "payload_encoding", NONE);
    dialect->strip = g_strdupv(ini_value(section, "strip")->list);
    dialect->headers_in_base64 = ini_integer(section, "headers_encoding", NONE) == 1;
    if (!read_place(section, "headers", &dialect->headers, error))
        return false;
    bool recognisable = false;
    bool only_strips = dialect->strip && *dialect->strip && !ini_text(section, "headers");
    for (size_t field = 0; field < DIALECT_FIELD_COUNT; field++) {
        if (!read_place(section, dialect_field_names[field], &dialect->fields[field], error))
            return false;
        recognisable |= SET_HAS(telling, field) && ini_text(section, dialect_field_names[field]);
        only_strips &= !ini_text(section, dialect_field_names[field]);
    }
    return recognisable || only_strips ||
           ini_fail(
               section, NULL, error,
               "[dialect %s] needs a topic, exception, message, trace or payload, or strip alone",
               section->label);
}

/* The first team that matches a route owns it, so a glob within an earlier team's has no effect. */
static bool check_team_route(const Rules *rules, const IniSection *section, const char *glob,
                             GError **error)
{
    for (guint i = 0; g_ptr_array_index(rules->file->sections, i) != section; i++) {
        const IniSection *earlier = g_ptr_array_index(rules->file->sections, i);
        if (rules_section_kind(earlier) == SECTION_TEAM &&
            rules_match(ini_list(earlier, "routes"), glob))
            return ini_fail(
                section, "routes", error,
                "routes: team %s already owns '%s'\n"
                "hint: a route has one team, the first that matches; put the narrower first",
                earlier->label, glob);
    }
    return true;
}

static bool read_team(Rules *rules, const IniSection *section, guint *globs_seen, GError **error)
{
    static const char *const reserved[] = {"me", "none", NULL};
    rules->has_teams = true;
    if (names_find(reserved, section->label) >= 0)
        return ini_fail(section, NULL, error,
                        "team:%s already has a meaning in filters\nhint: choose another name",
                        section->label);
    if (!require(section, "routes", error) || !refuse_empty(section, "routes", error) ||
        !refuse_empty(section, "approvers", error) || !refuse_empty(section, "reporters", error))
        return false;
    if (!ini_list(section, "members") && !ini_list(section, "approvers"))
        return ini_fail(section, "members", error,
                        "[team %s] needs members\nhint: name logins, or PostgreSQL roles",
                        section->label);
    for (const char *const *glob = ini_list(section, "routes"); *glob; glob++) {
        if (++*globs_seen > MOST_ROUTE_GLOBS)
            return ini_fail(section, "routes", error,
                            "the teams name more than %d routes\nhint: cover several with a *",
                            MOST_ROUTE_GLOBS);
        if (!check_team_route(rules, section, *glob, error))
            return false;
    }
    return true;
}

static bool read_labelled_sections(Rules *rules, GError **error)
{
    guint route_globs = 0;
    guint team_globs = 0;
    bool ok = true;
    for (guint i = 0; ok && i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        const RulesSection kind = rules_section_kind(section);
        if (kind == SECTION_ROUTE)
            ok = check_route(rules, section, &route_globs, error);
        else if (kind == SECTION_POLICY)
            ok = check_policy(section, error);
        else if (kind == SECTION_ALERT)
            ok = check_alert(section, error);
        else if (kind == SECTION_REASON)
            ok = read_reason(rules, section, error);
        else if (kind == SECTION_DIALECT)
            ok = read_dialect(rules, section, error);
        else if (kind == SECTION_TEAM)
            ok = read_team(rules, section, &team_globs, error);
    }
    return ok;
}

static bool read_mask(Rules *rules, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        if (rules_section_kind(section) != SECTION_PATTERN)
            continue;
        if (!require(section, "pattern", error))
            return false;
        g_strv_builder_add(builder, ini_text(section, "pattern"));
    }
    g_auto(GStrv) patterns = g_strv_builder_end(builder);
    const IniSection *names = ini_section(rules->file, "mask", NULL);
    rules->mask = mask_new(ini_list(names, "fields"), ini_list(names, "headers"),
                           (const char *const *)patterns, error);
    return rules->mask != NULL;
}

static void free_reason(gpointer rule)
{
    reason_rule_free(rule);
}

static void free_dialect(gpointer dialect)
{
    custom_dialect_free(dialect);
}

Rules *rules_parse(const char *name, const char *text, gssize length, GError **error)
{
    g_autoptr(Rules) rules = g_atomic_rc_box_new0(Rules);
    rules->reasons = g_ptr_array_new_with_free_func(free_reason);
    rules->dialects = g_ptr_array_new_with_free_func(free_dialect);
    rules->file = ini_read(name, text, length, rules_schemas, error);
    if (!rules->file || !read_plain_sections(rules, error) ||
        !read_labelled_sections(rules, error) || !read_mask(rules, error))
        return NULL;
    return g_steal_pointer(&rules);
}

static void clear_rules(gpointer data)
{
    Rules *rules = data;
    g_ptr_array_unref(rules->reasons);
    g_ptr_array_unref(rules->dialects);
    mask_free(rules->mask);
    ini_free(rules->file);
}

Rules *rules_ref(Rules *rules)
{
    return g_atomic_rc_box_acquire(rules);
}

void rules_unref(Rules *rules)
{
    if (rules)
        g_atomic_rc_box_release_full(rules, clear_rules);
}
