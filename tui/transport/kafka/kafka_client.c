#include "ward/transport/kafka/kafka_client.h"

#include "kafka_conf.h"
#include "kafka_token.h"
#include "ward/core/text.h"
#include "ward/io/log.h"

#include <string.h>
#include <syslog.h>

/* A request is tried with ever longer timeouts, so that a refusal or a cancellation shows early. */
enum { FIRST_TRY_MS = 250, REFUSED_TRY_MS = 1000, LAST_TRY_MS = 4000, PAUSE_MS = 100 };

/* Before 2.6.1, librdkafka sent its nonce twice. */
enum { SCRAM_MENDED = 0x020601ff };

struct KafkaClient {
    const ClusterConfig *cluster;
    rd_kafka_t *handle;
    GCancellable *cancellable;
    GCancellable *closing; /* stops the token command */
    KafkaThrottle *throttle;
    bool group_denied;
    gint mixed; /* atomic: it has heard from two clusters */

    GMutex lock; /* librdkafka's threads write the next two */
    char *connection_problem;
    char *token_problem;
};

static char *clean(const char *text)
{
    g_autofree char *redacted = log_redact(text);
    /* "(after 3ms in state CONNECT)" would make every repeat of a problem look new. */
    char *timing = strstr(redacted, " (after ");
    if (timing)
        *timing = '\0';
    return text_escape(redacted, -1, TEXT_ONE_LINE);
}

static void keep(KafkaClient *client, char **problem, const char *text)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    g_free(*problem);
    *problem = text ? clean(text) : NULL;
}

/* On librdkafka's threads. Callers report what matters, so this is only the detail. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    KafkaClient *client = rd_kafka_opaque(handle);
    if (level <= LOG_INFO && strcmp(facility, "FAIL") == 0)
        keep(client, &client->connection_problem, text);
    if (level <= LOG_WARNING && strcmp(facility, "CLUSTERID") == 0)
        g_atomic_int_set(&client->mixed, true);
    /* librdkafka's debug lines come only when the `debug` property asks for them. */
    log_at(level == LOG_DEBUG ? LEVEL_INFO : LEVEL_DEBUG, "librdkafka",
           LOG_TEXT("cluster", client->cluster->name), LOG_TEXT("facility", facility),
           LOG_TEXT("text", text));
}

static void on_error(rd_kafka_t *handle, int code, const char *text, void *opaque)
{
    (void)handle;
    KafkaClient *client = opaque;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        keep(client, &client->connection_problem, text);
}

/* Names and values in turn. librdkafka applies the property only to tokens that it fetches. */
static GStrv token_extensions(const ClusterConfig *cluster)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (guint i = 0; cluster->properties && i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        if (strcmp(pair->name, KAFKA_TOKEN_EXTENSIONS) != 0)
            continue;
        g_auto(GStrv) items = g_strsplit(pair->value, ",", -1);
        for (GStrv item = items; *item; item++) {
            g_auto(GStrv) halves = g_strsplit(g_strstrip(*item), "=", 2);
            if (halves[0])
                g_strv_builder_add_many(words, g_strstrip(halves[0]),
                                        halves[1] ? g_strstrip(halves[1]) : "", NULL);
        }
    }
    return g_strv_builder_end(words);
}

/* On librdkafka's background thread: at the start, and at four fifths of a token's life. */
static void on_token_needed(rd_kafka_t *handle, const char *settings, void *opaque)
{
    (void)settings;
    KafkaClient *client = opaque;
    g_autoptr(GError) error = NULL;
    g_autoptr(KafkaToken) token =
        kafka_token_fetch(client->cluster->token_command, client->closing, &error);
    g_auto(GStrv) extensions = token_extensions(client->cluster);
    char refusal[512];
    if (token && !rd_kafka_oauthbearer_set_token(
                     handle, token->value, token->expires / 1000, "ward", (const char **)extensions,
                     g_strv_length(extensions), refusal, sizeof refusal)) {
        keep(client, &client->token_problem, NULL);
        return;
    }
    g_autofree char *problem =
        token
            ? g_strconcat("the token command's token, or an extension, is invalid: ", refusal, NULL)
            : g_strconcat("the token command failed: ", error->message, NULL);
    keep(client, &client->token_problem, problem);
    rd_kafka_oauthbearer_set_token_failure(handle, problem);
}

