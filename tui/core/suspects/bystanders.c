#include "bystanders.h"

#include "ward/core/letter/dialect.h"

#include <string.h>

/* A counter goes one way in this share of its steps; the rest are changes of partition. */
#define STEADY_SHARE 0.8
enum { LEAST_STEPS = 8 };

static const char *const of_failures[] = {
    "dlt",     "dlq",        "dead",        "death",   "exception", "error",
    "errors",  "stacktrace", "failed",      "failure", "retry",     "retries",
    "attempt", "attempts",   "redelivered", "replay",  "original",  NULL};
static const char *const of_times[] = {"time",     "timestamp", "ts",     "at",    "date",
                                       "datetime", "hour",      "minute", "epoch", "created",
                                       "updated",  "sent",      NULL};
static const char *const of_serials[] = {"id",     "ids",    "key", "seq", "sequence", "serial",
                                         "offset", "number", "no",  "nr",  "uuid",     NULL};
static const char *const of_quantities[] = {"amount", "price",  "total",   "quantity",
                                            "qty",    "cents",  "net",     "gross",
                                            "size",   "weight", "balance", NULL};

/* The words of the last name in the path, in lower case: "order", "id" for orderId. */
static GStrv words_of(const FieldPath *path)
{
    const char *name = path->json ? path->json : path->header ? path->header : "key";
    const char *dot = path->json ? strrchr(name, '.') : NULL;
    name = dot ? dot + 1 : name;
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (at > name && g_ascii_isupper(*at) && g_ascii_islower(at[-1]))
            g_string_append_c(spaced, ' ');
        g_string_append_c(spaced, g_ascii_isalnum(*at) ? g_ascii_tolower(*at) : ' ');
    }
    return g_strsplit(g_strstrip(spaced->str), " ", -1);
}

static bool has_word(const FieldPath *path, const char *const *vocabulary)
{
    g_auto(GStrv) words = words_of(path);
    for (GStrv word = words; *word; word++) {
        if (g_strv_contains(vocabulary, *word))
            return true;
    }
    return false;
}

/* A name says what it is last: time_zone is no time. */
static bool ends_in(const FieldPath *path, const char *const *vocabulary)
{
    g_auto(GStrv) words = words_of(path);
    return *words && g_strv_contains(vocabulary, words[g_strv_length(words) - 1]);
}

bool bystander_is_of_failure(const FieldPath *path)
{
    return path->root == PATH_HEADER &&
           (has_word(path, of_failures) || strstr(path->header, "deadletter") ||
            g_str_has_suffix(path->header, "delivery-count") ||
            g_str_has_suffix(path->header, "receivecount"));
}

/* Seconds or milliseconds since 1970, in the years 2014 to 2049. */
static bool is_epoch(double number)
{
    return (number > 1.4e9 && number < 2.5e9) || (number > 1.4e12 && number < 2.5e12);
}

/* A date such as 1970-01-01 or 0000-00-00 is a wrong value, and not the time of the record. */
static bool is_date(const char *text)
{
    return g_pattern_match_simple("20?\?-?\?-?\?*", text);
}

bool bystander_is_value(const FieldPath *path, const char *text)
{
    for (guint i = 0; path->header && dialect_id_header(i); i++) {
        if (g_ascii_strcasecmp(path->header, dialect_id_header(i)) == 0)
            return true;
    }
    const bool is_placeholder = !text[strspn(text, "0-: ")] || g_str_has_prefix(text, "1970-01-01");
    return is_date(text) || is_epoch(g_ascii_strtod(text, NULL)) ||
           (ends_in(path, of_times) && g_ascii_isdigit(*text) && !is_placeholder);
}

static bool is_counter(const GArray *points)
{
    int64_t up = 0;
    int64_t down = 0;
    for (guint i = 1; i < points->len; i++) {
        const Point *before = &g_array_index(points, Point, i - 1);
        const Point *after = &g_array_index(points, Point, i);
        up += before->side == after->side && after->number > before->number;
        down += before->side == after->side && after->number < before->number;
    }
    return up + down >= LEAST_STEPS && (double)MAX(up, down) >= STEADY_SHARE * (double)(up + down);
}

bool bystander_is_serial(const Tallied *field)
{
    if (ends_in(field->path, of_quantities))
        return false;
    const GArray *points = field->points;
    return ends_in(field->path, of_times) || ends_in(field->path, of_serials) ||
           is_epoch(g_array_index(points, Point, points->len / 2).number) || is_counter(points);
}
