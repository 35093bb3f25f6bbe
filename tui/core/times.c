#include "ward/core/times.h"

#include "calendar.h"
#include "ward/core/error.h"
#include "ward/core/names.h"

#include <math.h>
#include <string.h>

#define LONGEST_DURATION (36525 * G_TIME_SPAN_DAY)
#define LAST_INSTANT (INT64_C(253402214400) * G_TIME_SPAN_SECOND) /* 9999-12-31, in any zone */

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

/* People paste no-break spaces, and type several. Owned by the caller. */
static char *tidy(const char *text)
{
    /* GLib 2.74 writes past its buffer when it normalises what is not UTF-8. */
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
    g_auto(GStrv) words = g_strsplit_set(normal, " \t\r\n", -1);
    GString *joined = g_string_new(NULL);
    for (char **word = words; *word; word++)
        g_string_append_printf(joined, "%s%s", **word && joined->len ? " " : "", *word);
    return g_string_free(joined, FALSE);
}

static Instant read_instant(const char *text, const Outlook *outlook, const char **doubt)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (strcmp(lower, "now") == 0)
        return outlook->now;
    Instant found = NONE;
    if (calendar_read(text, outlook, &found, doubt))
        return found;

    const char *span = lower;
    if (outlook->direction == BACKWARD && g_str_has_suffix(lower, " ago"))
        lower[strlen(lower) - strlen(" ago")] = '\0';
    else if (outlook->direction == FORWARD && g_str_has_prefix(lower, "in "))
        span += strlen("in ");
    Duration distance = 0;
    if (times_parse_duration(span, &distance, NULL))
        return outlook->now + outlook->direction * distance;

    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autoptr(GDateTime) other_iso = g_date_time_new_from_iso8601(upper, outlook->zone);
    return instant_of(other_iso);
}

static bool parse_instant(const char *text, Outlook outlook, Instant *instant, GError **error)
{
    g_autofree char *plain = tidy(text);
    const char *doubt = NULL;
    const Instant found = read_instant(plain, &outlook, &doubt);
    if (doubt)
        return error_set(error, ERROR_INVALID, "'%s' is not clear: %s", text, doubt);
    if (found == NONE)
        return error_set(error, ERROR_INVALID,
                         "'%s' is not a time\n"
                         "hint: write 14:05, 9am, friday, '%s 17:30', 2026-03-01T14:05Z or 2h",
                         text, outlook.direction == BACKWARD ? "yesterday" : "tomorrow");
    if (found < 0 || found >= LAST_INSTANT)
        return error_set(error, ERROR_INVALID, "'%s' is not between 1970 and 9999", text);
    g_autofree char *understood = times_format_full(found, outlook.zone);
    if (outlook.direction == FORWARD && found <= outlook.now)
        return error_set(error, ERROR_INVALID, "'%s' is not in the future: it is %s", text,
                         understood);
    *instant = found;
    return true;
}

bool times_parse_past(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                      GError **error)
{
    return parse_instant(text, (Outlook){now, now, zone, BACKWARD}, instant, error);
}

bool times_parse_future(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                        GError **error)
{
    return parse_instant(text, (Outlook){now, now, zone, FORWARD}, instant, error);
}

bool times_parse_end(const char *text, Instant now, Instant start, GTimeZone *zone,
                     Instant *instant, GError **error)
{
    return parse_instant(text, (Outlook){now, start, zone, FORWARD}, instant, error);
}

bool times_are_plain(const char *text)
{
    enum { YEAR_DIGITS = 4 };
    return strspn(text, "0123456789") >= YEAR_DIGITS ||
           times_parse_duration(text, &(Duration){0}, NULL);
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

char *times_format(Instant instant, GTimeZone *zone, const char *layout)
{
    g_autoptr(GDateTime) time = date_time_of(instant, zone);
    return format(time, layout);
}

char *times_format_iso(Instant instant)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return times_format(instant, utc, instant % G_TIME_SPAN_SECOND ? "%FT%T.%fZ" : "%FT%TZ");
}

char *times_format_full(Instant instant, GTimeZone *zone)
{
    return times_format(instant, zone, "%F %T %Z");
}

char *times_format_understood(Instant instant, Instant now, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = date_time_of(instant, zone);
    g_autofree char *full = format(time, "%a %F %T %Z");
    if (!time || instant <= now)
        return g_steal_pointer(&full);
    /* Rounded up, so that "in 2h" does not come back as 1h 59m. */
    const Duration grain =
        instant - now > G_TIME_SPAN_HOUR ? G_TIME_SPAN_MINUTE : G_TIME_SPAN_SECOND;
    g_autofree char *left = times_format_age(instant - now + grain - 1);
    return g_strdup_printf("%s (in %s)", full, left);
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
