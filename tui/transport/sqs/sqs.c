/* Amazon SQS (docs/transports/sqs.md). */
#include "sqs_message.h"
#include "sqs_parts.h"
#include "sqs_queue.h"

static const IniKey keys[] = {
    {"region", INI_NAME, NULL, NULL},        {"queues", INI_LIST, NULL, NULL},
    {"endpoint", INI_TEXT, NULL, NULL},      {"profile", INI_TEXT, NULL, NULL},
    {"instance_role", INI_BOOL, "no", NULL}, {"visibility", INI_DURATION, "2m", NULL},
    {"ca_file", INI_TEXT, NULL, NULL},       {0},
};

const Transport sqs_transport = {
    .name = "sqs",
    .title = "Amazon SQS",
    .noun = "queue",
    .traits = SET_OF(TRAIT_CLUSTERS) | SET_OF(TRAIT_DEPTH) | SET_OF(TRAIT_ONLY_COPY) |
              SET_OF(TRAIT_ONE_READER),
    .section = {"sqs", keys, "region", "REGION", "Amazon SQS in that region"},
    .name_pattern = SQS_NAME_PATTERN,
    .name_hint = "up to 80 letters, digits, '-' and '_', and perhaps .fifo",
    .window = SQS_CALLS_AT_ONCE * SQS_BATCH_MOST,
    .survey_every = 5 * G_TIME_SPAN_MINUTE, /* it is a paid request for each queue */
    .identify = sqs_identify,
    .survey = sqs_survey,
    .examine = sqs_examine,
    .open_queue = sqs_source_open,
    .open_link = sqs_link_open,
    .fault_of_edit = sqs_message_fault_of_edit,
};
