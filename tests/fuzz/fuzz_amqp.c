/* The input is read as an AMQP table, and as a record with typed headers. A table goes to headers
 * and back to the same bytes, and so does the table that a replay of the record sends. */
#include "../../tui/transport/rabbitmq/message.h"
#include "fuzzing.h"

enum { PAGE = 4096, WIRE_MOST = 1 << 17 };

static GBytes *wire_of(amqp_table_entry_t entry)
{
    static char buffer[WIRE_MOST];
    size_t size = 0;
    amqp_table_t table = {1, &entry};
    g_assert_true(amqp_encode_table((amqp_bytes_t){sizeof buffer, buffer}, &table, &size) == 0);
    return g_bytes_new(buffer, size);
}

static void check_message(const amqp_basic_properties_t *properties, amqp_pool_t *pool)
{
    g_autoptr(Record) record = message_to_record(properties, NULL, span_of("key"));
    g_autofree char *receipt = message_receipt(record);
    check_letter(&(Letter){.source_name = "dlq", .record = record, .receipt = receipt});
    for (int i = 0; i < properties->headers.num_entries; i++) {
        const Header *header = record_header(record, (guint)i);
        amqp_table_entry_t entry;
        g_assert_true(fields_from_header(header, pool, &entry));
        g_autoptr(GBytes) came = wire_of(properties->headers.entries[i]);
        g_autoptr(GBytes) goes = wire_of(entry);
        /* There are many NaNs, and one word for them. */
        g_assert(same_bytes(came, goes) || span_has(span_of_bytes(header->value), "nan"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    amqp_pool_t pool;
    init_amqp_pool(&pool, PAGE);
    amqp_basic_properties_t properties = {._flags = AMQP_BASIC_HEADERS_FLAG};
    if (amqp_decode_table(span_to_amqp(rest), &pool, &properties.headers, &(size_t){0}) == 0)
        check_message(&properties, &pool);
    g_autoptr(Record) record = take_record(&rest);
    if (!message_properties(record, "queue", &pool, &properties))
        check_message(&properties, &pool);
    empty_amqp_pool(&pool);
    return 0;
}
