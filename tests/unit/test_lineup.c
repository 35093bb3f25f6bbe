#include "ward/core/suspects/lineup.h"

#include "outside_text.h"

#include <string.h>

/* An order of the same shop on either side, before anything is planted in it. */
typedef struct {
    int number;
    int partition;
    char *amount;
    const char *version;
    const char *customer;
    const char *tenant;
    const char *prefix; /* five bytes of the registry's framing, or NULL */
    const char *text;   /* in place of the JSON, or NULL */
    const char *header; /* one more, or NULL */
} Order;

typedef void (*Plant)(Order *order, Side side, GRand *random);

static void add_header(Record *record, const char *name, const char *text)
{
    g_autoptr(GBytes) value = text ? g_bytes_new(text, strlen(text)) : NULL;
    if (name && text)
        record_add_header(record, name, value);
}

static Record *record_of(const Order *order, GRand *random)
{
    GString *json = g_string_new_len(order->prefix, order->prefix ? 5 : 0);
    g_string_append_printf(
        json,
        "{\"order_id\":%d,\"n\":%d,\"day\":\"2026-03-%02d\",\"stamp\":%d,\"merchant\":\"m%d\","
        "\"amount\":%s,\"version\":%s,\"gift\":%s,\"items\":[{\"quantity\":%d}]%s%s}",
        g_rand_int_range(random, 0, 50) + order->number, order->number, 1 + order->number / 100,
        1772000000 + order->number + g_rand_int_range(random, 0, 90),
        g_rand_int_range(random, 0, g_rand_int_range(random, 1, 40)), order->amount, order->version,
        g_rand_boolean(random) ? "true" : "false", g_rand_int_range(random, 1, 4),
        order->customer ? ",\"customer\":" : "", order->customer ? order->customer : "");
    if (order->text)
        g_string_assign(json, order->text);
    g_autoptr(GBytes) value = g_string_free_to_bytes(json);
    g_autofree char *name = g_strdup_printf("ORD-%d", order->number);
    g_autoptr(GBytes) key = g_bytes_new(name, strlen(name));
    Record *record = record_new(key, value);
    add_header(record, "tenant", order->tenant);
    add_header(record, order->header, "x");
    return record;
}

/* The failed are all earlier than the others, so that every counter and time tells them apart. */
static Rows *rank(guint32 seed, int failed, int others, Plant plant, const Mask *mask)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(Lineup) lineup = lineup_new(mask);
    for (int i = 0; i < failed + others; i++) {
        const Side side = i < failed ? SIDE_FAILED : SIDE_OTHERS;
        Order order = {
            .number = i,
            .partition = g_rand_int_range(random, 0, 4),
            .amount = g_strdup_printf("%d.%02d", g_rand_int_range(random, 1, 9990), i % 100),
            .version = g_rand_int_range(random, 0, 50) ? "6" : "7",
            .customer = g_rand_int_range(random, 0, 10) ? "{\"vat\":\"DE\",\"tier\":1}" : NULL,
            .tenant = g_rand_boolean(random) ? "north" : "south",
            .header = side == SIDE_FAILED ? "x-retry-count" : NULL,
        };
        if (plant)
            plant(&order, side, random);
        g_autoptr(Record) record = record_of(&order, random);
        g_autoptr(Document) document = document_new(record, mask);
        const gsize size = g_bytes_get_size(record->value);
        g_autoptr(GBytes) body = g_bytes_new_from_bytes(record->value, 5, size - 5);
        if (order.prefix)
            document_decoded(document, PART_VALUE, body, NULL);
        lineup_add(lineup, side, side == SIDE_FAILED ? i + 1 : NONE, order.partition);
        lineup_read(lineup, document, record);
        g_free(order.amount);
    }
    return lineup_rank(lineup);
}

/* The one suspect that there must be. */
static void expect(Plant plant, const char *claim, const char *filter)
{
    g_autoptr(Rows) suspects = rank(1, 60, 400, plant, NULL);
    assert_true(suspects->len > 0);
    const Suspect *first = suspect_at(suspects, 0);
    assert_string_equal(first->claim, claim);
    assert_string_equal(first->filter ? first->filter : "", filter);
    assert_true(first->share == 1 && first->usual_share < 0.6);
    assert_in_range(first->example, 1, 60);
    assert_string_equal(suspects->len > 1 ? suspect_at(suspects, 1)->claim : "", "");
}

#define PLANT(name, member, value)                                         \
    static void name(Order *order, Side side, GRand *random G_GNUC_UNUSED) \
    {                                                                      \
        if (side == SIDE_FAILED)                                           \
            order->member = (value);                                       \
    }

