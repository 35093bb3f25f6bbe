/* Exact decimal numbers, to compare and to sum. All zero is 0. */
#pragma once

#include "ward/core/types.h"

enum { DECIMAL_DIGITS = 54 /* on each side of the point */, DECIMAL_LIMBS = 12 };

typedef struct {
    int64_t limbs[DECIMAL_LIMBS]; /* of nine digits, the least first; carried only when read */
    int scale;                    /* digits to print after the point */
} Decimal;

/* "-12.50", "+3", "007", ".5" or "1e3", with nothing around it. False for any other text, and for a
 * number with more than DECIMAL_DIGITS on one side of the point. */
bool decimal_parse(const char *text, Decimal *number);

void decimal_add(Decimal *sum, const Decimal *number);
int decimal_compare(const Decimal *a, const Decimal *b);

/* "310442.10", with as many decimals as the longest part had. Owned by the caller. */
char *decimal_text(const Decimal *number);

/* "310,442.10" for what decimal_text() gave. Owned by the caller. */
char *decimal_grouped(const char *text);