static void on_throttle(rd_kafka_t *handle, const char *broker, int32_t id, int milliseconds,
                        void *opaque)
{
    (void)handle;
    (void)broker;
    (void)id;
    const KafkaClient *client = opaque;
    if (milliseconds > 0)
        client->throttle->begins(client->throttle, milliseconds * G_TIME_SPAN_MILLISECOND);
}

static void set_callbacks(KafkaClient *client, rd_kafka_conf_t *conf, const KafkaOptions *options)
{
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    client->throttle = options->throttle;
    if (options->throttle)
        rd_kafka_conf_set_throttle_cb(conf, on_throttle);
    if (options->delivered)
        rd_kafka_conf_set_dr_msg_cb(conf, options->delivered);
    if (client->cluster->token_command) {
        rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_token_needed);
        rd_kafka_conf_enable_sasl_queue(conf, 1);
    }
}

static bool start_tokens(KafkaClient *client, GError **error)
{
    rd_kafka_error_t *refusal = rd_kafka_sasl_background_callbacks_enable(client->handle);
    if (!refusal)
        return true;
    rd_kafka_error_destroy(refusal);
    return error_set(error, ERROR_INVALID,
                     "token_command is set, but the connection does not use OAuth\n"
                     "hint: set kafka.security.protocol = SASL_SSL and "
                     "kafka.sasl.mechanism = OAUTHBEARER");
}

static bool open_handle(KafkaClient *client, const KafkaOptions *options, GError **error)
{
    rd_kafka_conf_t *conf = kafka_conf_new(client->cluster, options, error);
    if (!conf)
        return false;
    set_callbacks(client, conf, options);
    char problem[512];
    client->handle = rd_kafka_new(options->type, conf, problem, sizeof problem);
    if (client->handle)
        return !client->cluster->token_command || start_tokens(client, error);
    rd_kafka_conf_destroy(conf);
    g_autofree char *text = clean(problem);
    return error_set(error, ERROR_INVALID, "%s\nhint: check the Kafka properties", text);
}

KafkaClient *kafka_client_new(const ClusterConfig *cluster, const KafkaOptions *options,
                              GError **error)
{
    g_autoptr(KafkaClient) client = g_new0(KafkaClient, 1);
    client->cluster = cluster;
    client->cancellable = options->cancellable ? g_object_ref(options->cancellable) : NULL;
    client->closing = g_cancellable_new();
    g_mutex_init(&client->lock);
    if (open_handle(client, options, error))
        return g_steal_pointer(&client);
    g_prefix_error(error, "cluster %s: ", cluster->name);
    return NULL;
}

void kafka_client_free(KafkaClient *client)
{
    if (!client)
        return;
    g_cancellable_cancel(client->closing);
    /* No client joins its group, so closing it would only wait for a coordinator. */
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    g_clear_object(&client->cancellable);
    g_object_unref(client->closing);
    g_mutex_clear(&client->lock);
    g_free(client->connection_problem);
    g_free(client->token_problem);
    g_free(client);
}

rd_kafka_t *kafka_client_handle(const KafkaClient *client)
{
    return client->handle;
}

char *kafka_client_identity(const KafkaClient *client)
{
    char *theirs = rd_kafka_clusterid(client->handle, 0);
    char *identity = theirs ? clean(theirs) : NULL;
    rd_kafka_mem_free(client->handle, theirs);
    return identity;
}

bool kafka_client_confirm(const KafkaClient *client, GError **error)
{
    const ClusterConfig *cluster = client->cluster;
    g_autofree char *identity = cluster->identity ? kafka_client_identity(client) : NULL;
    return !identity || g_str_equal(identity, cluster->identity) ||
           error_set(error, ERROR_UNAVAILABLE,
                     "the brokers of cluster %s are another cluster: their id is %s, not %s\n"
                     "hint: see `ward doctor`",
                     cluster->name, identity, cluster->identity);
}

bool kafka_client_strayed(const KafkaClient *client)
{
    return g_atomic_int_get(&client->mixed) || !kafka_client_confirm(client, NULL);
}

/* What last went wrong with a connection or a token, without secrets, or NULL. Owned. */
static char *kafka_client_problem(KafkaClient *client)
{
    rd_kafka_poll(client->handle, 0);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    return g_strdup(client->token_problem ? client->token_problem : client->connection_problem);
}

