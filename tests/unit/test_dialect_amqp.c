#include "ward/core/edit/edit.h"
#include "ward/core/letter/dialect.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define NOW (INT64_C(1800000000) * G_TIME_SPAN_SECOND)

#define DEATH(queue, reason, key)                                                             \
    "{\"count\":2,\"reason\":\"" reason "\",\"queue\":\"" queue "\",\"routing-keys\":[\"" key \
    "\"],\"time\":{\"$timestamp\":1700000000}}"

static void each_writer_is_read_and_its_headers_go(void **state G_GNUC_UNUSED)
{
    /* The letter's headers, what is read of it, and the replay's headers. */
    static const char *const cases[][3] = {
        {"x-death (array)=[" DEATH("wait", "expired", "w") "," DEATH(
             "orders", "rejected",
             "orders") "]\n"
                       "x-first-death-queue=orders\nx-delivery-count (int64)=1\nCC (array)=[]\nuser_id=own\n"
                       "user_id (property)=ana\nexpiration (property)=5\nrouting_key (envelope)=dlq\n",
         "x-death orders x2 at 1700000000 -", "user_id=own\n"},
        {"x-death (array)=[" DEATH("orders", "expired", "placed") "]\nrouting_key (envelope)=dlq\n",
         "x-death orders x-1 at 1700000000 -", "ward-routing-key=placed\n"},
        {"x-death (array)=[" DEATH("orders", "maxlen",
                                   "placed") "]\nrouting_key (envelope)=placed\n",
         "x-death orders x-1 at 1700000000 -",
         "ward-routing-key=placed\nBCC (array)=[\"placed\"]\n"},
        {"x-death (array)=[1,{}]\n", "x-death dlq x-1 at 0 -", ""},
        {"x-death=copied by a bridge\n", "none dlq x-1 at 0 -", "x-death=copied by a bridge\n"},
        {"x-exception-stacktrace=a.Wrapper: x%0ACaused by: a.Boom: y%0A\nx-original-exchange=shop\n"
         "x-original-routingKey=placed\nx-death (array)=[]\n",
         "spring-amqp dlq x-1 at 0 a.Boom", "ward-routing-key=placed\n"},
        {"MT-Reason=fault\nMT-Fault-ExceptionType=System.TimeoutException\nMT-Fault-Message=late\n"
         "MT-Fault-InputAddress=rabbitmq://mq/shop/submit%2520order?durable=true\n"
         "MT-Fault-Timestamp=2023-11-14T22:13:20.1234567Z\nMT-Activity-Id=1\n",
         "masstransit submit order x-1 at 1700000000 System.TimeoutException",
         "MT-Activity-Id=1\n"},
        {"NServiceBus.FailedQ=Sales\nNServiceBus.ExceptionInfo.ExceptionType=Shop.NoStockException\n"
         "NServiceBus.TimeOfFailure=2023-11-14 22:13:20:123456 Z\nNServiceBus.Retries=3\n"
         "NServiceBus.Retries.Timestamp=x\nNServiceBus.MessageId=m\n",
         "nservicebus Sales x-1 at 1700000000 Shop.NoStockException", "NServiceBus.MessageId=m\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) empty = record_new(NULL, NULL);
        g_autoptr(GBytes) lines = g_bytes_new_static(cases[i][0], strlen(cases[i][0]));
        g_autoptr(Record) record = edit_apply(empty, EDIT_HEADERS, lines, false, NULL);
        g_autoptr(Failure) failure = dialect_read(record, "dlq", NULL, NOW);
        g_autofree char *read =
            g_strdup_printf("%s %s x%d at %d %s", failure->dialect, failure->route,
                            (int)failure->attempts, (int)(failure->failed_at / G_TIME_SPAN_SECOND),
                            failure->root_exception ? failure->root_exception : "-");
        assert_string_equal(read, cases[i][1]);

        g_autoptr(Record) restored = dialect_restore(record, failure->dialect, NULL);
        g_autoptr(GBytes) draft = edit_draft(restored, EDIT_HEADERS);
        g_autofree char *kept = g_strndup(g_bytes_get_data(draft, NULL), g_bytes_get_size(draft));
        assert_string_equal(kept, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_writer_is_read_and_its_headers_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
