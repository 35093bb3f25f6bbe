#include "ward/core/namesakes.h"

#include "ward/core/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void expect_cut(const char *const *names, int width, const char *expected)
{
    g_autoptr(Namesakes) namesakes = namesakes_new("…");
    for (const char *const *name = names; *name; name++)
        namesakes_add(namesakes, *name);
    g_autofree char *cut = namesakes_cut(namesakes, *names, width);
    assert_string_equal(cut, expected);
    for (int room = 0; room < 60; room++) {
        g_autofree char *other = namesakes_cut(namesakes, *names, room);
        assert_true(text_width(other) <= room && g_utf8_validate(other, -1, NULL));
    }
}

static void keeps_what_differs(void **state G_GNUC_UNUSED)
{
    const char *const grid[] = {"prod.eu.payments.refunds/ledger",
                                "prod.us.payments.refunds/ledger",
                                "prod.eu.payments.payouts/ledger", NULL};
    expect_cut(grid, 31, grid[0]);
    expect_cut(grid, 12, "…eu…refunds…");
    expect_cut((const char *[]){"ShopOrderPlacedQueue", "ShopOrderVoidedQueue", NULL}, 8,
               "…Placed…");
}

static void cuts_names_without_words(void **state G_GNUC_UNUSED)
{
    expect_cut((const char *[]){"paymentsqueue17", "paymentsqueue18", NULL}, 6, "…eue17");
    expect_cut((const char *[]){"注文処理待ち行列", NULL}, 5, "…行列");
    expect_cut((const char *[]){"........", NULL}, 4, "...…");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_what_differs),
                                       cmocka_unit_test(cuts_names_without_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
