/* The verify job: asks verify hooks about replays that have no outcome yet. Only a yes counts,
 * since the work may still take effect after a no. */
#include "inputs.h"
#include "ward/io/log.h"
#include "ward/store/entries/payloads.h"
#include "ward/transport/hook/hook_target.h"
#include "ward/worker/jobs.h"

#define IDLE (500 * G_TIME_SPAN_MILLISECOND)

static GStrv hook_names(const Config *config)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < config->hooks->len; i++)
        g_strv_builder_add(names, ((const HookSpec *)config->hooks->pdata[i])->name);
    return g_strv_builder_end(names);
}

/* Sets *pause when the hook asks to be left alone for a while. */
static bool verify(Job *job, Targets *targets, const HookInput *input, Duration *pause,
                   GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
    g_array_append_vals(ids, &input->entry_id, 1);
    g_autoptr(GPtrArray) stored = payloads_replayable(hospital, ids, false, error);
    Target *hook = targets_hook(targets, input->verify_hook);
    if (!stored || !hook)
        return stored != NULL;

    g_autoptr(Record) call = inputs_call(input, stored->pdata[0]);
    g_autoptr(Outcome) answer = hook_target_ask(hook, call, job_stopping(job));
    if (answer->kind == OUTCOME_RETRY)
        *pause = CLAMP(answer->retry_after, IDLE, G_TIME_SPAN_MINUTE);
    if (answer->kind != OUTCOME_OK && answer->kind != OUTCOME_ABSENT)
        log_warn("a replay could not be verified", LOG_INT("entry", input->entry_id),
                 LOG_TEXT("hook", input->verify_hook));
    return answer->kind != OUTCOME_OK || hook_calls_confirm(hospital, input, error);
}

bool verify_job(Job *job, GError **error)
{
    g_auto(GStrv) hooks = hook_names(job_config(job));
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    for (Duration wait = 0; *hooks && job_next(job, wait);) {
        g_autoptr(Rows) due =
            hook_calls_claim(job_hospital(job), (const char *const *)hooks, error);
        if (!due)
            return false;
        wait = due->len > 0 ? 0 : IDLE;
        for (guint i = 0; i < due->len && wait == 0 && job_sleep(job, 0); i++) {
            if (!verify(job, targets, hook_input_at(due, i), &wait, error))
                return false;
        }
    }
    return true;
}
