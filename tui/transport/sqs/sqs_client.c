#include "sqs_client.h"

#include "sqs_profile.h"
#include "ward/core/span.h"
#include "ward/core/text.h"
#include "ward/io/hook/http.h"

/* Ten messages of 1 MiB, of which JSON may write each byte as six. */
enum { ANSWER_MOST = 64 * 1024 * 1024, DETAIL_MOST = 500 };

struct SqsClient {
    const ClusterConfig *cluster;
    SqsLogin login;
    char *endpoint;
    char *scope;
    Http *lines[SQS_CALLS_AT_ONCE]; /* each made when first needed */
};

SqsClient *sqs_client_new(const ClusterConfig *cluster)
{
    SqsClient *client = g_new(SqsClient, 1);
    const char *region = config_setting(cluster, "region");
    const char *profile = config_setting(cluster, "profile");
    const char *endpoint = config_setting(cluster, "endpoint");
    *client = (SqsClient){
        .cluster = cluster,
        .login = {region, profile, ini_integer(cluster->section, "instance_role", false)},
        .endpoint = endpoint ? g_strdup(endpoint) : sqs_profile_endpoint(profile, "SQS", region),
        .scope = g_strdup_printf("aws:amz:%s:sqs", region),
    };
    return client;
}

void sqs_client_free(SqsClient *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(client->lines); i++)
        http_free(client->lines[i]);
    g_free(client->endpoint);
    g_free(client->scope);
    g_free(client);
}

const ClusterConfig *sqs_client_cluster(const SqsClient *client)
{
    return client->cluster;
}

const SqsLogin *sqs_client_login(const SqsClient *client)
{
    return &client->login;
}

/* What runs on this machine is a stand-in, which counts exactly. */
Duration sqs_client_count_lag(const SqsClient *client)
{
    return sqs_is_loopback(client->endpoint) ? 0 : G_TIME_SPAN_MINUTE;
}

const char *sqs_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* Errors */

static bool has_any(const char *fault, const char *const *parts)
{
    while (*parts && !strstr(fault, *parts))
        parts++;
    return *parts != NULL;
}

static bool blames_credentials(const char *fault)
{
    static const char *const parts[] = {"Token", "Signature", "UnrecognizedClient",
                                        "InvalidSecurity", NULL};
    return has_any(fault, parts);
}

ErrorCode sqs_code_of(const char *fault)
{
    static const char *const later[] = {"Throttl", "OverLimit", "RequestLimitExceeded", NULL};
    static const char *const missing[] = {"QueueDoesNotExist", "NonExistentQueue", NULL};
    static const char *const denied[] = {"AccessDenied", "Kms", "KMS", NULL};
    static const char *const invalid[] = {"InvalidParameter", "InvalidMessage", "InvalidAttribute",
                                          "MissingParameter", "TooLong",        NULL};
    if (has_any(fault, later))
        return ERROR_UNAVAILABLE;
    if (has_any(fault, missing))
        return ERROR_NOT_FOUND;
    if (has_any(fault, denied) || blames_credentials(fault))
        return ERROR_REFUSED;
    return has_any(fault, invalid) ? ERROR_INVALID : ERROR_FAILED;
}

static ErrorCode code_of_outcome(const Outcome *outcome)
{
    if (outcome->kind == OUTCOME_UNDELIVERED)
        return ERROR_UNAVAILABLE;
    return outcome->kind == OUTCOME_REFUSED || outcome->kind == OUTCOME_ABSENT ? ERROR_REFUSED
                                                                               : ERROR_TIMEOUT;
}

static void explain(const SqsClient *client, const char *action, const Outcome *outcome,
                    const GString *refusal, GError **error)
{
    json_t *body = json_loadb(refusal->str, refusal->len, 0, NULL);
    const char *fault = span_after_last(span_of(sqs_text(body, "__type")), '#').data;
    const char *said = sqs_text(body, json_object_get(body, "message") ? "message" : "Message");
    const ErrorCode named = fault ? sqs_code_of(fault) : ERROR_FAILED;
    const ErrorCode code = named == ERROR_FAILED ? code_of_outcome(outcome) : named;
    if (fault && blames_credentials(fault)) {
        /* Its text may quote the request that was signed, with the session token. */
        sqs_credentials_doubt(&client->login);
        error_set(error, code,
                  "SQS does not accept the credentials: %s\n"
                  "hint: sign in again, and check the region and this machine's clock",
                  fault);
    } else if (fault) {
        g_autofree char *detail = text_clean(said, -1, DETAIL_MOST);
        error_set(error, code, "SQS answers %s with %s: %s", action, fault,
                  g_strdelimit(detail, "\r\n", ' '));
    } else {
        error_set(error, code, "SQS at %s: %s", client->endpoint, outcome->reason);
    }
    json_decref(body);
}

/* Calling */

void sqs_call_clear(SqsCall *call)
{
    json_decref(call->request);
    json_decref(call->answer);
    g_clear_error(&call->error);
}

