#include "sqs_message.h"

#include "sqs_client.h"
#include "ward/core/letter/aws.h"
#include "ward/core/letter/marker.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

enum { ATTRIBUTES_MOST = 10, NAME_MOST = 256, GROUP_MOST = 128 };

/* Reading */

static GBytes *bytes_of(const json_t *string)
{
    return json_is_string(string)
               ? g_bytes_new(json_string_value(string), json_string_length(string))
               : NULL;
}

static void add_system(Record *record, const char *name, const char *text)
{
    g_autoptr(GBytes) value = text ? g_bytes_new(text, strlen(text)) : NULL;
    if (value)
        record_add_header(record, name, value);
}

static GBytes *attribute_value(const json_t *attribute)
{
    const char *base64 = sqs_text(attribute, "BinaryValue");
    if (!base64)
        return bytes_of(json_object_get(attribute, "StringValue"));
    gsize size = 0;
    guchar *data = g_base64_decode(base64, &size);
    return g_bytes_new_take(data, size);
}

static int compare_names(gconstpointer one, gconstpointer other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

Record *sqs_message_read(const json_t *message, const char *sole_source)
{
    const json_t *system = json_object_get(message, "Attributes");
    g_autoptr(GBytes) group = bytes_of(json_object_get(system, "MessageGroupId"));
    g_autoptr(GBytes) body = bytes_of(json_object_get(message, "Body"));
    Record *record = record_new(group, body);
    const char *source = sqs_text(system, "DeadLetterQueueSourceArn");
    add_system(record, AWS_MESSAGE_ID, sqs_text(message, "MessageId"));
    add_system(record, source ? AWS_SOURCE_ARN : AWS_SOLE_SOURCE, source ? source : sole_source);
    add_system(record, AWS_SENT_AT, sqs_text(system, "SentTimestamp"));
    add_system(record, AWS_RECEIVES, sqs_text(system, "ApproximateReceiveCount"));
    add_system(record, AWS_TRACE, sqs_text(system, "AWSTraceHeader"));

    /* Attributes have no order, and letters with their names in one order share storage. */
    json_t *attributes = json_object_get(message, "MessageAttributes");
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(const char *));
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at))
        g_array_append_vals(names, &(const char *){json_object_iter_key(at)}, 1);
    g_array_sort(names, compare_names);
    for (guint i = 0; i < names->len; i++) {
        const char *name = g_array_index(names, const char *, i);
        const json_t *attribute = json_object_get(attributes, name);
        const char *type = sqs_text(attribute, "DataType");
        g_autoptr(GBytes) value = attribute_value(attribute);
        const bool plain = g_strcmp0(type, "String") == 0;
        record_add_typed_header(record, name, plain ? NULL : type, value);
    }
    return record;
}

/* What SQS allows */

/* The characters of XML. */
static bool is_text(Span text)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        const guchar byte = (guchar)text.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            return false;
    }
    return !span_has(text, "\xEF\xBF\xBE") && !span_has(text, "\xEF\xBF\xBF");
}

static bool is_group(Span key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (!g_ascii_isgraph(key.data[i]))
            return false;
    }
    return key.size > 0 && key.size <= GROUP_MOST;
}

static bool is_name(const char *name)
{
    const size_t size = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");
    return size > 0 && size <= NAME_MOST && !name[size] && *name != '.' && name[size - 1] != '.' &&
           !strstr(name, "..");
}

static bool is_of_type(const char *type, const char *base)
{
    return g_str_has_prefix(type, base) && (!type[strlen(base)] || type[strlen(base)] == '.');
}

static bool is_known_type(const char *type)
{
    return is_of_type(type, "String") || is_of_type(type, "Number") || is_of_type(type, "Binary");
}

static bool is_number(Span text)
{
    g_autofree char *copy = g_strndup(text.data, text.size);
    char *end = NULL;
    g_ascii_strtod(copy, &end);
    return end == copy + text.size && strspn(copy, G_CSET_DIGITS "+-.eE") == text.size;
}

/* A header from another transport has no type, or one that SQS does not know. */
static const char *type_of(const Header *header)
{
    const char *type = header->type;
    if (type && is_known_type(type))
        return type;
    return is_text(span_of_bytes(header->value)) ? "String" : "Binary";
}

static bool is_attribute(const Header *header)
{
    return !g_str_has_prefix(header->name, AWS_PREFIX) && !g_str_equal(header->name, MARKER_HEADER);
}

