#include "calendar.h"

#include <string.h>

enum { WEEK = 7, NOON = 12, UNIX_EPOCH_DAY = 719163, UNIX_EPOCH_WEEKDAY = 3 };

#define DAY_PATTERN                                                                      \
    "(?:(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})"                       \
    "|(?<word>yesterday|today|tomorrow)|(?:on |this |(?<step>next|last) )?"              \
    "(?<weekday>mon(?:day)?|tue(?:s|sday)?|wed(?:nesday)?|thu(?:rs?|rsday)?|fri(?:day)?" \
    "|sat(?:urday)?|sun(?:day)?)\\.?(?: (?<year>[0-9]{4})-(?<month>[0-9]{2})-(?<day>[0-9]{2}))?)"

#define CLOCK_PATTERN                                                          \
    "(?:at )?(?:(?<named>noon|midday|midnight)"                                \
    "|(?<hour>[0-9]{1,2})(?:[:.](?<minute>[0-9]{2}))? ?(?<half>[ap])\\.?m\\.?" \
    "|(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"                                 \
    "(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,6})[0-9]*)?)?)"         \
    "(?: ?(?<utc>z|utc|gmt)| ?(?<offset>[+-][0-9]{2}(?::?[0-9]{2})?)"          \
    "| (?<place>[a-z]+(?:/[a-z0-9_+-]+){1,2})| (?<letters>[a-z]{3,5}))??"

/* Unlike GLib's ISO 8601 reader, it needs no seconds. */
static GRegex *pattern(void)
{
    static GRegex *compiled;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        compiled = g_regex_new("^(?:" DAY_PATTERN "(?:(?:t|,? )" CLOCK_PATTERN ")?"
                               "|" CLOCK_PATTERN "(?:,? " DAY_PATTERN ")?)$",
                               G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);
        g_once_init_leave(&ready, 1);
    }
    return compiled;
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

/* The index of the word that the group starts with, or -1. */
static int group_choice(const GMatchInfo *match, const char *name, const char *const *words)
{
    g_autofree char *text = group_text(match, name);
    for (int i = 0; text && words[i]; i++) {
        if (g_ascii_strncasecmp(text, words[i], strlen(words[i])) == 0)
            return i;
    }
    return -1;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* As a clock shows it, since midnight; NONE if none does. */
static Duration time_of_day(const GMatchInfo *match)
{
    if (group_choice(match, "named", WORDS("noon", "midday")) >= 0)
        return NOON * G_TIME_SPAN_HOUR;
    int hour = group_number(match, "hour");
    const int minute = group_number(match, "minute");
    const int second = group_number(match, "second");
    const int half = group_choice(match, "half", WORDS("a", "p"));
    if (hour >= 2 * NOON || minute >= 60 || second >= 60 ||
        (half >= 0 && (hour < 1 || hour > NOON)))
        return NONE;
    if (half >= 0)
        hour = hour % NOON + half * NOON;
    g_autofree char *fraction = group_text(match, "fraction");
    Duration microseconds = group_number(match, "fraction");
    for (size_t digits = fraction ? strlen(fraction) : 0; digits < 6; digits++)
        microseconds *= 10;
    return hour * G_TIME_SPAN_HOUR + minute * G_TIME_SPAN_MINUTE + second * G_TIME_SPAN_SECOND +
           microseconds;
}

static GTimeZone *matched_zone(const GMatchInfo *match, GTimeZone *usual)
{
    g_autofree char *utc = group_text(match, "utc");
    g_autofree char *offset = group_text(match, "offset");
    g_autofree char *place = group_text(match, "place");
    if (utc)
        return g_time_zone_new_utc();
    return offset || place ? g_time_zone_new_identifier(offset ? offset : place)
                           : g_time_zone_ref(usual);
}

/* Days are counted from 1970-01-01. */
static int64_t day_of(Instant instant, GTimeZone *zone)
{
    const int interval =
        g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant / G_TIME_SPAN_SECOND);
    return (instant + g_time_zone_get_offset(zone, interval) * G_TIME_SPAN_SECOND) /
           G_TIME_SPAN_DAY;
}

