#include "ward/app/doctor/doctor.h"
#include "ward/transport/transport.h"

#include "doctor_findings.h"
#include "ward/console/console.h"
#include "ward/core/text.h"
#include "ward/io/log.h"
#include "ward/store/intake/sources.h"
#include "ward/worker/worker.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_COLUMNS = 80, LEAST_LINES = 24 };

typedef struct {
    Row row;
    Verdict verdict;
    char *check;
    char *finding;
    char *hint;
} Finding;
ROW_DECLARE(Finding, finding)

static const char *const verdict_names[] = {"ok", "warn", "fail", NULL};
static const Tone verdict_tones[] = {TONE_GOOD, TONE_WARN, TONE_BAD};

SHAPE_DEFINE(finding_shape, Finding, FIELD_OF(Finding, verdict, verdict_names),
             FIELD(Finding, check, TEXT), FIELD(Finding, finding, TEXT),
             FIELD(Finding, hint, TEXT));

void doctor_find(Doctor *doctor, Verdict verdict, const char *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *redacted = log_redact(text);
    g_auto(GStrv) parts = g_strsplit(redacted, "\nhint: ", 2);

    g_autoptr(Finding) finding = finding_new();
    finding->verdict = verdict;
    finding->check = g_strdup(check);
    finding->finding = g_strdelimit(g_strdup(parts[0]), "\n\t", ' ');
    finding->hint = g_strdup(parts[1]);
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, verdict_tones[verdict], "%-4s  %-8s  %s", verdict_names[verdict], check,
              finding->finding);
    if (finding->hint)
        lines_add(lines, TONE_QUIET, "%16shint: %s", "", finding->hint);
    sink_page(doctor->sink, &finding->row, lines);
    doctor->failures += verdict == VERDICT_FAIL;
}

static void hear(Examiner *examiner, Health health, const char *check, const char *text)
{
    static const Verdict verdicts[] = {
        [HEALTH_OK] = VERDICT_OK, [HEALTH_WARN] = VERDICT_WARN, [HEALTH_FAIL] = VERDICT_FAIL};
    doctor_find((Doctor *)examiner, verdicts[health], check, "%s", text);
}

/* Whether the file itself spells out a secret, rather than naming where it is. */
static bool holds_secret(const Config *config)
{
    gssize length = 0;
    g_autofree char *text = config_read_file(config->path, &length, NULL);
    for (guint i = 0; text && i < config->secrets->len; i++) {
        if (strstr(text, g_ptr_array_index(config->secrets, i)))
            return true;
    }
    return false;
}

static void check_config(Doctor *doctor, const Config *config)
{
    struct stat status;
    if (!config->path)
        doctor_find(doctor, VERDICT_OK, "config", "no file; the flags and the environment apply");
    else if (stat(config->path, &status) == 0 && (status.st_mode & S_IROTH) && holds_secret(config))
        doctor_find(doctor, VERDICT_WARN, "config",
                    "%s holds a secret, and everyone may read it\nhint: chmod 600 it",
                    config->path);
    else
        doctor_find(doctor, VERDICT_OK, "config", "%s%s%s", config->path,
                    config->context ? ", context " : "", config->context ? config->context : "");
}

/* The settings that only a console or a worker reads, at its start. */
static void check_settings(Doctor *doctor, const Config *config)
{
    g_autoptr(GError) error = NULL;
    if (!worker_check_listen(config->listen, &error))
        doctor_find(doctor, VERDICT_FAIL, "config", "%s", error->message);
    g_clear_error(&error);
    if (!console_check_config(config, &error))
        doctor_find(doctor, VERDICT_FAIL, "config", "%s", error->message);
}

static void check_workers(Doctor *doctor, Hospital *hospital)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) workers = sources_workers(hospital, &error);
    if (!workers) {
        doctor_find(doctor, VERDICT_FAIL, "workers", "%s", error->message);
        return;
    }
    if (workers->len == 0)
        doctor_find(doctor, VERDICT_WARN, "workers",
                    "none is alive, so nothing is admitted or replayed\nhint: run `ward worker`");
    for (guint i = 0; i < workers->len; i++) {
        const WorkerRow *worker = worker_row_at(workers, i);
        doctor_find(doctor, worker->problem ? VERDICT_FAIL : VERDICT_OK, "workers",
                    "%s, pid %" G_GINT64_FORMAT ": %s", worker->host, worker->pid,
                    worker->problem ? worker->problem : "alive");
    }
}

static void check_gaps(Doctor *doctor, Hospital *hospital)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) sources = sources_list(hospital, &error);
    if (!sources)
        doctor_find(doctor, VERDICT_FAIL, "sources", "%s", error->message);
    for (guint i = 0; sources && i < sources->len; i++) {
        const SourceRow *source = source_row_at(sources, i);
        g_autofree char *lost = transport_has(source->transport, TRAIT_LANES)
                                    ? text_plural(source->lost, "offset was", "offsets were")
                                    : text_plural(source->lost, "letter was", "letters were");
        if (g_str_equal(source->status, "stale"))
            doctor_find(doctor, VERDICT_WARN, "sources", "%s: its lag is stale: %s", source->name,
                        source->problem ? source->problem
                                        : "its worker has not measured it lately");
        if (source->lost > 0)
            doctor_find(doctor, VERDICT_WARN, "sources",
                        "%s: %s deleted before any worker read them\n"
                        "hint: keep a worker running, and see `ward sources --notices`",
                        source->name, lost);
    }
}

