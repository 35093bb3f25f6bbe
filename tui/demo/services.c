/* The story of the shop's day. */
#include "service.h"

#include <string.h>

#define MINUTES(count) ((count)*G_TIME_SPAN_MINUTE)
#define DAY G_TIME_SPAN_DAY

#define GATEWAY_FAILED MINUTES(100)
#define GATEWAY_SLOW_UNTIL MINUTES(84)
#define GATEWAY_MENDED MINUTES(17)
#define APP_RELEASED MINUTES(16)
#define APP_WITHDRAWN MINUTES(1)
#define POINTS_MENDED (-45 * G_TIME_SPAN_SECOND)
#define CARRIER_FAILED MINUTES(290)
#define CARRIER_MENDED MINUTES(245)

#define PICK(random, choices) (choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]
#define AT(frame) "\tat " frame "\n"

static const char *const products[] = {"KETTLE-STEEL", "LAMP-DESK", "MUG-BLUE", "PAN-28CM",
                                       "TOWEL-SET"};

/* Takes both strings. */
static Record *record_of(char *key_text, char *value_text)
{
    g_autoptr(GBytes) key = g_bytes_new_take(key_text, strlen(key_text));
    g_autoptr(GBytes) value = g_bytes_new_take(value_text, strlen(value_text));
    Record *record = record_new(key, value);
    g_autofree char *id = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, key);
    g_autoptr(GBytes) correlation = g_bytes_new(id, 16);
    record_add_header(record, "correlation_id", correlation);
    char *parent = g_strdup_printf("00-%s-%.16s-01", id, id + 8);
    g_autoptr(GBytes) trace = g_bytes_new_take(parent, strlen(parent));
    record_add_header(record, "traceparent", trace);
    return record;
}

