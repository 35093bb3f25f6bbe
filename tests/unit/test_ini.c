#include "ward/core/rules/ini.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "expect_error.h"

static const char *const sizes[] = {"small", "extra-large", NULL};
static const IniKey keys[] = {
    {"password", INI_TEXT, NULL, NULL},
    {"max_count", INI_COUNT, "3", NULL},
    {"size", INI_CHOICE, NULL, sizes},
    {"names", INI_LIST, NULL, NULL},
    {"share", INI_PERCENT, NULL, NULL},
    {"keep", INI_LIMIT, NULL, NULL},
    {0},
};
static const IniSchema schemas[] = {{"main", false, keys, NULL}, {"item", true, keys, "x."}, {0}};

static void test_files_as_people_save_them(void **state G_GNUC_UNUSED)
{
    static const char *const files[] = {
        "[main]\npassword=abc ;def\nmax_count=7\nsize=extra-large\nnames=a,b{1,2}\n",
        "[main]\npassword\u00a0=abc\u00a0;def\nmax_count=\u00a07\nsize=extra-large\n"
        "names=a,\u00a0b{1,2}",
        "\xEF\xBB\xBF[main]\r\npassword = abc ;def\r\nmax_count: 7\r\nsize=extra-large\r\nnames=a,b{1,2}",
        "# caf\xe9\r [ MAIN ] ; note\rPassword=\"abc ;def\" \r\t Max-Count = '7' # note\rsize = Extra_Large\rnames = \"a\" , \"b{1,2}\", ; note\r",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(IniFile) file = ini_read("f", files[i], -1, schemas, NULL);
        assert_non_null(file);
        const IniSection *section = ini_section(file, "main", NULL);
        assert_string_equal(ini_text(section, "password"), "abc ;def");
        assert_int_equal(ini_integer(section, "max_count", NONE), 7);
        assert_int_equal(ini_integer(section, "size", NONE), 1);
        assert_true(
            g_strv_equal(ini_list(section, "names"), (const char *const[]){"a", "b{1,2}", NULL}));
    }
}

static void test_long_labels_and_lines_are_whole(void **state G_GNUC_UNUSED)
{
    g_autofree char *word = g_strnfill(5000, 'a');
    g_autofree char *text = g_strdup_printf("[item empty]\n[item %s]\nx.Key = %s\n", word, word);
    g_autoptr(IniFile) file = ini_read("f", text, -1, schemas, NULL);
    assert_string_equal(ini_text(ini_section(file, "item", word), "x.key"), word);
    assert_int_equal(ini_integer(ini_section(file, "item", "empty"), "max_count", NONE), 3);
    assert_false(ini_has(ini_section(file, "main", NULL), "max_count"));
}

static void test_mistakes(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"\n[mian]", "f:2: unknown section [mian]\nhint: did you mean 'main'?"},
        {"[main]\r\npasword = hunter2",
         "f:2: unknown key 'pasword' in [main]\nhint: did you mean 'password'?"},
        {"[main]\nhunter2", "f:2: expected 'key = value'"},
        {"password = hunter2", "before any [section]"},
        {"[main]\npassword=hunter2\nPASSWORD=hunter2",
         "f:3: key 'PASSWORD' is already set on line 2"},
        {"[item a]\n[item a]", "already on line 1"},
        {"[item]", "needs a name"},
        {"[main a]", "takes no name"},
        {"[main", "heading"},
        {"[item a]\na.b=1", "did you mean 'x.a.b'?"},
        {"[main]\nmax_count=1,000", "digits only"},
        {"[main]\nsize=smal", "did you mean 'small'?"},
        {"[main]\nnames=email cvv", "one item or several"},
        {"[main]\nshare=0.2", "write 20% or 0.2%"},
        {"[main]\nshare=101%", "percentage"},
        {"[main]\nkeep=30", "not a duration"},
        {"[main]\nkeep=forevr", "did you mean 'forever'?"},
        {"[main]\npassword=caf\xe9", "f:2: the line is not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(ini_read("f", cases[i][0], -1, schemas, &error));
        expect_error(error, ERROR_INVALID, cases[i][1]);
        assert_null(strstr(error->message, "hunter2"));
    }
}

static void expect_refused(const char *text, gssize length, const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(ini_read("f", text, length, schemas, &error));
    expect_error(error, ERROR_INVALID, part);
}

static void test_limits_and_encodings(void **state G_GNUC_UNUSED)
{
    g_autofree char *huge = g_strnfill(INI_MOST_BYTES + 1, '#');
    expect_refused(huge, -1, "larger than 1 MiB");
    expect_refused(huge, INI_LONGEST_LINE + 1, "f:1: the line is longer");
    expect_refused("\xFF\xFE[\0m\0", 6, "UTF-16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files_as_people_save_them),
        cmocka_unit_test(test_long_labels_and_lines_are_whole),
        cmocka_unit_test(test_mistakes),
        cmocka_unit_test(test_limits_and_encodings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