GArray *sqs_calls_new(void)
{
    GArray *calls = g_array_new(false, true, sizeof(SqsCall));
    g_array_set_clear_func(calls, (GDestroyNotify)sqs_call_clear);
    return calls;
}

/* What one connection does of sqs_call_all(). */
typedef struct {
    SqsClient *client;
    const char *action;
    GArray *calls;
    guint line;
    Instant deadline;
    GCancellable *cancellable;
} Share;

static bool check_region(const char *region, GError **error)
{
    return (*region && !region[strspn(region, G_CSET_a_2_z G_CSET_DIGITS "-")]) ||
           error_set(error, ERROR_USAGE,
                     "'%s' is not a region\nhint: for https://sqs.eu-west-1.amazonaws.com/1234/"
                     "orders-dlq, write --sqs eu-west-1 --queues orders-dlq",
                     region);
}

static bool make_call(const Share *share, SqsCall *call)
{
    SqsClient *client = share->client;
    g_auto(SqsCredentials) credentials = {0};
    if (!check_region(client->login.region, &call->error) ||
        !sqs_credentials_get(&client->login, &credentials, share->cancellable, &call->error))
        return false;
    if (g_cancellable_is_cancelled(share->cancellable))
        return error_set(&call->error, ERROR_CANCELLED, "the call to SQS was cancelled");
    if (share->deadline != NONE && g_get_monotonic_time() > share->deadline)
        return error_set(&call->error, ERROR_UNAVAILABLE, "there was no time left to call SQS");

    g_autofree char *target = g_strconcat("X-Amz-Target: AmazonSQS.", share->action, NULL);
    g_autofree char *token =
        credentials.token ? g_strconcat("X-Amz-Security-Token: ", credentials.token, NULL) : NULL;
    char *text = json_dumps(call->request, JSON_COMPACT);
    if (!text)
        return error_set(&call->error, ERROR_INVALID, "SQS takes only UTF-8");
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    g_autoptr(GString) refusal = g_string_new(NULL);
    const HttpRequest request = {
        .url = client->endpoint,
        .headers =
            (const char *const[]){"Content-Type: application/x-amz-json-1.0", target, token, NULL},
        .user = credentials.key,
        .password = credentials.secret,
        .aws_scope = client->scope,
        .tls = client->cluster->tls,
        .body = body,
        .timeout = TARGET_SEND_TIMEOUT,
        .max_size = ANSWER_MOST,
        .refusal = refusal,
    };
    g_autoptr(Outcome) outcome =
        http_send(client->lines[share->line], &request, share->cancellable);
    if (outcome->kind != OUTCOME_OK) {
        explain(client, share->action, outcome, refusal, &call->error);
        return false;
    }
    const Span answer = span_of_bytes(outcome->body);
    call->answer = json_loadb(answer.data, answer.size, JSON_ALLOW_NUL, NULL);
    return call->answer || error_set(&call->error, ERROR_TIMEOUT, "%s does not answer as SQS does",
                                     client->endpoint);
}

/* After a failure that is not the request's own, the rest would only wait for the same. */
static gpointer make_share(gpointer data)
{
    const Share *share = data;
    const GError *stop = NULL;
    for (guint i = share->line; i < share->calls->len; i += SQS_CALLS_AT_ONCE) {
        SqsCall *call = &g_array_index(share->calls, SqsCall, i);
        if (stop)
            error_set(&call->error, ERROR_UNAVAILABLE, "%s", stop->message);
        else if (!make_call(share, call) &&
                 (error_is(call->error, ERROR_TIMEOUT) || error_is(call->error, ERROR_UNAVAILABLE)))
            stop = call->error;
    }
    return NULL;
}

void sqs_call_all(SqsClient *client, const char *action, GArray *calls, Instant deadline,
                  GCancellable *cancellable)
{
    Share shares[SQS_CALLS_AT_ONCE];
    GThread *threads[SQS_CALLS_AT_ONCE] = {0};
    const guint count = MIN(calls->len, SQS_CALLS_AT_ONCE);
    for (guint line = count; line-- > 0;) {
        if (!client->lines[line])
            client->lines[line] = http_new();
        shares[line] = (Share){client, action, calls, line, deadline, cancellable};
        if (line > 0)
            threads[line] = g_thread_new("sqs", make_share, &shares[line]);
        else
            make_share(&shares[line]);
    }
    for (guint line = 1; line < count; line++)
        g_thread_join(threads[line]);
}

json_t *sqs_call(SqsClient *client, const char *action, json_t *request, GCancellable *cancellable,
                 GError **error)
{
    g_autoptr(GArray) calls = sqs_calls_new();
    g_array_append_vals(calls, &(SqsCall){.request = request}, 1);
    sqs_call_all(client, action, calls, NONE, cancellable);
    SqsCall *call = &g_array_index(calls, SqsCall, 0);
    if (call->error)
        g_propagate_error(error, g_steal_pointer(&call->error));
    return g_steal_pointer(&call->answer);
}
