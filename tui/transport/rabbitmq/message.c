#include "message.h"

#include "ward/core/letter/dialect_amqp.h"

#include <inttypes.h>

#define QUEUE_HEADER "ward-queue"

enum { SHORT_STRING_MAX = 255, RECEIPT_DIGITS = 32 };

typedef enum { PROPERTY_TEXT, PROPERTY_OCTET, PROPERTY_SECONDS } PropertyKind;

typedef struct {
    const char *name;
    size_t offset;
    amqp_flags_t flag;
    PropertyKind kind;
} Property;

#define PROPERTY(member, flag, kind)                                                  \
    {                                                                                 \
#member, offsetof(amqp_basic_properties_t, member), AMQP_BASIC_##flag##_FLAG, \
            PROPERTY_##kind                                                           \
    }

static const Property known[] = {
    PROPERTY(content_type, CONTENT_TYPE, TEXT),
    PROPERTY(content_encoding, CONTENT_ENCODING, TEXT),
    PROPERTY(delivery_mode, DELIVERY_MODE, OCTET),
    PROPERTY(priority, PRIORITY, OCTET),
    PROPERTY(correlation_id, CORRELATION_ID, TEXT),
    PROPERTY(reply_to, REPLY_TO, TEXT),
    PROPERTY(expiration, EXPIRATION, TEXT),
    PROPERTY(message_id, MESSAGE_ID, TEXT),
    PROPERTY(timestamp, TIMESTAMP, SECONDS),
    PROPERTY(type, TYPE, TEXT),
    PROPERTY(user_id, USER_ID, TEXT),
    PROPERTY(app_id, APP_ID, TEXT),
    PROPERTY(cluster_id, CLUSTER_ID, TEXT),
};

static GBytes *property_text(const amqp_basic_properties_t *properties, const Property *property)
{
    const void *member = (const char *)properties + property->offset;
    if (property->kind == PROPERTY_TEXT)
        return g_bytes_new(((const amqp_bytes_t *)member)->bytes,
                           ((const amqp_bytes_t *)member)->len);
    char *text =
        g_strdup_printf("%" PRIu64, property->kind == PROPERTY_OCTET ? *(const uint8_t *)member
                                                                     : *(const uint64_t *)member);
    return g_bytes_new_take(text, strlen(text));
}

Record *message_to_record(const amqp_basic_properties_t *properties, GBytes *body, Span routing_key)
{
    Record *record = record_new(NULL, body);
    const bool has_headers = properties->_flags & AMQP_BASIC_HEADERS_FLAG;
    for (int i = 0; has_headers && i < properties->headers.num_entries; i++)
        fields_add_header(record, &properties->headers.entries[i]);
    for (const Property *property = known; property < known + G_N_ELEMENTS(known); property++) {
        if (!(properties->_flags & property->flag))
            continue;
        g_autoptr(GBytes) text = property_text(properties, property);
        record_add_typed_header(record, property->name, HEADER_PROPERTY, text);
        if (property->flag == AMQP_BASIC_MESSAGE_ID_FLAG && g_bytes_get_size(text))
            record->key = g_bytes_ref(text);
    }
    g_autoptr(GBytes) key = g_bytes_new(routing_key.data, routing_key.size);
    record_add_typed_header(record, DELIVERED_KEY_HEADER, HEADER_ENVELOPE, key);
    return record;
}

static int by_name(gconstpointer one, gconstpointer other)
{
    return strcmp((*(const Header *const *)one)->name, (*(const Header *const *)other)->name);
}

static void hash_field(GChecksum *checksum, Span field)
{
    const guint64 size = GUINT64_TO_BE(field.data ? field.size : G_MAXUINT64);
    g_checksum_update(checksum, (const guchar *)&size, sizeof size);
    g_checksum_update(checksum, (const guchar *)field.data, (gssize)field.size);
}

char *message_receipt(const Record *record)
{
    /* A quorum queue counts deliveries in headers, and may sort them all as it does. */
    g_autoptr(GPtrArray) headers = g_ptr_array_sized_new(record->headers->len);
    for (guint i = 0; i < record->headers->len; i++) {
        if (!dialect_amqp_counts_deliveries(record_header(record, i)))
            g_ptr_array_add(headers, (gpointer)record_header(record, i));
    }
    g_ptr_array_sort(headers, by_name);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < headers->len; i++) {
        const Header *header = headers->pdata[i];
        hash_field(checksum, span_of(header->name));
        hash_field(checksum, span_of(header->type));
        hash_field(checksum, span_of_bytes(header->value));
    }
    hash_field(checksum, span_of_bytes(record->value));
    return g_strndup(g_checksum_get_string(checksum), RECEIPT_DIGITS);
}

static bool set_property(amqp_basic_properties_t *properties, const Header *header)
{
    const Property *property = known;
    while (!g_str_equal(property->name, header->name)) {
        if (++property == known + G_N_ELEMENTS(known))
            return false;
    }
    properties->_flags |= property->flag;
    void *member = (char *)properties + property->offset;
    const Span text = span_of_bytes(header->value);
    if (property->kind == PROPERTY_TEXT) {
        *(amqp_bytes_t *)member = span_to_amqp(text);
        return text.size <= SHORT_STRING_MAX;
    }
    if (property->kind == PROPERTY_SECONDS)
        return fields_parse_count(text, UINT64_MAX, member);
    uint64_t octet = 0;
    const bool parsed = fields_parse_count(text, UINT8_MAX, &octet);
    *(uint8_t *)member = (uint8_t)octet;
    return parsed;
}

const Header *message_properties(const Record *record, const char *queue, amqp_pool_t *pool,
                                 amqp_basic_properties_t *properties)
{
    *properties = (amqp_basic_properties_t){._flags = AMQP_BASIC_HEADERS_FLAG |
                                                      AMQP_BASIC_DELIVERY_MODE_FLAG};
    amqp_table_t *table = &properties->headers;
    table->entries = amqp_pool_alloc(pool, (record->headers->len + 1) * sizeof *table->entries);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        const bool is_bcc = g_str_equal(header->name, BCC_HEADER);
        if (dialect_amqp_drops(header) || g_str_equal(header->name, QUEUE_HEADER) ||
            (queue && is_bcc))
            continue;
        amqp_table_entry_t *entry = &table->entries[table->num_entries];
        if (g_strcmp0(header->type, HEADER_PROPERTY) == 0) {
            if (!set_property(properties, header))
                return header;
        } else if (!fields_from_header(header, pool, entry) ||
                   (is_bcc && entry->value.kind != AMQP_FIELD_KIND_ARRAY)) {
            return header;
        } else {
            table->num_entries++;
        }
    }
    if (queue)
        table->entries[table->num_entries++] =
            (amqp_table_entry_t){amqp_cstring_bytes(QUEUE_HEADER),
                                 {AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes(queue)}};
    /* A transient replay that a restart destroyed would look just like one that was consumed. */
    properties->delivery_mode = AMQP_DELIVERY_PERSISTENT;
    return NULL;
}

const amqp_field_value_t *message_field(const amqp_table_t *table, const char *name,
                                        amqp_field_value_kind_t kind)
{
    for (int i = 0; i < table->num_entries; i++) {
        const amqp_table_entry_t *entry = &table->entries[i];
        if (entry->value.kind == kind && span_is(span_of_amqp(entry->key), name))
            return &entry->value;
    }
    return NULL;
}
