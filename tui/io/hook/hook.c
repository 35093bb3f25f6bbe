#include "ward/io/hook/hook.h"

#include "hook_sql.h"
#include "mail.h"
#include "ward/io/hook/http.h"
#include "ward/io/hook/process.h"
#include "ward/io/log.h"

#include <string.h>

static const char IDEMPOTENCY_KEY[] = "idempotency_key";

struct Hook {
    HookSpec *spec;
    GMutex lock; /* for the connection: one of the next two */
    Http *http;
    HookSql *sql;
};

static void add_secrets(const HookSpec *spec)
{
    log_add_secret(spec->password);
    for (guint i = 0; i < spec->headers->len; i++) {
        g_auto(GStrv) header = g_strsplit(spec->headers->pdata[i], ":", 2);
        if (!g_regex_match_simple("auth|key|token|secret|cookie|password|signature", header[0],
                                  G_REGEX_RAW | G_REGEX_CASELESS, 0))
            continue;
        /* The last word, since a server may quote a token without its "Bearer". */
        const char *space = strrchr(g_strstrip(header[1]), ' ');
        log_add_secret(space ? space + 1 : header[1]);
    }
    /* The URL of a chat webhook is its password. */
    log_add_secret(spec->url);
}

Hook *hook_new(const HookSpec *spec, const char *hospital_database, GError **error)
{
    if (!hook_spec_check(spec, error))
        return NULL;
    add_secrets(spec);
    Hook *hook = g_new0(Hook, 1);
    hook->spec = hook_spec_copy(spec);
    g_mutex_init(&hook->lock);
    if (spec->url)
        hook->http = http_new();
    if (spec->sql)
        hook->sql = hook_sql_new(hook->spec, spec->database && *spec->database ? spec->database
                                                                               : hospital_database);
    return hook;
}

void hook_free(Hook *hook)
{
    if (!hook)
        return;
    http_free(hook->http);
    hook_sql_free(hook->sql);
    hook_spec_free(hook->spec);
    g_mutex_clear(&hook->lock);
    g_free(hook);
}

const HookSpec *hook_spec(const Hook *hook)
{
    return hook->spec;
}

static const char *text_of(const HookValue *values, const char *name)
{
    const HookValue *value = hook_value(values, name);
    return value ? value->text : NULL;
}

/* NULL, or why the URL cannot be made. */
static Outcome *expand_url(GString *url, const char *pattern, const HookValue *values)
{
    while (*pattern) {
        gsize size =
            *pattern == '{' ? strspn(pattern + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
        if (size == 0 || pattern[size + 1] != '}') {
            g_string_append_c(url, *pattern++);
            continue;
        }
        g_autofree char *name = g_strndup(pattern + 1, size);
        const char *text = text_of(values, name);
        if (!text || !*text)
            return outcome_new(OUTCOME_REFUSED, "not sent: there is no value for {%s}", name);
        /* Like an empty value, these would address some other resource. */
        if (strcmp(text, ".") == 0 || strcmp(text, "..") == 0)
            return outcome_new(OUTCOME_REFUSED, "not sent: {%s} cannot be \"%s\"", name, text);
        g_string_append_uri_escaped(url, text, NULL, false);
        pattern += size + 2;
    }
    return NULL;
}

static Outcome *call_http(const Hook *hook, const HookValue *values, GBytes *body,
                          GCancellable *cancellable)
{
    const HookSpec *spec = hook->spec;
    g_autoptr(GString) url = g_string_new(NULL);
    Outcome *refusal = expand_url(url, spec->url, values);
    if (refusal)
        return refusal;

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < spec->headers->len; i++)
        g_strv_builder_add(builder, spec->headers->pdata[i]);
    const char *key = text_of(values, IDEMPOTENCY_KEY);
    if (key) {
        g_autofree char *header = g_strconcat("Idempotency-Key: ", key, NULL);
        g_strv_builder_add(builder, header);
    }
    g_auto(GStrv) headers = g_strv_builder_end(builder);
    HttpRequest request = {.url = url->str,
                           .method = spec->method,
                           .headers = (const char *const *)headers,
                           .user = spec->user,
                           .password = spec->password,
                           .tls = spec->tls,
                           .body = body,
                           .timeout = spec->timeout,
                           .max_size = spec->max_size};
    return http_send(hook->http, &request, cancellable);
}

static Outcome *call_command(const HookSpec *spec, const HookValue *values, GBytes *body,
                             GCancellable *cancellable)
{
    g_autoptr(GPtrArray) environment = g_ptr_array_new_with_free_func(g_free);
    for (; values->name; values++) {
        g_autofree char *name = g_ascii_strup(values->name, -1);
        if (values->text)
            g_ptr_array_add(environment, g_strdup_printf("WARD_%s=%s", name, values->text));
    }
    g_ptr_array_add(environment, NULL);
    Process process = {.argv = (const char *const *)spec->command,
                       .environment = (const char *const *)environment->pdata,
                       .input = body,
                       .timeout = spec->timeout,
                       .max_size = spec->max_size};
    return process_run(&process, cancellable);
}

static Outcome *call_mail(const HookSpec *spec, const HookValue *values, GBytes *body,
                          GCancellable *cancellable)
{
    const char *subject = text_of(values, "subject");
    Mail mail = {.server = spec->smtp,
                 .user = spec->user,
                 .password = spec->password,
                 .tls = spec->tls,
                 .from = spec->from,
                 .to = (const char *const *)spec->to,
                 .subject = subject ? subject : "ward",
                 .body = body,
                 .timeout = spec->timeout};
    return mail_send(&mail, cancellable);
}

Outcome *hook_call(Hook *hook, const HookValue *values, GBytes *body, const char *idempotency_key,
                   GCancellable *cancellable)
{
    g_autoptr(GArray) list = g_array_new(true, true, sizeof(HookValue));
    for (; values && values->name; values++)
        g_array_append_vals(list, values, 1);
    g_array_append_vals(list, &(HookValue){IDEMPOTENCY_KEY, idempotency_key}, 1);
    const HookValue *all = &g_array_index(list, HookValue, 0);

    g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&hook->lock);
    if (g_cancellable_is_cancelled(cancellable))
        return outcome_new(OUTCOME_UNDELIVERED, "not sent: cancelled");
    if (hook->spec->problem)
        return outcome_new(OUTCOME_UNDELIVERED, "not sent: %s", hook->spec->problem);
    if (hook->sql)
        return hook_sql_call(hook->sql, all, body, cancellable);
    if (hook->http)
        return call_http(hook, all, body, cancellable);
    if (hook->spec->command)
        return call_command(hook->spec, all, body, cancellable);
    return call_mail(hook->spec, all, body, cancellable);
}