/* The pattern's first group in the value, or NULL. Owned by the caller. */
static char *find_in_value(const Record *record, const char *pattern)
{
    gsize size = record->value ? g_bytes_get_size(record->value) : 0;
    g_autofree char *text =
        g_utf8_make_valid(size ? g_bytes_get_data(record->value, NULL) : "", (gssize)size);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* For a quarter of an hour, a release of the shop's app wrote euros in lower case. */
static Record *make_order(int number, Duration age, GRand *random)
{
    static const char *const merchants[] = {"m_alder", "m_alder", "m_alder", "m_birch",
                                            "m_birch", "m_cedar", "m_larch", "m_rowan"};
    static const char *const currencies[] = {"EUR", "EUR", "EUR", "EUR", "USD", "GBP"};
    static const char *const clients[] = {"web", "web", "web", "app-5.1"};
    int customer = g_rand_int_range(random, 1000, 9999);
    int cents = g_rand_int_range(random, 900, 24000);
    int quantity = g_rand_int_range(random, 1, 4);
    const char *merchant = PICK(random, merchants);
    const char *currency = PICK(random, currencies);
    const char *client = PICK(random, clients);
    if (age < APP_RELEASED && age > APP_WITHDRAWN && number % 4 == 0) {
        client = "app-5.2";
        currency = g_str_equal(currency, "EUR") ? "eur" : currency;
    }
    return record_of(
        g_strdup_printf("ORD-%d", 70000 + number),
        g_strdup_printf("{\"order_id\":\"ORD-%d\",\"merchant_id\":\"%s\",\"amount\":%d.%02d,"
                        "\"currency\":\"%s\",\"client\":\"%s\",\"customer\":{\"id\":%d,\"email\":"
                        "\"customer%d@example.com\"},\"card_number\":\"4111111111111111\","
                        "\"items\":[{\"sku\":\"%s\",\"quantity\":%d}]}",
                        70000 + number, merchant, cents / 100, cents % 100, currency, client,
                        customer, customer, PICK(random, products), quantity));
}

#define BILLING_FRAMES                                                    \
    AT("com.shop.billing.GatewayClient.charge(GatewayClient.java:88)")    \
    AT("com.shop.billing.BillingService.collect(BillingService.java:54)") \
    AT("com.shop.billing.OrderListener.onOrder(OrderListener.java:31)")

static Thrown bill(const Record *record, Duration age, int call)
{
    g_autofree char *currency = find_in_value(record, "\"currency\"\\s*:\\s*\"([A-Z]{3})\"");
    if (!currency)
        return (Thrown){"com.shop.billing.InvalidOrderException",
                        g_strdup("Order is not valid: no settlement account fits it"),
                        AT("com.shop.billing.Accounts.choose(Accounts.java:37)")
                            AT("com.shop.billing.OrderListener.onOrder(OrderListener.java:29)")};
    if (age > GATEWAY_FAILED || age < GATEWAY_MENDED)
        return (Thrown){0};
    if (age > GATEWAY_SLOW_UNTIL)
        return (Thrown){"java.net.SocketTimeoutException",
                        g_strdup_printf("Read timed out after %d ms", 5000 + call % 40),
                        AT("java.base/sun.nio.ch.NioSocketImpl.timedRead(NioSocketImpl.java:288)")
                            BILLING_FRAMES};
    return (Thrown){"com.shop.billing.GatewayUnavailableException",
                    g_strdup("Payment gateway returned 503 Service Unavailable"), BILLING_FRAMES};
}

static Record *make_shipment(int number, G_GNUC_UNUSED Duration age, GRand *random)
{
    int grams = g_rand_int_range(random, 200, 9000);
    return record_of(g_strdup_printf("SHP-%d", 31000 + number),
                     g_strdup_printf("{\"shipment_id\":\"SHP-%d\",\"order_id\":\"ORD-%d\","
                                     "\"service\":\"next-day\",\"grams\":%d}",
                                     31000 + number, 69000 + number, grams));
}

static Thrown ship(G_GNUC_UNUSED const Record *record, Duration age, G_GNUC_UNUSED int call)
{
    if (age > CARRIER_FAILED || age < CARRIER_MENDED)
        return (Thrown){0};
    return (Thrown){"java.net.ConnectException",
                    g_strdup("Connection refused: labels.carrier.example.com"), ""};
}

static Record *make_invoice(int number, G_GNUC_UNUSED Duration age, GRand *random)
{
    int digits = g_rand_int_range(random, 100000000, 999999999);
    int cents = g_rand_int_range(random, 5000, 400000);
    g_autofree char *tax_id =
        number % 5 == 0 ? g_strdup_printf("%d", digits / 1000) : g_strdup_printf("DE%d", digits);
    return record_of(g_strdup_printf("INV-%d", 20000 + number),
                     g_strdup_printf("{\"invoice_id\":\"INV-%d\",\"tax_id\":\"%s\",\"net\":%d.%02d,"
                                     "\"vat_rate\":0.190}",
                                     20000 + number, tax_id, cents / 100, cents % 100));
}

static Thrown book(const Record *record, G_GNUC_UNUSED Duration age, G_GNUC_UNUSED int call)
{
    g_autofree char *tax_id = find_in_value(record, "\"tax_id\"\\s*:\\s*\"([^\"]*)\"");
    if (tax_id && g_regex_match_simple("^[A-Z]{2}[0-9]+$", tax_id, 0, 0))
        return (Thrown){0};
    return (Thrown){"com.shop.ledger.InvalidTaxIdException",
                    g_strdup_printf("Tax id %s is not valid: it lacks a country code",
                                    tax_id ? tax_id : "null"),
                    AT("com.shop.ledger.TaxId.parse(TaxId.java:23)")
                        AT("com.shop.ledger.InvoiceListener.onInvoice(InvoiceListener.java:40)")};
}

/* One warehouse's scanner still writes the old comma-separated form. */
static Record *make_stock(int number, G_GNUC_UNUSED Duration age, GRand *random)
{
    const char *product = PICK(random, products);
    int count = g_rand_int_range(random, 0, 500);
    return record_of(g_strdup_printf("%s/%d", product, number),
                     number < 200 && number % 16 == 0
                         ? g_strdup_printf("STOCK,%s,%d\x1a", product, count)
                         : g_strdup_printf("{\"sku\":\"%s\",\"in_stock\":%d}", product, count));
}

static Thrown index_stock(const Record *record, G_GNUC_UNUSED Duration age, G_GNUC_UNUSED int call)
{
    g_autofree char *token = find_in_value(record, "^\\s*([A-Za-z]+)");
    if (!token)
        return (Thrown){0};
    return (Thrown){
        "com.fasterxml.jackson.core.JsonParseException",
        g_strdup_printf("Unrecognized token '%s': was expecting a JSON value", token),
        AT("com.fasterxml.jackson.core.JsonParser._constructError(JsonParser.java:2481)")
            AT("org.apache.kafka.connect.json.JsonDeserializer.deserialize("
               "JsonDeserializer.java:73)")};
}

static Record *make_email(int number, G_GNUC_UNUSED Duration age, GRand *random)
{
    return record_of(g_strdup_printf("MAIL-%d", 5000 + number),
                     g_strdup_printf("{\"template\":\"order-confirmed\",\"email\":"
                                     "\"customer%d@example.com\"}",
                                     g_rand_int_range(random, 1000, 9999)));
}

static Thrown mail(G_GNUC_UNUSED const Record *record, Duration age, int call)
{
    if (age > 0 || call % 6 != 0)
        return (Thrown){0};
    return (Thrown){"com.shop.mailer.RateLimitException",
                    g_strdup("Mail provider returned 429 Too Many Requests"),
                    AT("com.shop.mailer.MailClient.send(MailClient.java:61)")
                        AT("com.shop.mailer.EmailListener.onEmail(EmailListener.java:27)")};
}

static Record *make_points(int number, G_GNUC_UNUSED Duration age, GRand *random)
{
    int customer = g_rand_int_range(random, 1000, 9999);
    int points = g_rand_int_range(random, 5, 250);
    return record_of(g_strdup_printf("PTS-%d", 800 + number),
                     g_strdup_printf("{\"customer\":%d,\"points\":%d}", customer, points));
}

/* Its store is still down when the demo begins, and comes back while the person looks on. */
static Thrown credit(G_GNUC_UNUSED const Record *record, Duration age, G_GNUC_UNUSED int call)
{
    if (age < POINTS_MENDED)
        return (Thrown){0};
    return (Thrown){"java.net.UnknownHostException", g_strdup("points.loyalty.example.com"),
                    AT("com.shop.loyalty.PointsStore.credit(PointsStore.java:46)")};
}

const Service services[SERVICE_COUNT] = {
    {.topic = "orders",
     .group = "billing",
     .dead_letters = "orders-dlt",
     .framework = FRAMEWORK_SPRING,
     .history = {{DAY, 0, 300, false},
                 {GATEWAY_FAILED, GATEWAY_MENDED, 900, true},
                 {APP_RELEASED, 0, 400, false}},
     .every = 2 * G_TIME_SPAN_SECOND,
     .make = make_order,
     .handle = bill},
    {.topic = "shipments",
     .group = "shipping",
     .dead_letters = "shipments-dlq",
     .framework = FRAMEWORK_SMALLRYE,
     .history = {{DAY, 0, 100, false}, {CARRIER_FAILED, CARRIER_MENDED, 140, true}},
     .every = 5 * G_TIME_SPAN_SECOND,
     .make = make_shipment,
     .handle = ship},
    {.topic = "invoices",
     .group = "ledger",
     .dead_letters = "invoices-dlt",
     .framework = FRAMEWORK_SPRING,
     .history = {{DAY, 0, 600, false}},
     .every = 12 * G_TIME_SPAN_SECOND,
     .make = make_invoice,
     .handle = book},
    {.topic = "stock",
     .group = "connect-search",
     .dead_letters = "stock-dlq",
     .framework = FRAMEWORK_CONNECT,
     .history = {{MINUTES(10), 0, 200, false}},
     .every = 5 * G_TIME_SPAN_SECOND,
     .make = make_stock,
     .handle = index_stock},
    {.topic = "emails",
     .group = "mailer",
     .dead_letters = "emails-dlt",
     .framework = FRAMEWORK_SPRING,
     .every = 4 * G_TIME_SPAN_SECOND,
     .make = make_email,
     .handle = mail},
    {.topic = "points",
     .group = "loyalty",
     .dead_letters = "points-dlt",
     .framework = FRAMEWORK_SPRING,
     .history = {{MINUTES(40), 0, 24, false}},
     .every = MINUTES(1),
     .make = make_points,
     .handle = credit},
};