static const char *hint_for(const char *problem)
{
    static const KafkaProperty hints[] = {
        {"token command", "run the config's token_command by hand"},
        {"certificate verify",
         "set ssl.ca.location to the CA that signed the broker's certificate"},
        {"Disconnected", "check that security.protocol is the one that this port speaks"},
        {"Invalid response size", "check that security.protocol is the one that this port speaks"},
        {"SASL", "check sasl.mechanism and the credentials"},
        {"SSL", "check security.protocol and the ssl properties"},
    };
    if (problem && strstr(problem, "mechanism SCRAM") && rd_kafka_version() < SCRAM_MENDED)
        return "check the credentials; if they are right, install librdkafka 2.6.1 or later, "
               "since Kafka 4 refuses the SCRAM of earlier ones";
    for (size_t i = 0; problem && i < G_N_ELEMENTS(hints); i++) {
        if (strstr(problem, hints[i].name))
            return hints[i].value;
    }
    return "check the brokers' address, and that the names they advertise can be reached from here";
}

bool kafka_is_denied(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED;
}

static bool is_missing(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
}

bool kafka_client_fail(KafkaClient *client, const char *doing, rd_kafka_resp_err_t code,
                       GError **error)
{
    const char *name = client->cluster->name;
    if (g_cancellable_is_cancelled(client->cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    if (kafka_is_denied(code))
        return error_set(error, ERROR_REFUSED,
                         "cluster %s: cannot %s: an ACL denies it\n"
                         "hint: grant this Kafka user the ACLs that docs/transports/kafka.md lists",
                         name, doing);
    if (is_missing(code))
        return error_set(error, ERROR_NOT_FOUND,
                         "cluster %s: cannot %s: no such topic or partition", name, doing);
    g_autofree char *problem = kafka_client_problem(client);
    return error_set(error, ERROR_UNAVAILABLE, "cluster %s: cannot %s at %s: %s\nhint: %s", name,
                     doing, client->cluster->brokers, problem ? problem : rd_kafka_err2str(code),
                     hint_for(problem));
}

/* Whether to make a request again, and with which timeout. */
static bool try_again(KafkaClient *client, rd_kafka_resp_err_t code, int *timeout_ms)
{
    g_autofree char *problem = kafka_client_problem(client);
    if (!code)
        keep(client, &client->connection_problem, NULL);
    const bool refused = problem && code == RD_KAFKA_RESP_ERR__TRANSPORT;
    if (!code || kafka_is_denied(code) || is_missing(code) ||
        *timeout_ms >= (refused ? REFUSED_TRY_MS : LAST_TRY_MS) ||
        g_cancellable_is_cancelled(client->cancellable))
        return false;
    if (code != RD_KAFKA_RESP_ERR__TIMED_OUT)
        g_usleep(PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    *timeout_ms *= 2;
    return true;
}

KafkaMetadata *kafka_client_metadata(KafkaClient *client, const char *topic, GError **error)
{
    rd_kafka_topic_t *only = topic ? rd_kafka_topic_new(client->handle, topic, NULL) : NULL;
    if (topic && !only) {
        error_set(error, ERROR_INVALID, "a topic's name is too long");
        return NULL;
    }
    KafkaMetadata *metadata = NULL;
    rd_kafka_resp_err_t code;
    int timeout_ms = FIRST_TRY_MS;
    do
        code = rd_kafka_metadata(client->handle, !only, only, &metadata, timeout_ms);
    while (try_again(client, code, &timeout_ms));
    if (only)
        rd_kafka_topic_destroy(only);
    if (code)
        kafka_client_fail(client, "list topics", code, error);
    else if (kafka_client_confirm(client, error))
        return metadata;
    else
        rd_kafka_metadata_destroy(metadata);
    return NULL;
}

typedef rd_kafka_resp_err_t (*OffsetRequest)(rd_kafka_t *, KafkaPartitions *, int);

/* Asks with a copy, since a failed request may have replaced some of the questions by answers. */
static rd_kafka_resp_err_t ask_once(KafkaClient *client, OffsetRequest request,
                                    KafkaPartitions *partitions, int timeout_ms)
{
    if (partitions->cnt == 0)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    g_autoptr(KafkaPartitions) answers = rd_kafka_topic_partition_list_copy(partitions);
    const rd_kafka_resp_err_t code = request(client->handle, answers, timeout_ms);
    for (int i = 0; !code && i < partitions->cnt; i++) {
        rd_kafka_topic_partition_t *asked = &partitions->elems[i];
        const rd_kafka_topic_partition_t *answer = &answers->elems[i];
        if (answer->partition != asked->partition || strcmp(answer->topic, asked->topic) != 0)
            answer = rd_kafka_topic_partition_list_find(answers, asked->topic, asked->partition);
        asked->offset = answer->offset;
        asked->err = answer->err;
    }
    return code;
}

static rd_kafka_resp_err_t ask_offsets(KafkaClient *client, OffsetRequest request,
                                       KafkaPartitions *partitions)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    int timeout_ms = REFUSED_TRY_MS / 2;
    for (bool asking = partitions->cnt > 0; asking; asking = try_again(client, code, &timeout_ms))
        code = ask_once(client, request, partitions, timeout_ms);
    return code;
}

rd_kafka_resp_err_t kafka_client_offsets_once(KafkaClient *client, KafkaPartitions *partitions,
                                              int timeout_ms)
{
    if (g_cancellable_is_cancelled(client->cancellable))
        return RD_KAFKA_RESP_ERR__INTR;
    return ask_once(client, rd_kafka_offsets_for_times, partitions, timeout_ms);
}

bool kafka_client_offsets(KafkaClient *client, KafkaPartitions *partitions, GError **error)
{
    const rd_kafka_resp_err_t code = ask_offsets(client, rd_kafka_offsets_for_times, partitions);
    return kafka_client_confirm(client, error) &&
           (!code || kafka_client_fail(client, "look up offsets", code, error));
}

/* A denied group shows only as one event among the client's records, and then as timeouts. */
static rd_kafka_resp_err_t request_committed(rd_kafka_t *handle, KafkaPartitions *partitions,
                                             int timeout_ms)
{
    KafkaClient *client = rd_kafka_opaque(handle);
    const rd_kafka_resp_err_t code = rd_kafka_committed(handle, partitions, timeout_ms);
    client->group_denied = client->group_denied && code;
    g_autoptr(KafkaPartitions) assigned = NULL;
    if (!code || rd_kafka_assignment(handle, &assigned) || assigned->cnt > 0)
        return code;
    for (rd_kafka_message_t *event; (event = rd_kafka_consumer_poll(handle, 0));) {
        client->group_denied = client->group_denied || kafka_is_denied(event->err);
        rd_kafka_message_destroy(event);
    }
    return client->group_denied ? RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED : code;
}

bool kafka_client_committed(KafkaClient *client, KafkaPartitions *partitions, GError **error)
{
    rd_kafka_resp_err_t code = ask_offsets(client, request_committed, partitions);
    for (int i = 0; !code && i < partitions->cnt; i++)
        code = partitions->elems[i].err;
    return !code || kafka_client_fail(client, "read a group's offsets", code, error);
}

void kafka_client_ask_group(KafkaClient *client, const char *group,
                            const KafkaPartitions *partitions, rd_kafka_queue_t *replies)
{
    enum { LONGEST_ALLOWED_MS = 3600 * 1000 };
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_ANY);
    char problem[128];
    rd_kafka_AdminOptions_set_request_timeout(options, LONGEST_ALLOWED_MS, problem, sizeof problem);
    rd_kafka_ListConsumerGroupOffsets_t *asked =
        rd_kafka_ListConsumerGroupOffsets_new(group, partitions);
    rd_kafka_ListConsumerGroupOffsets(client->handle, &asked, 1, options, replies);
    rd_kafka_ListConsumerGroupOffsets_destroy(asked);
    rd_kafka_AdminOptions_destroy(options);
}

static GBytes *copy_bytes(const void *data, size_t size)
{
    return data ? g_bytes_new(data, size) : NULL;
}

Record *kafka_client_record(const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers = NULL;
    const rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &headers);
    if (code && code != RD_KAFKA_RESP_ERR__NOENT)
        return NULL;
    g_autoptr(GBytes) key = copy_bytes(message->key, message->key_len);
    g_autoptr(GBytes) value = copy_bytes(message->payload, message->len);
    Record *record = record_new(key, value);
    const int64_t milliseconds = rd_kafka_message_timestamp(message, NULL);
    if (milliseconds >= 0 && milliseconds <= INT64_MAX / 1000)
        record->time = milliseconds * 1000;

    const char *name = NULL;
    const void *data = NULL;
    size_t size = 0;
    for (size_t i = 0; !code && !rd_kafka_header_get_all(headers, i, &name, &data, &size); i++) {
        g_autoptr(GBytes) bytes = copy_bytes(data, size);
        record_add_header(record, name, bytes);
    }
    return record;
}
