#include "ward/core/backoff.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static Backoff preset(BackoffKind kind)
{
    return (Backoff){.kind = kind,
                     .delay = 100,
                     .step = 50,
                     .factor = 2,
                     .max_delay = NONE,
                     .max_attempts = NONE};
}

static void expect_delays(Backoff backoff, Duration first, Duration second, Duration third)
{
    assert_int_equal(backoff_delay(&backoff, 1, 0.5), first);
    assert_int_equal(backoff_delay(&backoff, 2, 0.5), second);
    assert_int_equal(backoff_delay(&backoff, 3, 0.5), third);
}

static void test_kinds(void **state G_GNUC_UNUSED)
{
    expect_delays(preset(BACKOFF_CONTINUOUS), 100, 100, 100);
    expect_delays(preset(BACKOFF_SCHEDULE), 100, 100, 100);
    expect_delays(preset(BACKOFF_LINEAR), 100, 150, 200);
    expect_delays(preset(BACKOFF_EXPONENTIAL), 100, 200, 400);
    expect_delays(preset(BACKOFF_ABORT), NONE, NONE, NONE);

    Backoff times = preset(BACKOFF_TIMES);
    times.max_attempts = 2;
    expect_delays(times, 100, 100, NONE);

    Backoff random = preset(BACKOFF_RANDOM);
    random.min_delay = 10;
    random.max_delay = 30;
    expect_delays(random, 20, 20, 20);

    g_autoptr(GArray) delays = g_array_new(FALSE, FALSE, sizeof(Duration));
    Backoff listed = preset(BACKOFF_DELAYS);
    listed.delays = g_array_append_vals(delays, (const Duration[]){5, 1}, 2);
    expect_delays(listed, 5, 1, NONE);
}

static void test_jitter_spreads_delays_at_the_cap(void **state G_GNUC_UNUSED)
{
    Backoff backoff = preset(BACKOFF_EXPONENTIAL);
    backoff.max_delay = 1000;
    backoff.jitter = 20;
    assert_int_equal(backoff_delay(&backoff, 50, 0), 1000);
    assert_int_equal(backoff_delay(&backoff, 50, 1), 800);
}

static void test_growth_does_not_overflow(void **state G_GNUC_UNUSED)
{
    const Backoff backoff = preset(BACKOFF_EXPONENTIAL);
    assert_int_equal(backoff_delay(&backoff, INT64_MAX, 0), 36525 * G_TIME_SPAN_DAY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kinds),
        cmocka_unit_test(test_jitter_spreads_delays_at_the_cap),
        cmocka_unit_test(test_growth_does_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
