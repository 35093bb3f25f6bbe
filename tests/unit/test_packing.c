#include "ward/core/letter/packing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define FRAMES \
    "\tat com.shop.Billing.charge(Billing.java:48)\n\tat java.lang.Thread.run(Thread.java:840)\n"

static void add(Record *record, const char *name, const char *value, size_t size)
{
    g_autoptr(GBytes) bytes = value ? g_bytes_new(value, size) : NULL;
    record_add_header(record, name, bytes);
}

static void assert_round_trip(const Record *record, int64_t trace_header)
{
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, trace_header, &frames, &headers);
    g_autoptr(Record) joined = record_new(NULL, NULL);
    assert_true(packing_join(frames, headers, joined));
    assert_int_equal(joined->headers->len, record->headers->len);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *wanted = record_header(record, i);
        const Header *found = record_header(joined, i);
        assert_string_equal(found->name, wanted->name);
        assert_int_equal(!found->value, !wanted->value);
        assert_true(!wanted->value || g_bytes_equal(found->value, wanted->value));
    }
}

static Record *failure_of_order(int number)
{
    g_autofree char *trace = g_strdup_printf("java.io.IOException: order %d\n" FRAMES, number);
    Record *record = record_new(NULL, NULL);
    add(record, "offset", (const char *)&number, sizeof number);
    add(record, "trace", trace, strlen(trace));
    return record;
}

static void test_order_repeats_null_and_empty_survive(void **state)
{
    (void)state;
    g_autoptr(Record) record = record_new(NULL, NULL);
    assert_round_trip(record, NONE);
    add(record, "h", "a", 1);
    add(record, "h", "\x00\xff", 2);
    add(record, "e", "", 0);
    add(record, "n", NULL, 0);
    add(record, "", "unnamed", 7);
    add(record, "\xc3\x28", "x", 1);
    for (int64_t trace_header = NONE; trace_header < record->headers->len; trace_header++)
        assert_round_trip(record, trace_header);
}

static void test_any_bytes_survive_as_a_trace(void **state)
{
    (void)state;
    static const char *const pieces[] = {"\n",          "\r\n", "\tat a.B.c(B.java:1)",
                                         "Caused by: ", "\xff", "x"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) trace = g_string_new(NULL);
        for (int i = 0; i < round * 4; i++) {
            const char *piece = pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
            g_string_append_len(trace, piece, (gssize)strlen(piece) + (i % 17 == 0));
        }
        g_autoptr(Record) record = record_new(NULL, NULL);
        add(record, "copy", trace->str, trace->len);
        add(record, "trace", trace->str, trace->len);
        assert_round_trip(record, 1);
    }
}

static void test_failures_of_one_bug_share_their_frames(void **state)
{
    (void)state;
    g_autoptr(Record) one = failure_of_order(1);
    g_autoptr(Record) other = failure_of_order(22222);
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    g_autoptr(GBytes) other_frames = NULL;
    g_autoptr(GBytes) other_headers = NULL;
    packing_split(one, 1, &frames, &headers);
    packing_split(other, 1, &other_frames, &other_headers);
    assert_true(g_bytes_equal(frames, other_frames));
    assert_true(g_bytes_get_size(headers) < strlen(FRAMES));
}

static void test_a_message_is_stored_once(void **state)
{
    (void)state;
    static const char message[] = "the gateway refused order 17, because its card has expired";
    g_autofree char *trace =
        g_strdup_printf("a.Outer: %s\n" FRAMES "Caused by: a.B: %s\n", message, message);
    g_autoptr(Record) record = record_new(NULL, NULL);
    add(record, "message", message, strlen(message));
    add(record, "trace", trace, strlen(trace));
    assert_round_trip(record, 1);
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, 1, &frames, &headers);
    assert_true(g_bytes_get_size(headers) < 2 * strlen(message));
}

static void test_a_part_that_was_cut_is_refused(void **state)
{
    (void)state;
    g_autoptr(Record) record = failure_of_order(1);
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, 1, &frames, &headers);
    g_autoptr(Record) joined = record_new(NULL, NULL);
    for (gsize size = 0; size < g_bytes_get_size(frames); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(frames, 0, size);
        assert_false(packing_join(cut, headers, joined));
    }
    for (gsize size = 0; size < g_bytes_get_size(headers); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(headers, 0, size);
        assert_false(packing_join(frames, cut, joined));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_order_repeats_null_and_empty_survive),
        cmocka_unit_test(test_any_bytes_survive_as_a_trace),
        cmocka_unit_test(test_failures_of_one_bug_share_their_frames),
        cmocka_unit_test(test_a_message_is_stored_once),
        cmocka_unit_test(test_a_part_that_was_cut_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
