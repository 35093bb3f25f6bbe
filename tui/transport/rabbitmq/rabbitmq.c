#include "rabbitmq.h"

#include "connection.h"

static const IniKey keys[] = {
    {.name = "url", .type = INI_TEXT},
    {.name = "queues", .type = INI_LIST},
    {.name = "user", .type = INI_TEXT},
    {.name = "password", .type = INI_TEXT},
    {.name = "management", .type = INI_TEXT},
    {.name = "exchange", .type = INI_TEXT},
    {.name = "ca_file", .type = INI_TEXT},
    {.name = "cert_file", .type = INI_TEXT},
    {.name = "key_file", .type = INI_TEXT},
    {.name = "compete", .type = INI_BOOL, .fallback = "no"},
    {0},
};

static char *identify(const Reach *reach, GError **error)
{
    /* The question is which cluster it is, so any will do. */
    ClusterConfig any = *reach->cluster;
    any.identity = NULL;
    g_autoptr(Connection) connection = connection_open(&any, USE_ASKING, error);
    return connection ? g_strdup(connection->identity) : NULL;
}

const Transport rabbitmq_transport = {
    .name = "rabbitmq",
    .title = "RabbitMQ",
    .noun = "queue",
    .traits = SET_OF(TRAIT_CLUSTERS) | SET_OF(TRAIT_DEPTH) | SET_OF(TRAIT_ONLY_COPY) |
              SET_OF(TRAIT_ONE_READER),
    .section = {"rabbitmq", keys, "url", "URL", "a RabbitMQ broker, as amqp[s]://..."},
    .name_pattern = "[^[:cntrl:]]{1,255}",
    .name_hint = "up to 255 characters",
    .window = 50,
    .survey_every = 30 * G_TIME_SPAN_SECOND,
    .identify = identify,
    .survey = rabbitmq_survey,
    .examine = rabbitmq_examine,
    .open_queue = rabbitmq_open_queue,
    .open_link = rabbitmq_open_link,
    .fault_of_edit = rabbitmq_fault_of_edit,
};
