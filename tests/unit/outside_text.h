/* Shared by the tests of text, masks, payloads and hooks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* Of a string literal, which may hold NUL. */
#define BYTES(literal) g_bytes_new_static(literal, sizeof(literal) - 1)

/* Compares, and frees, a string that a call returned. */
#define assert_owned_equal(call, expected)    \
    do {                                      \
        g_autofree char *owned = (call);      \
        assert_string_equal(owned, expected); \
    } while (0)

#define TEST(name) static void name(G_GNUC_UNUSED void **state)
