#include "ward/core/rules/links.h"

#include "ward/core/names.h"
#include "ward/core/template.h"

#include <string.h>

SHAPE_DEFINE(link_shape, Link, FIELD(Link, name, TEXT), FIELD(Link, url, TEXT),
             FIELD(Link, problem, TEXT));

static const char *const placeholders[] = {"trace_id", "key", "correlation_id", "route", "topic",
                                           "group",    NULL};

/* With a host that the rules' author chose, and not a record. */
static bool is_web_address(const char *url)
{
    return url && g_regex_match_simple("^https?://[^\\s/?#{}\\\\]+([/?#][^\\x00-\\x1f\\x7f]*)?\\z",
                                       url, G_REGEX_CASELESS, 0);
}

bool links_check(const IniSection *section, GError **error)
{
    for (guint i = 0; i < section->values->len; i++) {
        const IniValue *link = section->values->pdata[i];
        if (!is_web_address(link->text))
            return ini_fail(
                section, link->name, error,
                "%s: a link starts with https:// or http://, and a host without placeholders",
                link->name);
        g_auto(GStrv) names = template_names(link->text, TEMPLATE_URL);
        for (GStrv name = names; *name; name++) {
            g_autofree char *hint = names_hint(placeholders, *name);
            if (!g_strv_contains(placeholders, *name))
                return ini_fail(section, link->name, error,
                                "%s: unknown placeholder {%s}\nhint: %s", link->name, *name, hint);
        }
    }
    return true;
}

static Link *add_link(Rows *links, const char *name)
{
    Link *link = link_of(row_new(&link_shape));
    link->name = g_strdup(name);
    g_ptr_array_add(links, link);
    return link;
}

Rows *links_fill(const Rules *rules, const json_t *facts)
{
    const GPtrArray *values = ini_section(rules->file, "links", NULL)->values;
    Rows *links = rows_new();
    for (guint i = 0; i < values->len; i++) {
        const IniValue *value = values->pdata[i];
        g_autoptr(GError) problem = NULL;
        Link *link = add_link(links, value->name);
        link->url = template_fill(value->text, TEMPLATE_URL, facts, &problem);
        link->problem = problem ? g_strdup(problem->message) : NULL;
    }
    return links;
}

void links_add(Rows *links, const char *name, const char *url)
{
    if (is_web_address(url) && !strchr(url, ' ') && !strstr(url, MASK_TEXT))
        add_link(links, name)->url = g_strdup(url);
}
