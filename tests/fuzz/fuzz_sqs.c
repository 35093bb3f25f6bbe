/* The input is a message as SQS gives it. It can be stored, and if SQS would take it back, what is
 * sent has the same body and attributes. */
#include "../../tui/transport/sqs/sqs_message.h"
#include "fuzzing.h"
#include "ward/core/letter/aws.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) message = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    if (!message)
        return 0;
    g_autoptr(Record) record = sqs_message_read(message, NULL);
    g_autofree char *origin = aws_origin(record);
    check_letter(&(Letter){.source_name = "dlq", .record = record, .origin = origin});

    const SqsFit fit = sqs_message_fit(record, false, NONE);
    g_autofree char *fault = sqs_message_fault(&fit);
    check_text(fault);
    if (fault)
        return 0;
    g_autoptr(json_t) sent = sqs_message_write(record, &fit, false);
    json_object_set(sent, "Body", json_object_get(sent, "MessageBody"));
    g_autoptr(Record) again = sqs_message_read(sent, NULL);
    g_assert(same_bytes(again->value, record->value));
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        const Header *copy = record_last_header(again, header->name);
        if (!g_str_has_prefix(header->name, AWS_PREFIX) &&
            !g_str_equal(header->name, MARKER_HEADER))
            g_assert(copy && same_bytes(copy->value, header->value));
    }
    return 0;
}
