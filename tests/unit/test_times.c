#include "ward/core/times.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "expect_error.h"

#define SECOND G_TIME_SPAN_SECOND
/* 2026-03-29 10:00 in Berlin, the morning after the clocks went forward. */
#define NOW (INT64_C(1774771200) * SECOND)
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static void test_durations(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        Duration duration;
        const char *printed;
    } cases[] = {
        {"90s", 90 * SECOND, "1m30s"},
        {"2h30m", 9000 * SECOND, "2h30m"},
        {"1.5h", 5400 * SECOND, "1h30m"},
        {"7d", 604800 * SECOND, "7d"},
        {"250ms", 250000, "250ms"},
        {"0", 0, "0s"},
        {" 2 Hours 5 min ", 7500 * SECOND, "2h5m"},
        {"2w", 1209600 * SECOND, "14d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Duration duration = NONE;
        assert_true(times_parse_duration(cases[i].text, &duration, NULL));
        assert_int_equal(duration, cases[i].duration);
        g_autofree char *printed = times_format_duration(duration);
        assert_string_equal(printed, cases[i].printed);
    }
}

static void test_bad_durations(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = {"",      "30",  "h",    "-1s",   "1,5h",
                                        "1m30m", "1mo", "1e3s", "1..2h", "99999999999999999999d"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        Duration duration = NONE;
        assert_false(times_parse_duration(cases[i], &duration, &error));
        expect_error(error, ERROR_INVALID, cases[i]);
    }
}

static void expect_instant(bool future, const char *text, const char *iso)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(BERLIN);
    Instant instant = NONE;
    const bool parsed =
        (future ? times_parse_future : times_parse_past)(text, NOW, zone, &instant, NULL);
    assert_int_equal(parsed, iso != NULL);
    g_autofree char *printed = times_format_iso(instant);
    assert_string_equal(printed, iso ? iso : "-");
}

static void test_past(void **state G_GNUC_UNUSED)
{
    expect_instant(false, "9:30", "2026-03-29T07:30:00Z");
    expect_instant(false, "14:05", "2026-03-28T13:05:00Z");
    expect_instant(false, "07:00Z", "2026-03-29T07:00:00Z");
    expect_instant(false, "Today", "2026-03-28T23:00:00Z");
    expect_instant(false, "yesterday 22:00", "2026-03-28T21:00:00Z");
    expect_instant(false, "2h", "2026-03-29T06:00:00Z");
    expect_instant(false, "2 hours ago", "2026-03-29T06:00:00Z");
    expect_instant(false, "2026-03-01", "2026-02-28T23:00:00Z");
    expect_instant(false, "2026-03-01 14:05", "2026-03-01T13:05:00Z");
    expect_instant(false, "2026-03-01T14:05:09.12-05:00", "2026-03-01T19:05:09.120000Z");
    expect_instant(false, "20260301T140509Z", "2026-03-01T14:05:09Z");
}

static void test_future(void **state G_GNUC_UNUSED)
{
    expect_instant(true, "14:05", "2026-03-29T12:05:00Z");
    expect_instant(true, "10:00", "2026-03-30T08:00:00Z");
    expect_instant(true, "in 2h", "2026-03-29T10:00:00Z");
    expect_instant(true, "tomorrow 9:00", "2026-03-30T07:00:00Z");
    expect_instant(true, "today", NULL);
    expect_instant(true, "2h ago", NULL);
}