static bool matched_date(const GMatchInfo *match, int64_t *day)
{
    const GDateYear year = (GDateYear)group_number(match, "year");
    const GDateMonth month = (GDateMonth)group_number(match, "month");
    const GDateDay number = (GDateDay)group_number(match, "day");
    if (!g_date_valid_dmy(number, month, year))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, number, month, year);
    *day = (int64_t)g_date_get_julian(&date) - UNIX_EPOCH_DAY;
    return true;
}

/* A time of day, in a zone. */
typedef struct {
    Duration time;
    GTimeZone *zone;
    const char *letters; /* the zone's abbreviation, if one was typed */
} Clock;

static bool is_on_that_side(Instant instant, const Outlook *outlook)
{
    return outlook->direction == BACKWARD ? instant <= outlook->from : instant > outlook->from;
}

/* A time that the clocks skip is the moment at which they do. Of one that they show twice, this is
 * the nearer on the outlook's side. */
static Instant on_day(int64_t day, const Clock *clock, const Outlook *outlook)
{
    static const GTimeType types[] = {G_TIME_TYPE_DAYLIGHT, G_TIME_TYPE_STANDARD};
    Instant best = NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        gint64 local = (day * G_TIME_SPAN_DAY + clock->time) / G_TIME_SPAN_SECOND;
        const int interval = g_time_zone_adjust_time(clock->zone, types[i], &local);
        if (clock->letters && g_ascii_strcasecmp(clock->letters, g_time_zone_get_abbreviation(
                                                                     clock->zone, interval)) != 0)
            continue;
        const Instant instant =
            (local - g_time_zone_get_offset(clock->zone, interval)) * G_TIME_SPAN_SECOND +
            clock->time % G_TIME_SPAN_SECOND;
        if (best == NONE ||
            (is_on_that_side(instant, outlook) &&
             (!is_on_that_side(best, outlook) || (best - instant) * outlook->direction > 0)))
            best = instant;
    }
    return best;
}

static bool is_weekday(int64_t day, int weekday)
{
    return weekday < 0 || (day + UNIX_EPOCH_WEEKDAY) % WEEK == weekday;
}

/* "next" and "last" never mean today. */
static Instant nearest(const GMatchInfo *match, int weekday, const Clock *clock, Outlook outlook)
{
    const int step = group_choice(match, "step", WORDS("last", "next"));
    if (step >= 0)
        outlook = (Outlook){outlook.now, outlook.now, outlook.zone, step ? FORWARD : BACKWARD};
    for (int days = step >= 0; days <= WEEK; days++) {
        const int64_t day = day_of(outlook.from, clock->zone) + (int64_t)days * outlook.direction;
        const Instant instant = is_weekday(day, weekday) ? on_day(day, clock, &outlook) : NONE;
        if (instant != NONE && is_on_that_side(instant, &outlook))
            return instant;
        if (instant == NONE && is_weekday(day, weekday) && days > 0)
            break;
    }
    return NONE;
}

static Instant read_match(const GMatchInfo *match, const Outlook *outlook, const char **doubt)
{
    g_autoptr(GTimeZone) zone = matched_zone(match, outlook->zone);
    g_autofree char *letters = group_text(match, "letters");
    g_autofree char *year = group_text(match, "year");
    const Clock clock = {time_of_day(match), zone, letters};
    const int word = group_choice(match, "word", WORDS("yesterday", "today", "tomorrow"));
    const int weekday =
        group_choice(match, "weekday", WORDS("mon", "tue", "wed", "thu", "fri", "sat", "sun"));
    if (!zone || clock.time == NONE)
        return NONE;
    if (group_choice(match, "named", WORDS("midnight")) >= 0 &&
        (year || word >= 0 || weekday >= 0)) {
        *doubt = "midnight both starts and ends a day\nhint: write 00:00 or 23:59";
        return NONE;
    }

    int64_t day = day_of(outlook->now, zone) + word - 1;
    if (year && !(matched_date(match, &day) && is_weekday(day, weekday)))
        return NONE;
    const Instant found = year || word >= 0 ? on_day(day, &clock, outlook)
                                            : nearest(match, weekday, &clock, *outlook);
    if (found == NONE && letters)
        *doubt = "that is not the local zone at that time\n"
                 "hint: name a zone as UTC, +01:00 or Europe/Berlin";
    return found;
}

bool calendar_read(const char *text, const Outlook *outlook, Instant *instant, const char **doubt)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern(), text, 0, &match))
        return false;
    *instant = read_match(match, outlook, doubt);
    return true;
}
