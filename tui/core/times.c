#include "ward/core/times.h"

#include "ward/core/error.h"
#include "ward/core/names.h"

#include <math.h>
#include <string.h>

#define LONGEST_DURATION (36525 * G_TIME_SPAN_DAY)
#define LAST_INSTANT (INT64_C(253402214400) * G_TIME_SPAN_SECOND) /* 9999-12-31, in any zone */

typedef enum { BACKWARD = -1, FORWARD = 1 } Direction;

/* Largest first. The first name is the one that is printed. */
static const struct {
    Duration size;
    const char *names[6];
} units[] = {
    {7 * G_TIME_SPAN_DAY, {"w", "week", "weeks"}},
    {G_TIME_SPAN_DAY, {"d", "day", "days"}},
    {G_TIME_SPAN_HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {G_TIME_SPAN_MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {G_TIME_SPAN_SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {G_TIME_SPAN_MILLISECOND, {"ms"}},
    {1, {"us"}},
};
enum { UNIT_DAY = 1, UNIT_SECOND = 4 };

static Duration unit_size(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (names_find(units[i].names, name) >= 0)
            return units[i].size;
    }
    return NONE;
}

/* Reads one number and its unit. Units must shrink, so that a slip such as 1m30m is caught. */
static bool take_part(const char **rest, Duration *last_unit, double *total)
{
    const char *at = *rest;
    g_autofree char *digits = g_strndup(at, strspn(at, "0123456789."));
    char *end = NULL;
    const double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return false;
    at += strlen(digits);
    at += strspn(at, " ");
    const char *letters = at;
    while (g_ascii_isalpha(*at))
        at++;
    g_autofree char *name = g_strndup(letters, (gsize)(at - letters));
    const Duration unit = unit_size(name);
    if (unit == NONE || unit >= *last_unit)
        return false;
    *last_unit = unit;
    *total += number * (double)unit;
    *rest = at + strspn(at, " ");
    return true;
}

bool times_parse_duration(const char *text, Duration *duration, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    double total = 0;
    if (strcmp(trimmed, "0") != 0) {
        const char *rest = trimmed;
        Duration last_unit = INT64_MAX;
        do {
            if (!take_part(&rest, &last_unit, &total))
                return error_set(error, ERROR_INVALID,
                                 "'%s' is not a duration\n"
                                 "hint: give a number and a unit, such as 250ms, 90s, 2h30m or 7d",
                                 text);
        } while (*rest);
    }
    if (total > (double)LONGEST_DURATION)
        return error_set(error, ERROR_INVALID, "'%s' is longer than 100 years", text);
    *duration = llround(total);
    return true;
}

/* A day, a time of day, or both. Unlike GLib's ISO 8601 reader, it needs no seconds. */
static GRegex *calendar_pattern(void)
{
    static GRegex *pattern;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        pattern = g_regex_new("^(?:(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})"
                              "|(?<word>yesterday|today|tomorrow))?"
                              "(?:(?:^|[t ] *)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
                              "(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,6})[0-9]*)?)?"
                              " *(?:(?<utc>z|utc)|(?<offset>[+-][0-9]{2}(?::?[0-9]{2})?))?)?$",
                              G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&ready, 1);
    }
    return pattern;
}

/* NULL when the group took no part in the match. */
static char *group_text(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static int group_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = group_text(match, name);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

static Instant instant_of(GDateTime *time)
{
    if (!time)
        return NONE;
    return g_date_time_to_unix(time) * G_TIME_SPAN_SECOND + g_date_time_get_microsecond(time);
}

/* NULL for an instant that no calendar shows. */
static GDateTime *date_time_of(Instant instant, GTimeZone *zone)
{
    if (instant < 0 || instant >= LAST_INSTANT)
        return NULL;
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) utc = g_date_time_add(epoch, instant);
    return g_date_time_to_timezone(utc, zone);
}

/* The matched time of day on that date. */
static Instant on_date(const GMatchInfo *match, GTimeZone *zone, int year, int month, int day)
{
    g_autoptr(GDateTime) time =
        g_date_time_new(zone, year, month, day, group_number(match, "hour"),
                        group_number(match, "minute"), group_number(match, "second"));
    if (!time)
        return NONE;
    g_autofree char *fraction = group_text(match, "fraction");
    Duration microseconds = group_number(match, "fraction");
    for (size_t digits = fraction ? strlen(fraction) : 0; digits < 6; digits++)
        microseconds *= 10;
    return instant_of(time) + microseconds;
}

/* Counts in calendar days, which are not all 24 hours long. */
static Instant days_from(const GMatchInfo *match, Instant now, GTimeZone *zone, int days)
{
    g_autoptr(GDateTime) today = date_time_of(now, zone);
    g_autoptr(GDateTime) date = today ? g_date_time_add_days(today, days) : NULL;
    if (!date)
        return NONE;
    return on_date(match, zone, g_date_time_get_year(date), g_date_time_get_month(date),
                   g_date_time_get_day_of_month(date));
}

static GTimeZone *matched_zone(const GMatchInfo *match, GTimeZone *usual)
{
    g_autofree char *utc = group_text(match, "utc");
    g_autofree char *offset = group_text(match, "offset");
    if (utc)
        return g_time_zone_new_utc();
    return offset ? g_time_zone_new_identifier(offset) : g_time_zone_ref(usual);
}

static Instant read_calendar(const GMatchInfo *match, Instant now, GTimeZone *usual,
                             Direction direction)
{
    static const char *const words[] = {"yesterday", "today", "tomorrow", NULL};
    g_autoptr(GTimeZone) zone = matched_zone(match, usual);
    g_autofree char *year = group_text(match, "year");
    g_autofree char *word = group_text(match, "word");
    if (!zone)
        return NONE;
    if (year)
        return on_date(match, zone, group_number(match, "year"), group_number(match, "month"),
                       group_number(match, "day"));
    if (word)
        return days_from(match, now, zone, names_find(words, word) - 1);
    const Instant today = days_from(match, now, zone, 0);
    const bool on_that_side = direction == BACKWARD ? today <= now : today > now;
    return on_that_side ? today : days_from(match, now, zone, direction);
}

/* text is trimmed and in lower case. */
static Instant read_instant(char *text, Instant now, GTimeZone *zone, Direction direction)
{
    if (strcmp(text, "now") == 0)
        return now;
    g_autoptr(GMatchInfo) match = NULL;
    if (*text && g_regex_match(calendar_pattern(), text, 0, &match))
        return read_calendar(match, now, zone, direction);

    if (direction == BACKWARD && g_str_has_suffix(text, " ago"))
        text[strlen(text) - strlen(" ago")] = '\0';
    else if (direction == FORWARD && g_str_has_prefix(text, "in "))
        text += strlen("in ");
    Duration distance = 0;
    if (times_parse_duration(text, &distance, NULL))
        return now + direction * distance;

    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autoptr(GDateTime) other_iso = g_date_time_new_from_iso8601(upper, zone);
    return instant_of(other_iso);
}

static bool parse_instant(const char *text, Instant now, GTimeZone *zone, Direction direction,
                          Instant *instant, GError **error)
{
    g_autofree char *plain = g_strstrip(g_ascii_strdown(text, -1));
    const Instant found = read_instant(plain, now, zone, direction);
    if (found == NONE)
        return error_set(error, ERROR_INVALID,
                         "'%s' is not a time\n"
                         "hint: write 14:05, 2026-03-01, 2026-03-01T14:05Z, %s or 2h",
                         text, direction == BACKWARD ? "yesterday" : "tomorrow");
    if (found < 0 || found >= LAST_INSTANT)
        return error_set(error, ERROR_INVALID, "'%s' is not between 1970 and 9999", text);
    if (direction == FORWARD && found <= now)
        return error_set(error, ERROR_INVALID, "'%s' is not in the future", text);
    *instant = found;
    return true;
}

bool times_parse_past(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                      GError **error)
{
    return parse_instant(text, now, zone, BACKWARD, instant, error);
}

bool times_parse_future(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                        GError **error)
{
    return parse_instant(text, now, zone, FORWARD, instant, error);
}

char *times_format_age(Duration age)
{
    if (age == NONE)
        return g_strdup("-");
    for (size_t i = UNIT_DAY; i < UNIT_SECOND; i++) {
        if (age >= units[i].size)
            return g_strdup_printf("%" G_GINT64_FORMAT "%s %" G_GINT64_FORMAT "%s",
                                   age / units[i].size, units[i].names[0],
                                   age % units[i].size / units[i + 1].size, units[i + 1].names[0]);
    }
    return g_strdup_printf("%" G_GINT64_FORMAT "s", MAX(age, 0) / G_TIME_SPAN_SECOND);
}

char *times_format_duration(Duration duration)
{
    if (duration <= 0)
        return g_strdup(duration == NONE ? "never" : "0s");
    GString *text = g_string_new(NULL);
    for (size_t i = UNIT_DAY; i < G_N_ELEMENTS(units); i++) {
        if (duration >= units[i].size)
            g_string_append_printf(text, "%" G_GINT64_FORMAT "%s", duration / units[i].size,
                                   units[i].names[0]);
        duration %= units[i].size;
    }
    return g_string_free(text, FALSE);
}

static char *format(GDateTime *time, const char *layout)
{
    return time ? g_date_time_format(time, layout) : g_strdup("-");
}

char *times_format_iso(Instant instant)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = date_time_of(instant, utc);
    return format(time, instant % G_TIME_SPAN_SECOND ? "%FT%T.%fZ" : "%FT%TZ");
}

char *times_format_full(Instant instant, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = date_time_of(instant, zone);
    return format(time, "%F %T %Z");
}

char *times_format_short(Instant instant, Instant now, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = date_time_of(instant, zone);
    g_autoptr(GDateTime) today = date_time_of(now, zone);
    if (!time || !today || g_date_time_get_year(time) != g_date_time_get_year(today))
        return format(time, "%F");
    const bool same_day = g_date_time_get_day_of_year(time) == g_date_time_get_day_of_year(today);
    return format(time, same_day ? "%T" : "%b %d %H:%M");
}
