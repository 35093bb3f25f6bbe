#include "ward/core/rules/rules.h"

#include "rules_schema.h"

/* GLib's globs also know ?, which a route may contain. */
static bool glob_matches(const char *glob, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = text;
        } else if (*glob == *text) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (*glob == '*')
        glob++;
    return !*glob;
}

bool rules_match(const char *const *globs, const char *route)
{
    for (size_t i = 0; globs && globs[i]; i++) {
        if (glob_matches(globs[i], route))
            return true;
    }
    return false;
}

/* A key that is set but empty takes an earlier section's value away. */
static void override_text(const char **text, const IniSection *section, const char *name)
{
    if (ini_has(section, name))
        *text = ini_text(section, name);
}

static void override(RouteRules *route, const IniSection *section)
{
    override_text(&route->fetch_hook, section, "fetch_hook");
    override_text(&route->decoder_hook, section, "decoder_hook");
    override_text(&route->protobuf, section, "protobuf");
    override_text(&route->protobuf_key, section, "protobuf_key");
    override_text(&route->kind, section, "kind");
    override_text(&route->runbook, section, "runbook");
    override_text(&route->amount, section, "amount");
    override_text(&route->amount_per, section, "amount_per");
    if (ini_has(section, "fields"))
        route->fields = ini_list(section, "fields");
    route->input = (RouteInput)ini_integer(section, "input", route->input);
    route->store_payload = ini_integer(section, "store_payload", route->store_payload);
}

RouteRules rules_route(const Rules *rules, const char *route)
{
    RouteRules found = {.input = INPUT_STORED, .store_payload = true};
    for (guint i = 0; i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        if (rules_section_kind(section) != SECTION_ROUTE)
            continue;
        const char *const *globs = ini_list(section, "match");
        if (globs ? rules_match(globs, route) : glob_matches(section->label, route))
            override(&found, section);
    }
    return found;
}
