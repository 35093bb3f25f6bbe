#include "avro_type.h"
#include "scalars.h"

#include <inttypes.h>
#include <string.h>

enum { SECONDS_PER_DAY = 86400, UUID_SIZE = 16 };

typedef struct {
    const char *logical;
    AvroKind kind;
    int digits;         /* of a second */
    const char *format; /* after the year, which GLib would not pad to four digits */
    const char *zone;
} TimeType;

static const TimeType TIME_TYPES[] = {
    {"date", AVRO_INT, 0, "-%m-%d", ""},
    {"time-millis", AVRO_INT, 3, "%T", ""},
    {"time-micros", AVRO_LONG, 6, "%T", ""},
    {"timestamp-millis", AVRO_LONG, 3, "-%m-%dT%T", "Z"},
    {"timestamp-micros", AVRO_LONG, 6, "-%m-%dT%T", "Z"},
    {"timestamp-nanos", AVRO_LONG, 9, "-%m-%dT%T", "Z"},
    {"local-timestamp-millis", AVRO_LONG, 3, "-%m-%dT%T", ""},
    {"local-timestamp-micros", AVRO_LONG, 6, "-%m-%dT%T", ""},
    {"local-timestamp-nanos", AVRO_LONG, 9, "-%m-%dT%T", ""},
};

static bool append_time(GString *out, const TimeType *type, int64_t value)
{
    int64_t per_second = 1;
    for (int i = 0; i < type->digits; i++)
        per_second *= 10;
    int64_t fraction = (value % per_second + per_second) % per_second;
    int64_t seconds = value / per_second - (value % per_second < 0);
    if (type->digits == 0)
        seconds *= SECONDS_PER_DAY;
    bool time_of_day = strcmp(type->format, "%T") == 0;
    if (seconds < (time_of_day ? 0 : SCALAR_FIRST_SECOND) ||
        seconds > (time_of_day ? SECONDS_PER_DAY - 1 : SCALAR_LAST_SECOND))
        return false;

    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    g_autofree char *text = g_date_time_format(time, type->format);
    g_string_append_c(out, '"');
    if (!time_of_day)
        g_string_append_printf(out, "%04d", g_date_time_get_year(time));
    g_string_append(out, text);
    if (type->digits > 0)
        g_string_append_printf(out, ".%0*" PRId64, type->digits, fraction);
    g_string_append_printf(out, "%s\"", type->zone);
    return true;
}

bool avro_logical_append_number(GString *out, const AvroType *type, int64_t value)
{
    for (gsize i = 0; *type->logical && i < G_N_ELEMENTS(TIME_TYPES); i++) {
        if (type->kind == TIME_TYPES[i].kind && strcmp(type->logical, TIME_TYPES[i].logical) == 0)
            return append_time(out, &TIME_TYPES[i], value);
    }
    return false;
}

bool avro_logical_append_bytes(GString *out, const AvroType *type, const guint8 *data, gsize size)
{
    if (strcmp(type->logical, "decimal") == 0)
        return scalar_append_decimal(out, data, size, type->scale);
    if (strcmp(type->logical, "duration") == 0 && type->size == 12) {
        g_string_append_printf(out, "{\"months\":%u,\"days\":%u,\"milliseconds\":%u}",
                               (guint32)scalar_little_endian(data, 4),
                               (guint32)scalar_little_endian(data + 4, 4),
                               (guint32)scalar_little_endian(data + 8, 4));
        return true;
    }
    if (strcmp(type->logical, "uuid") != 0 || type->size != UUID_SIZE)
        return false;
    g_string_append_c(out, '"');
    for (int i = 0; i < UUID_SIZE; i++)
        g_string_append_printf(out, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", data[i]);
    g_string_append_c(out, '"');
    return true;
}
