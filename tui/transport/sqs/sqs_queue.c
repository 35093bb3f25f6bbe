#include "sqs_queue.h"

#include "ward/core/span.h"

enum { PAGE_MOST = 1000 };

/* Attributes are text, and a policy's count is text or a number. */
static int64_t number_of(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    gint64 number = json_is_integer(value) ? json_integer_value(value) : NONE;
    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, 0, INT32_MAX, &number, NULL);
    return number >= 0 && number <= INT32_MAX ? number : NONE;
}

static Duration seconds_of(const json_t *object, const char *name)
{
    const int64_t seconds = number_of(object, name);
    return seconds == NONE ? NONE : seconds * G_TIME_SPAN_SECOND;
}

SqsFacts sqs_facts_of(const json_t *answer)
{
    const json_t *all = json_object_get(answer, "Attributes");
    const char *text = sqs_text(all, "RedrivePolicy");
    json_t *policy = text ? json_loads(text, 0, NULL) : NULL;
    const Span target = span_of(sqs_text(policy, "deadLetterTargetArn"));
    const int64_t visible = number_of(all, "ApproximateNumberOfMessages");
    const int64_t delayed = number_of(all, "ApproximateNumberOfMessagesDelayed");
    const SqsFacts facts = {
        .waiting = visible == NONE ? NONE : visible + MAX(delayed, 0),
        .in_flight = number_of(all, "ApproximateNumberOfMessagesNotVisible"),
        .size_limit = number_of(all, "MaximumMessageSize"),
        .retention = seconds_of(all, "MessageRetentionPeriod"),
        .visibility = seconds_of(all, "VisibilityTimeout"),
        .delay = seconds_of(all, "DelaySeconds"),
        .max_receives = number_of(policy, "maxReceiveCount"),
        .dead_letter_queue = g_intern_string(span_after_last(target, ':').data),
    };
    json_decref(policy);
    return facts;
}

json_t *sqs_facts_request(const char *url)
{
    return json_pack("{ss s[s]}", "QueueUrl", url, "AttributeNames", "All");
}

bool sqs_queue_facts(SqsClient *client, const char *url, SqsFacts *facts, GCancellable *cancellable,
                     GError **error)
{
    json_t *answer =
        sqs_call(client, "GetQueueAttributes", sqs_facts_request(url), cancellable, error);
    if (!answer)
        return false;
    *facts = sqs_facts_of(answer);
    json_decref(answer);
    return (facts->waiting != NONE && facts->in_flight != NONE) ||
           error_set(error, ERROR_UNAVAILABLE, "SQS gives no count for %s", sqs_queue_name(url));
}

const char *sqs_queue_name(const char *url)
{
    return span_after_last(span_of(url), '/').data;
}

char *sqs_queue_owner(const SqsClient *client, const char *url)
{
    g_autofree char *folder = g_path_get_dirname(url);
    return g_strconcat(sqs_client_login(client)->region, ":", sqs_queue_name(folder), NULL);
}

/* Other credentials lead to another account, whose queues may well have the same names. */
static bool check_owner(const SqsClient *client, const char *url, GError **error)
{
    const ClusterConfig *cluster = sqs_client_cluster(client);
    g_autofree char *owner = sqs_queue_owner(client, url);
    if (cluster->identity && g_str_has_prefix(cluster->identity, CLUSTER_NO_IDENTITY))
        return error_set(error, ERROR_UNAVAILABLE, "%s had no queue when it was first asked",
                         owner);
    return !cluster->identity || g_str_equal(cluster->identity, owner) ||
           error_set(error, ERROR_REFUSED,
                     "the credentials lead to %s, but the cluster %s is %s\n"
                     "hint: use a profile of that account",
                     owner, cluster->name, cluster->identity);
}

char *sqs_queue_url(SqsClient *client, const char *name, GCancellable *cancellable, GError **error)
{
    if (!g_regex_match_simple("^" SQS_NAME_PATTERN "\\z", name, 0, 0)) {
        error_set(error, ERROR_NOT_FOUND,
                  "'%s' is not a queue's name\nhint: give only the last part of a URL or an ARN",
                  name);
        return NULL;
    }
    g_autoptr(GError) trouble = NULL;
    json_t *answer = sqs_call(client, "GetQueueUrl", json_pack("{ss}", "QueueName", name),
                              cancellable, &trouble);
    g_autofree char *url = g_strdup(sqs_text(answer, "QueueUrl"));
    json_decref(answer);
    if (error_is(trouble, ERROR_NOT_FOUND))
        error_set(error, ERROR_NOT_FOUND, "there is no queue %s in %s", name,
                  sqs_client_login(client)->region);
    else if (trouble)
        g_propagate_error(error, g_steal_pointer(&trouble));
    else if (!url)
        error_set(error, ERROR_UNAVAILABLE, "SQS gives no URL for %s", name);
    return url && check_owner(client, url, error) ? g_steal_pointer(&url) : NULL;
}

static GStrv list_pages(SqsClient *client, const char *action, const char *url, const char *member,
                        GCancellable *cancellable, GError **error)
{
    g_autoptr(GStrvBuilder) urls = g_strv_builder_new();
    g_autofree char *next = NULL;
    do {
        json_t *request =
            json_pack("{ss* ss* si}", "QueueUrl", url, "NextToken", next, "MaxResults", PAGE_MOST);
        json_t *answer = sqs_call(client, action, request, cancellable, error);
        if (!answer)
            return NULL;
        const json_t *page = json_object_get(answer, member);
        for (size_t i = 0; i < json_array_size(page); i++) {
            if (json_is_string(json_array_get(page, i)))
                g_strv_builder_add(urls, json_string_value(json_array_get(page, i)));
        }
        g_free(next);
        next = g_strdup(sqs_text(answer, "NextToken"));
        json_decref(answer);
    } while (next && *next);
    return g_strv_builder_end(urls);
}

GStrv sqs_queue_list(SqsClient *client, GCancellable *cancellable, GError **error)
{
    g_auto(GStrv) urls = list_pages(client, "ListQueues", NULL, "QueueUrls", cancellable, error);
    return urls && (!*urls || check_owner(client, *urls, error)) ? g_steal_pointer(&urls) : NULL;
}

GStrv sqs_queue_sources(SqsClient *client, const char *url, GCancellable *cancellable,
                        GError **error)
{
    return list_pages(client, "ListDeadLetterSourceQueues", url, "queueUrls", cancellable, error);
}
