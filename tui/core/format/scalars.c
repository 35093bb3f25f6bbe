#include "scalars.h"

#include <math.h>
#include <string.h>

enum { MAX_DECIMAL_SIZE = 128, MAX_SCALE = 400 };

guint64 scalar_little_endian(const guint8 *data, gsize size)
{
    guint64 bits = 0;
    while (size-- > 0)
        bits = bits << 8 | data[size];
    return bits;
}

void scalar_append_real(GString *out, guint64 bits, bool single)
{
    const union {
        guint32 bits;
        float value;
    } narrow = {(guint32)bits};
    const union {
        guint64 bits;
        double value;
    } wide = {bits};
    const double value = single ? narrow.value : wide.value;
    if (!isfinite(value)) {
        g_string_append(out, isnan(value) ? "\"NaN\""
                             : value > 0  ? "\"Infinity\""
                                          : "\"-Infinity\"");
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, value), NULL);
        if (single ? (float)back == (float)value : back == value)
            break;
    }
    g_string_append(out, text);
}

void scalar_append_hex(GString *out, const guint8 *data, gsize size)
{
    static const char DIGITS[] = "0123456789abcdef";
    g_string_append(out, "\"0x");
    for (gsize i = 0; i < size; i++) {
        g_string_append_c(out, DIGITS[data[i] >> 4]);
        g_string_append_c(out, DIGITS[data[i] & 15]);
    }
    g_string_append_c(out, '"');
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

bool scalar_append_decimal(GString *out, const guint8 *data, gsize size, int64_t scale)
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
