/* Loading a batch, and the commands that it is open to. */
#include "batch_panels.h"
#include "ward/console/registry.h"

#include <inttypes.h>

bool batch_snapshot_load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    BatchSnapshot *own = (BatchSnapshot *)snapshot;
    own->batch = batches_get(hospital, snapshot->id, error);
    if (own->batch)
        own->evidence = batch_evidence_get(hospital, snapshot->id, error);
    if (own->evidence)
        snapshot->rows = batches_checks(hospital, snapshot->id, error);
    return snapshot->rows != NULL;
}

void batch_snapshot_clear(Snapshot *snapshot)
{
    g_clear_pointer(&((BatchSnapshot *)snapshot)->batch, batch_row_free);
    g_clear_pointer(&((BatchSnapshot *)snapshot)->evidence, batch_evidence_free);
}

/* The keys for one's own batch work too, so that the hospital's refusal can say why not. */
static void hint_approval(const View *view, const BatchRow *batch, Hints *hints)
{
    const HospitalInfo *info = view_hospital(view);
    const bool is_other = info && g_strcmp0(info->login, batch->requester) != 0;
    const bool may_judge = is_other && view_allows(view, "batch reject");
    if (batch->state <= BATCH_PENDING) {
        hints_command(hints, "batch approve",
                      may_judge && batch->state == BATCH_PENDING ? "approve" : NULL);
        hints_command(hints, "batch reject", may_judge ? "reject" : NULL);
    }
    if (batch->emergency && !batch->countersigner)
        hints_command(hints, "batch countersign", may_judge ? "countersign" : NULL);
}

void batch_hints(const View *view, const BatchRow *batch, Hints *hints)
{
    if (!batch)
        return;
    const bool sending = batch->state == BATCH_APPROVED || batch->state == BATCH_RUNNING;
    hint_approval(view, batch, hints);
    if (sending)
        hints_command(hints, "batch pause", "pause");
    if (batch->faltered || (batch->state == BATCH_DONE && batch->returned > 0))
        hints_command(hints, "batch retry", "try again");
    if (batch->state == BATCH_PAUSED)
        hints_command(hints, "batch resume", "resume");
    if (batch->state == BATCH_RUNNING && batch->in_canary)
        hints_command(hints, "batch pass", "pass canary");
    if (batch->state < BATCH_DONE && batch->kind == KIND_REPLAY)
        hints_command(hints, "batch slow", batch->state > BATCH_PENDING ? "slow" : NULL);
    if (batch->state < BATCH_DONE)
        hints_command(hints, "batch cancel", "cancel");
    hints_request(hints, REQUEST_ENTRIES, "entries");
}

void batch_subject(const BatchRow *batch, const Command *command, Subject *subject)
{
    if (batch && g_str_has_prefix(command->name, "batch ") && command->operand == OPERAND_ID)
        subject->operands = g_strdup_printf("%" PRId64, batch->id);
}

void batch_open_entries(View *view, const BatchRow *batch)
{
    g_autofree char *filter = batch ? g_strdup_printf("batch:%" PRId64, batch->id) : NULL;
    if (filter)
        view_open(view, &entries_view, filter, NONE);
}
