/* ward init, and the commands that app/ carries out itself. */
#include "ward/commands/table.h"
#include "ward/store/causes/causes.h"
#include "ward/store/hospital/migrate.h"

static bool run_init(Call *call, GError **error)
{
    g_autoptr(Migration) migration = migrate_run(call->hospital, false, error);
    if (!migration)
        return false;
    g_autoptr(Rows) lines = rows_new();
    if (migration->previous_version == 0) {
        if (!hospital_refresh_info(call->hospital, error))
            return false;
        const HospitalInfo *info = hospital_info(call->hospital);
        lines_add(lines, TONE_GOOD, "created hospital %s; %s has every role", info->id,
                  info->login);
    } else {
        lines_add(lines, TONE_GOOD, "%s schema version %" G_GINT64_FORMAT,
                  migration->changed ? "upgraded the hospital to" : "the hospital is already at",
                  migration->schema_version);
    }
    sink_page(call->sink, &migration->row, lines);
    /* Rules that cannot be read are named by the next command, and applying them masks. */
    return !migration->changed || !hospital_refresh(call->hospital, NULL) ||
           !SET_HAS(hospital_roles(call->hospital), ROLE_ADMIN) ||
           causes_mask(call->hospital, error);
}

const Command init_command = {
    .name = "init",
    .summary = "create or upgrade the schema; its first caller gets every role",
    .no_schema = true,
    .shell_only = true,
    .run = run_init,
};

const Command demo_command = {
    .name = "demo",
    .summary = "try ward on a throwaway hospital and a simulated shop",
    .no_schema = true,
    .shell_only = true,
    .runner = RUNS_DEMO,
};

const Command doctor_command = {
    .name = "doctor",
    .summary = "check config, database, brokers, permissions and terminal",
    .safe = true,
    .no_schema = true,
    .shell_only = true,
    .runner = RUNS_DOCTOR,
};

const Command worker_command = {
    .name = "worker",
    .summary = "run the service that admits, checks, replays and resolves",
    .options = OPTIONS(
        {.name = "once", .help = "admit what is there, check plans, send what is approved, exit"},
        {.name = "listen", .kind = OPTION_TEXT, .value = "ADDR", .help = "serve /metrics here"},
        {.name = "verbose", .help = "also log each chunk, and librdkafka's own messages"},
        {.name = "attached", .help = "exit when standard input closes"}),
    .roles = SET_OF(ROLE_WORKER),
    .shell_only = true,
    .runner = RUNS_WORKER,
};
