#include "ward/io/hook/hook_destination.h"

#include <libpq-fe.h>
#include <string.h>

/* With its NUL, which keeps neighbours apart. */
static void add(GChecksum *sum, const char *text)
{
    g_checksum_update(sum, (const guchar *)(text ? text : ""), text ? (gssize)strlen(text) + 1 : 1);
}

static char *database_place(const char *conninfo)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", "dbname", NULL};
    if (!conninfo || !*conninfo)
        return g_strdup("runs a statement in the hospital's database");
    GString *place = g_string_new("runs a statement in");
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (option->val && g_strv_contains(keywords, option->keyword))
            g_string_append_printf(place, " %s=%s", option->keyword, option->val);
    }
    if (!options) /* libpq takes a bare word for a database's name */
        g_string_append(place, strpbrk(conninfo, "=:") ? " an unreadable conninfo" : " dbname=");
    if (!strpbrk(conninfo, "=:"))
        g_string_append(place, conninfo);
    PQconninfoFree(options);
    return g_string_free(place, false);
}

/* The path counts, but is not shown: a webhook's is often its secret. */
static char *url_place(const char *verb, const char *url, GChecksum *sum)
{
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    const int scheme = (int)(host - url);
    const char *path = host + strcspn(host, "/?#");
    const char *login_end = g_strrstr_len(host, path - host, "@");
    host = login_end ? login_end + 1 : host;
    add(sum, path);
    return g_strdup_printf("%s %.*s%.*s", verb, scheme, url, (int)(path - host), host);
}

static bool is_credential(const char *header)
{
    return g_regex_match_simple("^[^:]*(auth|token|key|secret|cookie|sign)", header,
                                G_REGEX_CASELESS, 0);
}

HookDestination hook_destination(const HookSpec *spec)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    char *place = spec->sql    ? database_place(spec->database)
                  : spec->url  ? url_place("calls", spec->url, sum)
                  : spec->smtp ? url_place("mails through", spec->smtp, sum)
                               : g_strconcat("runs ", spec->command[0], NULL);
    add(sum, place);
    add(sum, spec->sql);
    add(sum, spec->method);
    for (GStrv word = spec->command ? spec->command : spec->to; word && *word; word++)
        add(sum, *word);
    for (guint i = 0; i < spec->headers->len; i++) {
        if (!is_credential(spec->headers->pdata[i]))
            add(sum, spec->headers->pdata[i]);
    }
    return (HookDestination){g_strdup(g_checksum_get_string(sum)), place};
}

void hook_destination_clear(HookDestination *destination)
{
    g_free(destination->digest);
    g_free(destination->place);
}