static const char *fault_of_attribute(const Record *record, const Header *header)
{
    const Span value = span_of_bytes(header->value);
    if (!is_name(header->name))
        return "a header's name that SQS does not allow";
    if (record_last_header(record, header->name) != header)
        return "a repeated header, which SQS does not allow";
    if (!value.size)
        return "an empty header, which SQS does not allow";
    const char *type = type_of(header);
    if (is_of_type(type, "Number") && !is_number(value))
        return "a header of the type Number that is no number";
    return is_text(span_of(type)) && (is_of_type(type, "Binary") || is_text(value))
               ? NULL
               : "characters in a header that SQS does not allow";
}

static const char *fault_of_body(Span body)
{
    if (!body.size)
        return "an empty value, which SQS does not allow";
    return is_text(body) ? NULL : "characters in the value that SQS does not allow";
}

SqsFit sqs_message_fit(const Record *record, bool fifo, int64_t size_limit)
{
    const Span body = span_of_bytes(record->value);
    SqsFit fit = {.size = body.size, .fault = fault_of_body(body)};
    guint attributes = 0;
    for (guint i = 0; i < record->headers->len && !fit.fault; i++) {
        const Header *header = record_header(record, i);
        if (!is_attribute(header))
            continue;
        fit.fault = ++attributes > ATTRIBUTES_MOST ? "more headers than the ten that SQS allows"
                                                   : fault_of_attribute(record, header);
        fit.culprit = fit.fault ? header : NULL;
        fit.size +=
            strlen(header->name) + strlen(type_of(header)) + span_of_bytes(header->value).size;
    }
    const gsize limit = size_limit == NONE ? SQS_BATCH_BYTES : (gsize)size_limit;
    const gsize marker = MARKER_SIZE_MAX + strlen("String");
    fit.too_large = fit.size > limit;
    fit.marker_fits = attributes < ATTRIBUTES_MOST && fit.size + marker <= limit;
    fit.size += fit.marker_fits ? marker : 0;
    fit.key_fits = !record->key || is_group(span_of_bytes(record->key));
    if (!fit.fault && fifo && !(record->key && fit.key_fits))
        fit.fault = "no key that can be a FIFO queue's message group";
    return fit;
}

char *sqs_message_fault(const SqsFit *fit)
{
    if (!fit->culprit)
        return g_strdup(fit->fault);
    g_autofree char *name = text_clean(fit->culprit->name, -1, NAME_MOST);
    return g_strdup_printf("%s (%s)", fit->fault, name);
}

char *sqs_message_fault_of_edit(const Record *original G_GNUC_UNUSED, const Record *edited)
{
    SqsFit fit = sqs_message_fit(edited, false, NONE);
    for (guint i = 0; i < edited->headers->len && !fit.fault; i++) {
        const Header *header = record_header(edited, i);
        if (header->type && !is_known_type(header->type))
            fit = (SqsFit){.fault = "a header whose type is not String, Number or Binary",
                           .culprit = header};
    }
    return sqs_message_fault(&fit);
}

/* Writing */

static json_t *string_of(GBytes *bytes)
{
    const Span text = span_of_bytes(bytes);
    return json_stringn_nocheck(text.data, text.size);
}

static json_t *write_attribute(const Header *header)
{
    const char *type = type_of(header);
    if (!is_of_type(type, "Binary"))
        return json_pack("{ss so}", "DataType", type, "StringValue", string_of(header->value));
    const Span bytes = span_of_bytes(header->value);
    g_autofree char *base64 = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return json_pack("{ss ss}", "DataType", type, "BinaryValue", base64);
}

json_t *sqs_message_write(const Record *record, const SqsFit *fit, bool fifo)
{
    const Header *marker = record_last_header(record, MARKER_HEADER);
    const Header *trace = record_last_header(record, AWS_TRACE);
    json_t *attributes = json_object();
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        if (is_attribute(header) || (header == marker && fit->marker_fits))
            json_object_set_new(attributes, header->name, write_attribute(header));
    }
    json_t *entry = json_pack("{so so}", "MessageBody", string_of(record->value),
                              "MessageAttributes", attributes);
    if (trace && span_of_bytes(trace->value).size)
        json_object_set_new(entry, "MessageSystemAttributes",
                            json_pack("{so}", "AWSTraceHeader", write_attribute(trace)));
    if (record->key && fit->key_fits)
        json_object_set_new(entry, "MessageGroupId", string_of(record->key));
    /* Under the first send's id, or none, a FIFO queue would accept the replay and discard it. */
    if (fifo && marker)
        json_object_set_new(entry, "MessageDeduplicationId", string_of(marker->value));
    return entry;
}
