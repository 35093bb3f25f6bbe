/* The parts are an AWS config file, and the answers of STS and SQS in turn. Each call gives a
 * result or an error, both text, and a queue's counts are never negative. */
#include "../../tui/transport/sqs/sqs_profile.h"
#include "../../tui/transport/sqs/sqs_queue.h"
#include "outside.h"

/* The credentials never come from the file, which could name a program to run. */
static const ClusterConfig *cluster(void)
{
    static Config *config;
    if (!config) {
        g_setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "/dev/null", true);
        g_setenv("AWS_ROLE_ARN", "role", true);
        g_unsetenv("AWS_ACCESS_KEY_ID");
        config = config_with(span_of("[sqs shop]\nregion = eu-west-1\n"), NULL);
    }
    return &g_array_index(config->clusters, ClusterConfig, 0);
}

static void check_profile(GBytes *file)
{
    const char *path = file_with(span_of_bytes(file));
    g_setenv("AWS_CONFIG_FILE", path, true);
    g_setenv("AWS_SHARED_CREDENTIALS_FILE", path, true);
    g_autoptr(GHashTable) keys = sqs_profile_read("shop");
    g_autoptr(GList) values = g_hash_table_get_values(keys);
    for (const GList *value = values; value; value = value->next)
        check_text(value->data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ClusterConfig *shop = cluster();
    Span rest = {(const char *)data, size};
    g_autoptr(GBytes) file = take_bytes(&rest);
    check_profile(file);

    answer_with(rest);
    g_autoptr(SqsClient) client = sqs_client_new(shop);
    sqs_client_count_lag(client);
    sqs_credentials_doubt(sqs_client_login(client));
    GError *error = NULL;
    g_autofree char *url = sqs_queue_url(client, "dlq", NULL, &error);
    check_either(url, &error);
    if (!url)
        return 0;
    check_text(url);

    SqsFacts facts;
    const bool known = sqs_queue_facts(client, url, &facts, NULL, &error);
    check_either(known, &error);
    g_assert(!known || (facts.waiting >= 0 && facts.in_flight >= 0));
    g_auto(GStrv) urls = sqs_queue_list(client, NULL, &error);
    check_either(urls, &error);
    return 0;
}
