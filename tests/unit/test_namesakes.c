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

static void keeps_the_end_of_a_key(void **state G_GNUC_UNUSED)
{
    g_autofree char *cut = namesakes_cut_middle("ORD-2027-0002437", 11, "…");
    assert_string_equal(cut, "ORD…0002437");
    for (int room = 0; room < 20; room++) {
        g_autofree char *wide = namesakes_cut_middle("注文処理e\u0301待ち行列", room, "…");
        assert_true(text_width(wide) <= room && g_utf8_validate(wide, -1, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_what_differs),
                                       cmocka_unit_test(keeps_the_end_of_a_key),
                                       cmocka_unit_test(cuts_names_without_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
