#include "ward/demo/demo.h"

#include "service.h"
#include "shop.h"
#include "staff.h"
#include "ward/core/embedded.h"
#include "ward/io/log.h"
#include "ward/store/hospital/migrate.h"
#include "ward/store/hospital/users.h"
#include "ward/store/intake/sources.h"
#include "ward/worker/worker.h"

#define PATIENCE G_TIME_SPAN_MINUTE

struct Demo {
    char *address;
    Broker *broker;
    Config *config;
    Shop *shop;
    GCancellable *closing;
    GThread *worker;
    GThread *approver;
};

static char *conninfo_of(const Demo *demo, const char *login)
{
    return g_strconcat(demo->address, " user=", login, NULL);
}

static Hospital *connect_as(const Demo *demo, const char *login)
{
    g_autofree char *conninfo = conninfo_of(demo, login);
    return hospital_new(conninfo);
}

static Config *load_config(const Demo *demo, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "config.ini", NULL);
    g_autofree char *database = conninfo_of(demo, DEMO_LOGIN);
    ConfigOverrides overrides = {
        .path = path, .database = database, .brokers = broker_address(demo->broker)};
    if (!g_file_set_contents(path, embedded_text("tui/demo/config.ini"), -1, error))
        return NULL;
    return config_load(&overrides, error);
}

Demo *demo_new(const char *directory, const char *address, GError **error)
{
    g_autoptr(Demo) demo = g_new(Demo, 1);
    *demo = (Demo){.address = g_strdup(address), .closing = g_cancellable_new()};
    demo->broker = broker_new(error);
    demo->config = demo->broker ? load_config(demo, directory, error) : NULL;
    if (!demo->config)
        return NULL;
    demo->shop = shop_new(demo->broker, config_cluster(demo->config, "default"), error);
    return demo->shop ? g_steal_pointer(&demo) : NULL;
}

void demo_free(Demo *demo)
{
    if (!demo)
        return;
    g_cancellable_cancel(demo->closing);
    g_clear_pointer(&demo->approver, g_thread_join);
    g_clear_pointer(&demo->worker, g_thread_join);
    shop_free(demo->shop);
    broker_free(demo->broker);
    g_clear_pointer(&demo->config, config_free);
    g_object_unref(demo->closing);
    g_free(demo->address);
    g_free(demo);
}

const Config *demo_config(const Demo *demo)
{
    return demo->config;
}

static gpointer run_worker(gpointer data)
{
    const Demo *demo = data;
    g_autofree char *conninfo = conninfo_of(demo, LOGIN_WORKER);
    WorkerOptions options = {
        .config = demo->config, .conninfo = conninfo, .stopping = demo->closing};
    g_autoptr(GError) error = NULL;
    if (!worker_run(&options, &error))
        log_error("the worker failed", LOG_TEXT("error", error->message));
    return NULL;
}

static gpointer run_approver(gpointer data)
{
    const Demo *demo = data;
    g_autoptr(Hospital) hospital = connect_as(demo, LOGIN_APPROVER);
    staff_approve(&(Person){demo->config, hospital, NULL, demo->closing});
    return NULL;
}

static bool add_user(Hospital *hospital, const char *login, Role role, GError **error)
{
    return users_add(hospital, login, (const char *[]){role_names[role], NULL}, error);
}

static bool create_hospital(Hospital *hospital, GError **error)
{
    g_autoptr(Pg) shop = pg_new(hospital_conninfo(hospital));
    const char *text = embedded_text("tui/demo/rules.ini");
    g_autoptr(Rules) rules = rules_parse("the demo's rules", text, -1, error);
    g_autoptr(Migration) migration = rules ? migrate_run(hospital, false, error) : NULL;
    return migration && pg_run(shop, embedded_text("tui/demo/shop.sql"), error) &&
           add_user(hospital, LOGIN_WORKER, ROLE_WORKER, error) &&
           add_user(hospital, LOGIN_NIGHT, ROLE_OPERATOR, error) &&
           add_user(hospital, LOGIN_APPROVER, ROLE_APPROVER, error) &&
           hospital_apply_rules(hospital, text, rules, "the demo's rules", 0, error) &&
           hospital_refresh(hospital, error);
}

/* Over the shop's topics: how many are sources, and how many dead letters they have given. */
static bool count_topics(Hospital *hospital, int *topics, int64_t *admitted, GError **error)
{
    g_autoptr(Rows) sources = sources_list(hospital, error);
    for (guint i = 0; sources && i < sources->len; i++) {
        const SourceRow *source = source_row_at(sources, i);
        if (g_str_equal(source->transport, "kafka") && source->lanes == BROKER_PARTITIONS) {
            *topics += 1;
            *admitted += source->admitted;
        }
    }
    return sources != NULL;
}

/* The shop opens only once its topics are sources, or its day would count as historic. */
static bool admit_history(Demo *demo, Hospital *hospital, GCancellable *cancellable, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + PATIENCE;
    bool is_open = false;
    do {
        int64_t failures = shop_history_failures(demo->shop);
        int topics = 0;
        int64_t admitted = 0;
        if (!count_topics(hospital, &topics, &admitted, error))
            return false;
        if (!is_open && topics == SERVICE_COUNT) {
            shop_open(demo->shop);
            is_open = true;
        }
        if (failures != NONE && admitted >= failures)
            return true;
    } while (staff_wait(cancellable, deadline, "the shop's day to be admitted", error));
    return false;
}

bool demo_begin(Demo *demo, GCancellable *cancellable, GError **error)
{
    g_autoptr(Hospital) hospital = connect_as(demo, DEMO_LOGIN);
    hospital_set_cancellable(hospital, cancellable);
    if (!create_hospital(hospital, error))
        return false;
    demo->worker = g_thread_new("worker", run_worker, demo);
    g_autoptr(Hospital) night = connect_as(demo, LOGIN_NIGHT);
    if (!admit_history(demo, hospital, cancellable, error) ||
        !staff_work_night(&(Person){demo->config, night, NULL, cancellable}, error))
        return false;
    demo->approver = g_thread_new("approver", run_approver, demo);
    return true;
}
