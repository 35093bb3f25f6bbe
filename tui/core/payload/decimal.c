#include "ward/core/payload/decimal.h"

#include <inttypes.h>
#include <string.h>

#define DIGITS "0123456789"
enum { LIMB_DIGITS = 9, LIMB = 1000000000, TOP = DECIMAL_LIMBS - 1, MOST_EXPONENT = 1000 };

bool decimal_parse(const char *text, Decimal *number)
{
    static const int64_t powers[LIMB_DIGITS] = {1,      10,      100,      1000,     10000,
                                                100000, 1000000, 10000000, 100000000};
    *number = (Decimal){0};
    const int64_t sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    const int64_t whole = (int64_t)strspn(text, DIGITS);
    const int64_t fraction = text[whole] == '.' ? (int64_t)strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + (fraction ? fraction + 1 : 0);
    int64_t exponent = 0;
    if (whole + fraction == 0 ||
        (*end &&
         (g_ascii_tolower(*end) != 'e' || end[1 + strspn(end + 1, "+-" DIGITS)] ||
          !g_ascii_string_to_signed(end + 1, 10, -MOST_EXPONENT, MOST_EXPONENT, &exponent, NULL))))
        return false;

    int64_t place = DECIMAL_DIGITS + whole + exponent;
    for (; text < end; text++) {
        if (*text == '.')
            continue;
        place--;
        if (*text == '0')
            continue;
        if (place < 0 || place / 2 >= DECIMAL_DIGITS)
            return false;
        number->limbs[place / LIMB_DIGITS] += sign * (*text - '0') * powers[place % LIMB_DIGITS];
    }
    number->scale = (int)MAX(fraction - exponent, 0);
    return number->scale <= DECIMAL_DIGITS;
}

void decimal_add(Decimal *sum, const Decimal *number)
{
    for (int i = 0; i < DECIMAL_LIMBS; i++)
        sum->limbs[i] += number->limbs[i];
    sum->scale = MAX(sum->scale, number->scale);
}

/* Leaves the sign in the top limb, and every other from 0 to LIMB - 1. */
static void carry(Decimal *number)
{
    for (int i = 0; i < TOP; i++) {
        const int64_t rest = (number->limbs[i] % LIMB + LIMB) % LIMB;
        number->limbs[i + 1] += (number->limbs[i] - rest) / LIMB;
        number->limbs[i] = rest;
    }
}

int decimal_compare(const Decimal *a, const Decimal *b)
{
    Decimal difference = *a;
    for (int i = 0; i < DECIMAL_LIMBS; i++)
        difference.limbs[i] -= b->limbs[i];
    carry(&difference);
    for (int i = TOP; i >= 0; i--) {
        if (difference.limbs[i] != 0)
            return difference.limbs[i] < 0 ? -1 : 1;
    }
    return 0;
}

char *decimal_text(const Decimal *number)
{
    const bool negative = decimal_compare(number, &(Decimal){0}) < 0;
    Decimal size = *number;
    for (int i = 0; negative && i < DECIMAL_LIMBS; i++)
        size.limbs[i] = -size.limbs[i];
    carry(&size);
    g_autoptr(GString) digits = g_string_new(NULL);
    for (int i = TOP; i >= 0; i--)
        g_string_append_printf(digits, "%09" PRId64, size.limbs[i]);
    const gsize point = digits->len - DECIMAL_DIGITS;
    const gsize first = MIN(strspn(digits->str, "0"), point - 1);
    return g_strdup_printf("%s%.*s%s%.*s", negative ? "-" : "", (int)(point - first),
                           digits->str + first, size.scale ? "." : "", size.scale,
                           digits->str + point);
}

char *decimal_grouped(const char *text)
{
    GString *out = g_string_new(text);
    const gssize first = *text == '-';
    for (gssize at = (gssize)strcspn(text, ".") - 3; at > first; at -= 3)
        g_string_insert_c(out, at, ',');
    return g_string_free(out, false);
}