PLANT(a_version, version, "7")
PLANT(no_customer, customer, NULL)
PLANT(null_customer, customer, "null")
PLANT(no_vat, customer, "{\"tier\":1}")
PLANT(a_tenant, tenant, "far east")
PLANT(no_tenant, tenant, NULL)
PLANT(a_partition, partition, 2)
PLANT(no_json, text, "STOCK,1")

static void a_string(Order *order, Side side, GRand *random G_GNUC_UNUSED)
{
    g_autofree char *number = order->amount;
    order->amount = g_strdup_printf(side == SIDE_FAILED ? "\"%s\"" : "%s", number);
}

static void large(Order *order, Side side, GRand *random)
{
    g_autofree char *usual = order->amount;
    order->amount = side == SIDE_FAILED
                        ? g_strdup_printf("%d.50", g_rand_int_range(random, 10000, 19000))
                        : g_strdup(usual);
}

static void negative(Order *order, Side side, GRand *random G_GNUC_UNUSED)
{
    g_autofree char *usual = order->amount;
    order->amount = g_strconcat(side == SIDE_FAILED ? "-" : "", usual, NULL);
}

static void a_decimal_comma(Order *order, Side side, GRand *random G_GNUC_UNUSED)
{
    g_autofree char *number = g_strdelimit(order->amount, ".", side == SIDE_FAILED ? ',' : '.');
    order->amount = g_strdup_printf("\"%s\"", number);
}

static void a_schema(Order *order, Side side, GRand *random G_GNUC_UNUSED)
{
    order->prefix = side == SIDE_FAILED ? "\0\0\0\0\x09" : "\0\0\0\0\x08";
}

TEST(what_is_planted_is_the_one_suspect)
{
    expect(a_version, "version is 7", "field:version=7");
    expect(no_customer, "customer is absent", "not:field:customer");
    expect(null_customer, "customer is null", "field:customer=null");
    expect(no_vat, "customer.vat is absent", "not:field:customer.vat");
    expect(a_string, "amount is a string", "");
    expect(large, "amount is 10,000 or more", "field:amount=10000..");
    expect(negative, "amount is 0 or less", "field:amount=..0");
    expect(a_tenant, "header:tenant is \"far east\"", "field:header:tenant=\"far east\"");
    expect(no_tenant, "header:tenant is absent", "not:field:header:tenant");
    expect(a_decimal_comma, "amount is shaped like \"123,123\"", "");
    expect(a_partition, "partition is 2", "partition:2");
    expect(a_schema, "schema is 9", "");
    expect(no_json, "payload is not JSON", "");
}

TEST(chance_ids_times_and_retry_headers_give_none)
{
    static const int sizes[] = {5, 8, 15, 40, 120};
    int alarms = 0;
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(Rows) suspects = rank(seed, sizes[seed % G_N_ELEMENTS(sizes)], 120, NULL, NULL);
        alarms += suspects->len > 0;
    }
    assert_int_equal(alarms, 0);
}

TEST(too_few_records_prove_nothing)
{
    g_autoptr(Rows) few_failed = rank(1, LINEUP_LEAST_FAILED - 1, 400, a_tenant, NULL);
    g_autoptr(Rows) few_others = rank(1, 60, LINEUP_LEAST_OTHERS - 1, a_tenant, NULL);
    g_autoptr(Rows) enough = rank(1, LINEUP_LEAST_FAILED, 400, a_tenant, NULL);
    assert_int_equal(few_failed->len + few_others->len, 0);
    assert_int_equal(enough->len, 1);
}

TEST(a_masked_field_is_never_named)
{
    g_autoptr(Mask) mask =
        mask_new((const char *[]){"vat", "amount", NULL}, (const char *[]){"tenant", NULL},
                 (const char *[]){"\"version\":(7)", NULL}, NULL);
    const Plant plants[] = {no_vat, large, a_string, a_tenant, no_tenant, a_version};
    for (gsize i = 0; i < G_N_ELEMENTS(plants); i++) {
        g_autoptr(Rows) suspects = rank(1, 60, 100, plants[i], mask);
        assert_string_equal(suspects->len > 0 ? suspect_at(suspects, 0)->claim : "", "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_planted_is_the_one_suspect),
        cmocka_unit_test(chance_ids_times_and_retry_headers_give_none),
        cmocka_unit_test(too_few_records_prove_nothing),
        cmocka_unit_test(a_masked_field_is_never_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
