#include "avro_type.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_DECIMAL_SIZE = 128, MAX_SCALE = 400, SECONDS_PER_DAY = 86400, UUID_SIZE = 16 };

/* Years 1 to 9999. */
#define FIRST_SECOND INT64_C(-62135596800)
#define LAST_SECOND INT64_C(253402300799)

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
    if (seconds < (time_of_day ? 0 : FIRST_SECOND) ||
        seconds > (time_of_day ? SECONDS_PER_DAY - 1 : LAST_SECOND))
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

/* Divides a big-endian number in place. Returns the remainder, and whether anything is left. */
static char divide_by_ten(guint8 *number, gsize size, bool *more)
{
    unsigned carry = 0;
    *more = false;
    for (gsize i = 0; i < size; i++) {
        carry = carry * 256 + number[i];
        number[i] = (guint8)(carry / 10);
        carry %= 10;
        *more = *more || number[i] != 0;
    }
    return (char)carry;
}

/* data is big-endian two's complement. */
static bool append_decimal(GString *out, const guint8 *data, gsize size, int64_t scale)
{
    if (size == 0 || size > MAX_DECIMAL_SIZE || scale < 0 || scale > MAX_SCALE)
        return false;
    guint8 magnitude[MAX_DECIMAL_SIZE];
    memcpy(magnitude, data, size);
    if (data[0] & 0x80) {
        unsigned carry = 1;
        for (gsize i = size; i-- > 0; carry >>= 8) {
            carry += (guint8)~data[i];
            magnitude[i] = (guint8)carry;
        }
        g_string_append_c(out, '-');
    }
    gssize start = (gssize)out->len;
    bool more = true;
    for (int64_t place = 0; more || place <= scale; place++) {
        if (place == scale && scale > 0)
            g_string_insert_c(out, start, '.');
        g_string_insert_c(out, start, (char)('0' + divide_by_ten(magnitude, size, &more)));
    }
    return true;
}

static guint32 little_endian(const guint8 *data)
{
    return (guint32)data[3] << 24 | (guint32)data[2] << 16 | (guint32)data[1] << 8 | data[0];
}

bool avro_logical_append_bytes(GString *out, const AvroType *type, const guint8 *data, gsize size)
{
    if (strcmp(type->logical, "decimal") == 0)
        return append_decimal(out, data, size, type->scale);
    if (strcmp(type->logical, "duration") == 0 && type->size == 12) {
        g_string_append_printf(out, "{\"months\":%u,\"days\":%u,\"milliseconds\":%u}",
                               little_endian(data), little_endian(data + 4),
                               little_endian(data + 8));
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
