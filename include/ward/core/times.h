/* Durations and instants as people type and read them. Parsers fail with ERROR_INVALID and never
 * give a negative value. Returned strings are owned by the caller. */
#pragma once

#include "ward/core/types.h"

/* 250ms, 90s, 2h30m, 1.5h, 7d, 2w, "2 hours". Only 0 needs no unit. At most 100 years. */
bool times_parse_duration(const char *text, Duration *duration, GError **error);

/* 14:05 (the most recent such time), 2026-03-01 (its start), ISO 8601 with or without a zone, now,
 * today, yesterday, friday, "yesterday 14:05", "fri 9 pm", noon, 2h (ago). A time that the clocks
 * skip is the moment at which they do. */
bool times_parse_past(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                      GError **error);

/* The same for wake times: 14:05 is the next such time, 2h is from now, and tomorrow is a day.
 * Fails unless the result is after now. */
bool times_parse_future(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                        GError **error);

/* The same for the end of a period: 14:05 and friday are the first such times after `start`. */
bool times_parse_end(const char *text, Instant now, Instant start, GTimeZone *zone,
                     Instant *instant, GError **error);

/* Whether it is a duration or a date in figures, which need no reading back. */
bool times_are_plain(const char *text);

/* The two largest units, rounded down: "45s", "5h 2m", "3d 4h". "-" for NONE. */
char *times_format_age(Duration age);

/* Exact, and read back by times_parse_duration(): "2h30m", "250ms". "never" for NONE. */
char *times_format_duration(Duration duration);

/* By a layout of g_date_time_format(). "-" for NONE. */
char *times_format(Instant instant, GTimeZone *zone, const char *layout);

/* "2026-03-01T14:05:00Z", with microseconds when there are any. "-" for NONE. */
char *times_format_iso(Instant instant);

/* "2026-03-01 15:05:00 CET". "-" for NONE. */
char *times_format_full(Instant instant, GTimeZone *zone);

/* For a time that was typed: "Sun 2026-03-01 15:05:00 CET (in 5h 2m)". */
char *times_format_understood(Instant instant, Instant now, GTimeZone *zone);

/* For columns: "15:05:00" today, "Mar 01 15:05" this year, else "2025-03-01". "-" for NONE. */
char *times_format_short(Instant instant, Instant now, GTimeZone *zone);