/* NOW is a Sunday. */
static void test_words(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text, *past, *future;
    } cases[] = {
        {"friday", "2026-03-26T23:00:00Z", "2026-04-02T22:00:00Z"},
        {"Fri 17:30", "2026-03-27T16:30:00Z", "2026-04-03T15:30:00Z"},
        {"5.30pm on friday", "2026-03-27T16:30:00Z", "2026-04-03T15:30:00Z"},
        {"sunday", "2026-03-28T23:00:00Z", "2026-04-04T22:00:00Z"},
        {"sun at noon", "2026-03-22T11:00:00Z", "2026-03-29T10:00:00Z"},
        {"next sunday 11:00", "2026-04-05T09:00:00Z", "2026-04-05T09:00:00Z"},
        {"last sunday", "2026-03-21T23:00:00Z", NULL},
        {"9 pm", "2026-03-28T20:00:00Z", "2026-03-29T19:00:00Z"},
        {"9:00\u202fP.M.", "2026-03-28T20:00:00Z", "2026-03-29T19:00:00Z"},
        {"12am", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"},
        {"midnight", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"},
        {"12pm", "2026-03-28T11:00:00Z", "2026-03-29T10:00:00Z"},
        {"tomorrow  9am", "2026-03-30T07:00:00Z", "2026-03-30T07:00:00Z"},
        {"9am tomorrow", "2026-03-30T07:00:00Z", "2026-03-30T07:00:00Z"},
        {"noon utc", "2026-03-28T12:00:00Z", "2026-03-29T12:00:00Z"},
        {"9am Asia/Tokyo", "2026-03-29T00:00:00Z", "2026-03-30T00:00:00Z"},
        {"Mon 2026-03-30 09:00:00 CEST", "2026-03-30T07:00:00Z", "2026-03-30T07:00:00Z"},
        {"Tue 2026-03-30", NULL, NULL},
        {"friday midnight", NULL, NULL},
        {"9am PST", NULL, NULL},
        {"9am Mars/Base", NULL, NULL},
        {"13pm", NULL, NULL},
        {"tomorrow 9", NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_instant(false, cases[i].text, cases[i].past);
        expect_instant(true, cases[i].text, cases[i].future);
    }
}

static void test_changes_of_the_clocks(void **state G_GNUC_UNUSED)
{
    expect_instant(false, "02:30", "2026-03-29T01:00:00Z");
    expect_instant(true, "02:30", "2026-03-30T00:30:00Z");
    expect_instant(true, "2026-10-25 02:30", "2026-10-25T00:30:00Z");
    expect_instant(true, "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z");
}

static void test_an_end_follows_its_start(void **state G_GNUC_UNUSED)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(BERLIN);
    const Instant start = NOW + 23 * G_TIME_SPAN_HOUR;
    Instant end = NONE;
    assert_true(times_parse_end("11:00", NOW, start, zone, &end, NULL));
    assert_int_equal(end, start + 2 * G_TIME_SPAN_HOUR);
    assert_true(times_parse_end("tomorrow 11am", NOW, start, zone, &end, NULL));
    assert_int_equal(end, start + 2 * G_TIME_SPAN_HOUR);
    assert_true(times_parse_end("2d", NOW, start, zone, &end, NULL));
    assert_int_equal(end, NOW + 2 * G_TIME_SPAN_DAY);
}

static void test_bad_instants(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = {"",           "25:00",      "14:61",  "2026-02-30",
                                        "01/02/2026", "1969-12-30", "36000d", "14:05+99",
                                        "soon",       "\xf0noon"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_instant(false, cases[i], NULL);
}

static void expect_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    g_free(text);
}

static void test_formats(void **state G_GNUC_UNUSED)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(BERLIN);
    expect_text(times_format_age(59 * SECOND), "59s");
    expect_text(times_format_age(18179 * SECOND), "5h 2m");
    expect_text(times_format_age(76 * G_TIME_SPAN_HOUR), "3d 4h");
    expect_text(times_format_age(-5 * SECOND), "0s");
    expect_text(times_format_full(NOW, zone), "2026-03-29 10:00:00 CEST");
    expect_text(times_format_full(INT64_MAX, zone), "-");
    expect_text(times_format_understood(NOW + 2 * G_TIME_SPAN_HOUR, NOW + SECOND, zone),
                "Sun 2026-03-29 12:00:00 CEST (in 2h 0m)");
    expect_text(times_format_short(NOW, NOW, zone), "10:00:00");
    expect_text(times_format_short(NOW - G_TIME_SPAN_DAY, NOW, zone), "Mar 28 09:00");
    expect_text(times_format_short(NOW - 365 * G_TIME_SPAN_DAY, NOW, zone), "2025-03-29");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations),
        cmocka_unit_test(test_bad_durations),
        cmocka_unit_test(test_past),
        cmocka_unit_test(test_future),
        cmocka_unit_test(test_bad_instants),
        cmocka_unit_test(test_formats),
        cmocka_unit_test(test_words),
        cmocka_unit_test(test_changes_of_the_clocks),
        cmocka_unit_test(test_an_end_follows_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
