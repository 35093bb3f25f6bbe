#include "ward/io/hook/hook.h"

#include "mail.h"
#include "ward/core/error.h"

#include <string.h>

HookSpec *hook_spec_new(const char *name)
{
    HookSpec *spec = g_new0(HookSpec, 1);
    spec->name = g_strdup(name);
    spec->headers = g_ptr_array_new_with_free_func(g_free);
    spec->timeout = HOOK_DEFAULT_TIMEOUT;
    spec->max_size = HOOK_DEFAULT_MAX_SIZE;
    spec->concurrency = 1;
    return spec;
}

HookSpec *hook_spec_copy(const HookSpec *spec)
{
    HookSpec *copy = hook_spec_new(spec->name);
    copy->problem = g_strdup(spec->problem);
    copy->sql = g_strdup(spec->sql);
    copy->database = g_strdup(spec->database);
    copy->url = g_strdup(spec->url);
    copy->method = g_strdup(spec->method);
    for (guint i = 0; i < spec->headers->len; i++)
        g_ptr_array_add(copy->headers, g_strdup(spec->headers->pdata[i]));
    copy->command = g_strdupv(spec->command);
    copy->smtp = g_strdup(spec->smtp);
    copy->from = g_strdup(spec->from);
    copy->to = g_strdupv(spec->to);
    copy->user = g_strdup(spec->user);
    copy->password = g_strdup(spec->password);
    copy->tls = spec->tls;
    copy->timeout = spec->timeout;
    copy->max_size = spec->max_size;
    copy->concurrency = spec->concurrency;
    return copy;
}

void hook_spec_free(HookSpec *spec)
{
    if (!spec)
        return;
    g_free(spec->name);
    g_free(spec->problem);
    g_free(spec->sql);
    g_free(spec->database);
    g_free(spec->url);
    g_free(spec->method);
    g_ptr_array_unref(spec->headers);
    g_strfreev(spec->command);
    g_free(spec->smtp);
    g_free(spec->from);
    g_strfreev(spec->to);
    g_free(spec->user);
    g_free(spec->password);
    g_free(spec);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static const char *fault_of_url(const HookSpec *spec)
{
    if (!matches("^https?://[^/?#]", spec->url))
        return "url must start with http:// or https:// and a host";
    /* An entry must never choose the server that gets the credentials. */
    if (matches("^https?://[^/?#]*[{]", spec->url))
        return "url may have {placeholders} only in its path and query";
    if (spec->method && !matches("\\A[a-z]+\\z", spec->method))
        return "method must be one word, such as POST";
    for (guint i = 0; i < spec->headers->len; i++) {
        if (!matches("\\A[a-z0-9_.-]+:[^\\r\\n]*\\z", spec->headers->pdata[i]))
            return "a header needs a plain name, and a value on one line";
    }
    return NULL;
}

static const char *fault_of_smtp(const HookSpec *spec)
{
    if (!matches("^smtps?://[^/]", spec->smtp))
        return "smtp must start with smtp:// or smtps:// and a host";
    if (!spec->from || !mail_is_address(spec->from))
        return "from must be an address of the form name@domain";
    bool valid = spec->to && spec->to[0];
    for (char **to = spec->to; valid && *to; to++)
        valid = mail_is_address(*to);
    return valid ? NULL : "to must list addresses of the form name@domain";
}

static const char *fault_of(const HookSpec *spec)
{
    if (!!spec->sql + !!spec->url + !!spec->command + !!spec->smtp != 1)
        return "needs exactly one of sql, url, command and smtp";
    if (spec->timeout <= 0 || spec->max_size == 0)
        return "timeout and max_size must be above zero";
    if (spec->url)
        return fault_of_url(spec);
    if (spec->smtp)
        return fault_of_smtp(spec);
    if (spec->command)
        return spec->command[0] ? NULL : "command is empty";
    return *spec->sql ? NULL : "sql is empty";
}

bool hook_spec_check(const HookSpec *spec, GError **error)
{
    const char *fault = spec->problem ? NULL : fault_of(spec);
    return !fault || error_set(error, ERROR_INVALID, "hook %s: %s", spec->name, fault);
}

const HookValue *hook_value(const HookValue *values, const char *name)
{
    for (; values && values->name; values++) {
        if (g_ascii_strcasecmp(values->name, name) == 0)
            return values;
    }
    return NULL;
}