static bool check_hospital(Doctor *doctor, Hospital *hospital, bool has_brokers)
{
    g_autoptr(GError) error = NULL;
    if (!hospital_refresh(hospital, &error)) {
        doctor_find(doctor, VERDICT_FAIL, "database", "%s", error->message);
        return false;
    }
    const HospitalInfo *info = hospital_info(hospital);
    doctor_find(doctor, VERDICT_OK, "database", "%shospital %s, schema version %" G_GINT64_FORMAT,
                info->is_private ? "private " : "", info->id, info->schema_version);
    doctor_check_pool(doctor, hospital);
    g_autofree char *roles = g_strjoinv(", ", info->roles);
    doctor_find(doctor, VERDICT_OK, "roles", "%s has %s", info->login, roles);
    if (has_brokers && !SET_HAS(hospital_roles(hospital), ROLE_WORKER))
        doctor_find(doctor, VERDICT_WARN, "roles",
                    "brokers are configured, but %s cannot run a worker\n"
                    "hint: if it should, an admin can run: ward user add %s worker",
                    info->login, info->login);
    if (SET_HAS(hospital_roles(hospital), ROLE_VIEWER)) {
        check_workers(doctor, hospital);
        check_gaps(doctor, hospital);
    }
    return true;
}

static void check_terminal(Doctor *doctor)
{
    const char *type = g_getenv("TERM");
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        doctor_find(doctor, VERDICT_OK, "terminal", "not checked: the output is not a terminal");
    else if (!type || !*type || strcmp(type, "dumb") == 0)
        doctor_find(
            doctor, VERDICT_WARN, "terminal",
            "TERM names no terminal that can show the console\nhint: try TERM=xterm-256color");
    else if (size.ws_col < LEAST_COLUMNS || size.ws_row < LEAST_LINES)
        doctor_find(doctor, VERDICT_WARN, "terminal",
                    "%dx%d is small for the console\nhint: make it %dx%d or more", size.ws_col,
                    size.ws_row, LEAST_COLUMNS, LEAST_LINES);
    else if (!g_get_charset(NULL))
        doctor_find(
            doctor, VERDICT_WARN, "terminal",
            "the locale is not UTF-8, so the console draws in ASCII\nhint: try LANG=C.UTF-8");
    else
        doctor_find(doctor, VERDICT_OK, "terminal", "%s, %dx%d, UTF-8", type, size.ws_col,
                    size.ws_row);
}

static void suggest_hospital(Doctor *doctor, const GArray *clusters)
{
    const SectionKind *kind =
        clusters->len ? &transport_of(&g_array_index(clusters, ClusterConfig, 0))->section : NULL;
    const bool has_flag = kind && kind->address;
    doctor_find(doctor, VERDICT_WARN, "database",
                "none is configured\n"
                "hint: give --database, or run `ward --%s %s` for a private hospital",
                has_flag ? kind->kind : "brokers", has_flag ? kind->value : "HOST:PORT");
}

bool doctor_run(const Config *config, bool has_database, const char *conninfo, Sink *sink,
                GCancellable *cancellable, GError **error)
{
    Doctor doctor = {{hear}, config, sink, cancellable, 0};
    const GArray *clusters = config->clusters;
    check_config(&doctor, config);
    check_settings(&doctor, config);

    g_autoptr(Hospital) hospital = hospital_new(conninfo);
    hospital_set_cancellable(hospital, cancellable);
    if (!has_database)
        suggest_hospital(&doctor, clusters);
    const bool usable = has_database && check_hospital(&doctor, hospital, clusters->len > 0);

    const bool is_worker = usable && SET_HAS(hospital_roles(hospital), ROLE_WORKER);
    if (clusters->len == 0 && is_worker && config->tables->len == 0)
        doctor_find(
            &doctor, VERDICT_WARN, "brokers",
            "none are configured, nor a table, so a worker here admits only what is reported\n"
            "hint: give --brokers, or add a cluster or a table to the config");
    else if (clusters->len == 0)
        doctor_find(&doctor, usable ? VERDICT_OK : VERDICT_WARN, "brokers",
                    "none are configured; only a worker needs them");
    for (guint i = 0; i < clusters->len; i++)
        doctor_check_cluster(&doctor, &g_array_index(clusters, ClusterConfig, i),
                             usable ? hospital : NULL);
    doctor_check_hooks(&doctor, config, hospital);
    if (usable)
        doctor_check_rules(&doctor, config, hospital_rules(hospital), is_worker);
    if (usable && SET_HAS(hospital_roles(hospital), ROLE_VIEWER))
        doctor_check_routes(&doctor, hospital);
    check_terminal(&doctor);

    g_autofree char *failed = text_plural(doctor.failures, "check", "checks");
    return doctor.failures == 0 || error_set(error, ERROR_FAILED, "%s failed", failed);
}
