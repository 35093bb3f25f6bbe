#include "ward/io/config/config.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "expect_error.h"

#include <glib/gstdio.h>
#include <unistd.h>

static void clear_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "WARD_") || g_str_has_prefix(*name, "PG"))
            g_unsetenv(*name);
    }
}

static char *write_file(const char *text)
{
    char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static Config *load(const char *text, ConfigOverrides overrides, GError **error)
{
    g_autofree char *path = write_file(text);
    overrides.path = path;
    Config *config = config_load(&overrides, error);
    g_unlink(path);
    return config;
}

static const char *property(const ClusterConfig *cluster, const char *name)
{
    for (guint i = 0; i < cluster->properties->len; i++) {
        const ConfigPair *pair = &g_array_index(cluster->properties, ConfigPair, i);
        if (strcmp(pair->name, name) == 0)
            return pair->value;
    }
    return "unset";
}

static bool is_secret(const Config *config, const char *text)
{
    return g_ptr_array_find_with_equal_func(config->secrets, text, g_str_equal, NULL);
}

static void test_example(void **state G_GNUC_UNUSED)
{
    clear_environment();
    g_autoptr(GError) error = NULL;
    ConfigOverrides overrides = {.path = "docs/examples/config.ini"};
    g_autoptr(Config) local = config_load(&overrides, &error);
    g_assert_no_error(error);
    assert_string_equal(local->context, "local");
    assert_int_equal(local->clusters->len, 1);
    assert_string_equal(g_ptr_array_index(config_hook(local, "crm")->headers, 0),
                        "Content-Type: application/json");
    assert_string_equal(g_array_index(local->tables, TableConfig, 0).route, "scheduler");
    assert_string_equal(config_filter(local, "mine"), "owner:me");

    g_setenv("KAFKA_PASSWORD", "first secret", TRUE);
    g_setenv("REGISTRY_PASSWORD", "second secret", TRUE);
    overrides.context = "production";
    g_autoptr(Config) production = config_load(&overrides, &error);
    g_assert_no_error(error);
    const ClusterConfig *cluster = config_cluster(production, "default");
    assert_string_equal(cluster->topics[1], "^.*-dlt$");
    assert_string_equal(property(cluster, "sasl.password"), "first secret");
    assert_true(is_secret(production, "first secret") && is_secret(production, "second secret"));
    assert_int_equal(production->secrets->len, 2);
    assert_string_equal(config_cluster(production, "europe")->start.group, "old-dlq-reader");
}

static void expect_sources(ConfigOverrides overrides, const char *expected)
{
    g_autoptr(Config) config =
        load("[ward]\ndatabase=ward\nbrokers=ward\ntopics=ward\n"
             "[context c]\ndatabase=context\nbrokers=context\ntopics=context",
             overrides, NULL);
    assert_string_equal(config->database, expected);
    assert_string_equal(config_cluster(config, "default")->brokers, expected);
    assert_string_equal(config_cluster(config, "default")->topics[0], expected);
}

static void test_flags_beat_environment_beat_context_beat_ward(void **state G_GNUC_UNUSED)
{
    clear_environment();
    expect_sources((ConfigOverrides){0}, "ward");
    g_setenv("WARD_CONTEXT", "c", TRUE);
    expect_sources((ConfigOverrides){0}, "context");
    g_setenv("WARD_DATABASE", "env", TRUE);
    g_setenv("WARD_BROKERS", "env", TRUE);
    g_setenv("WARD_TOPICS", "env", TRUE);
    expect_sources((ConfigOverrides){0}, "env");
    expect_sources((ConfigOverrides){.database = "flag", .brokers = "flag", .topics = "flag"},
                   "flag");
}

static void test_properties_as_in_kcat(void **state G_GNUC_UNUSED)
{
    clear_environment();
    g_autofree char *path = write_file("# kcat\nbootstrap.servers=b:1\nb=file\nc=file\n");
    const ConfigOverrides overrides = {.property_files = (const char *const[]){path, NULL},
                                       .properties = (const char *const[]){"c=x=y", NULL}};
    g_autoptr(Config) config = load("[ward]\nkafka.a=ini\nkafka.b=ini", overrides, NULL);
    g_unlink(path);
    const ClusterConfig *cluster = config_cluster(config, "default");
    assert_string_equal(cluster->brokers, "b:1");
    assert_int_equal(cluster->properties->len, 3);
    assert_string_equal(property(cluster, "a"), "ini");
    assert_string_equal(property(cluster, "b"), "file");
    assert_string_equal(property(cluster, "c"), "x=y");
}

static void test_a_secret_file(void **state G_GNUC_UNUSED)
{
    clear_environment();
    g_autofree char *path = write_file("postgresql://u:p%40ss@h/d\r\n");
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *text = g_strdup_printf("[ward]\ndatabase = file:%s", name);
    g_autoptr(Config) config = load(text, (ConfigOverrides){0}, NULL);
    g_unlink(path);
    assert_string_equal(config->database, "postgresql://u:p%40ss@h/d");
    assert_true(is_secret(config, "p@ss"));
}

static void test_libpq_variables_count_as_a_database(void **state G_GNUC_UNUSED)
{
    clear_environment();
    g_autoptr(Config) without = load("", (ConfigOverrides){0}, NULL);
    assert_false(without->has_database);
    assert_int_equal(without->clusters->len, 0);
    g_setenv("PGSERVICE", "ward", TRUE);
    g_autoptr(Config) with = load("", (ConfigOverrides){0}, NULL);
    assert_true(with->has_database);
}

static void test_mistakes_never_quote_a_secret(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"[ward]\ndatabase=password=hunter2 hunter2", ":2: database: not a PostgreSQL"},
        {"[ward]\nsasl.password=hunter2", "did you mean 'kafka.sasl.password'?"},
        {"[ward]\nkafka.sasl.password=env:WARD_ABSENT", "WARD_ABSENT is not set"},
        {"[ward]\ncontext=prd\n[context prod]",
         ":2: unknown context 'prd'\nhint: did you mean 'prod'?"},
        {"[ward]\nclusters=eu", ":2: unknown cluster 'eu'"},
        {"[ward]\ntopics=*-dlt", "^ before a regular expression"},
        {"[ward]\nstart=latest", "earliest, now"},
        {"[cluster eu]", "needs brokers"},
        {"[hook h]\ncommand=run 'hunter2", ":2: command"},
        {"[hook h]\npassword=hunter2", ":1: "},
        {"[table t]", "needs a query"},
        {"[filters]\nmine=ownr:me", ":2: mine: unknown filter term"},
    };
    clear_environment();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(load(cases[i][0], (ConfigOverrides){0}, &error));
        expect_error(error, ERROR_INVALID, cases[i][1]);
        assert_null(strstr(error->message, "hunter2"));
    }
}

static void test_a_named_file_must_exist(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_null(config_load(&(ConfigOverrides){.path = "docs/examples/absent.ini"}, &error));
    expect_error(error, ERROR_NOT_FOUND, "absent.ini");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_example),
        cmocka_unit_test(test_flags_beat_environment_beat_context_beat_ward),
        cmocka_unit_test(test_properties_as_in_kcat),
        cmocka_unit_test(test_a_secret_file),
        cmocka_unit_test(test_libpq_variables_count_as_a_database),
        cmocka_unit_test(test_mistakes_never_quote_a_secret),
        cmocka_unit_test(test_a_named_file_must_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
