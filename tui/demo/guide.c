/* A first incident, step by step: as hints for a person, or played through for one who only reads.
 */
#include "ward/demo/demo.h"

#include "staff.h"
#include "ward/store/approval/batches.h"
#include "ward/store/entries/entries.h"

enum { RECENT_BATCHES = 200 };
#define PATIENCE (2 * G_TIME_SPAN_MINUTE)
#define LOWER_CASE_FILTER "topic:orders reason:invalid state:open"
#define PASS_HINT "No known group consumes this canary, so you vouch for it: press 4, then F."

/* Borrowed from batches; NULL when that login has asked for none. A live one comes first. */
static const BatchRow *latest_of(const Rows *batches, const char *requester)
{
    for (guint i = 0; i < batches->len; i++) {
        if (g_str_equal(batch_row_at(batches, i)->requester, requester))
            return batch_row_at(batches, i);
    }
    return NULL;
}

/* The night shift left one batch for the person, and one that retries itself. */
static const BatchRow *night_batch(const Rows *batches, bool retries)
{
    for (guint i = 0; i < batches->len; i++) {
        const BatchRow *batch = batch_row_at(batches, i);
        if (g_str_equal(batch->requester, LOGIN_NIGHT) && (batch->retry_canary != NONE) == retries)
            return batch;
    }
    return NULL;
}

static bool count_backlog(Hospital *hospital, const char *terms, int64_t *count, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(Filter) filter =
        filter_parse(terms, FILTER_READ, hospital_now(hospital), zone, error);
    return filter && entries_count(hospital, filter, STATES_BACKLOG, count, error);
}

/* Each hint fits 80 columns. */
static const char *hint_for_own(const BatchRow *batch)
{
    if (batch->state == BATCH_CHECKING || batch->state == BATCH_PENDING)
        return "Your plan needs a second login, and a simulated one is reading it. 4 shows it.";
    if (batch->state == BATCH_PAUSED)
        return batch->stopped ? "They failed again, so the batch stopped itself. 4 shows why."
                              : "Your batch is paused. Resume or cancel it in view 4.";
    if (batch->awaits_pass)
        return PASS_HINT;
    if (batch->state == BATCH_APPROVED || batch->state == BATCH_RUNNING || batch->unsettled > 0)
        return batch->entries > batch->canary
                   ? "A canary goes first, then the rest. Press 1 and watch the backlog."
                   : "Your replay is on its way. 4 shows whether it resolves or returns.";
    return NULL;
}

static const char *hint_for_mending(Hospital *hospital)
{
    int64_t bad = 0;
    int64_t edited = 0;
    if (!count_backlog(hospital, LOWER_CASE_FILTER, &bad, NULL) ||
        !count_backlog(hospital, LOWER_CASE_FILTER " is:edited", &edited, NULL))
        return NULL;
    if (bad > edited)
        return "Bad data: in view 2, E on 'no settlement account', then type currency=EUR.";
    return bad > 0 ? "Mended, and :undo goes back. R replays them, once a second login approves."
                   : NULL;
}

char *demo_hint(Hospital *hospital)
{
    int64_t outage = 0;
    g_autoptr(Rows) batches = batches_list(hospital, RECENT_BATCHES, NULL);
    if (!batches || !count_backlog(hospital, OUTAGE_FILTER, &outage, NULL))
        return NULL;
    const BatchRow *own = latest_of(batches, DEMO_LOGIN);
    const BatchRow *nights = night_batch(batches, false);
    const BatchRow *retrying = night_batch(batches, true);
    if (own && hint_for_own(own))
        return g_strdup(hint_for_own(own));
    if (outage > 0)
        return g_strdup(
            "The payment gateway is back. Press 2, then R on its 503 cause to replay it.");
    if (nights && nights->state == BATCH_PENDING)
        return g_strdup("Drained. The night shift's replay waits: press 4, then Y on batch 1.");
    if (nights && nights->awaits_pass)
        return g_strdup(PASS_HINT);
    const char *mending = hint_for_mending(hospital);
    if (mending)
        return g_strdup(mending);
    if (retrying && retrying->state < BATCH_DONE)
        return g_strdup(
            "Batch 2 tries a canary by itself until its downstream is back. 4 shows it.");
    return g_strdup(
        "Next: E fixes a bad tax id in view 3, 6 is the handoff, 7 the audit. q quits.");
}

static G_GNUC_PRINTF(2, 3) void narrate(Sink *sink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, TONE_HEADING, "\n== %s\n", text);
    sink_page(sink, NULL, lines);
    sink_flush(sink, NULL);
}

/* The id of the user's batch, once all that it sent has an outcome. */
static bool await_outcomes(const Person *user, Id *id, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + PATIENCE;
    do {
        g_autoptr(Rows) batches = batches_list(user->hospital, RECENT_BATCHES, error);
        if (!batches)
            return false;
        const BatchRow *batch = latest_of(batches, DEMO_LOGIN);
        if (batch && batch->state == BATCH_DONE && batch->unsettled == 0) {
            *id = batch->id;
            return true;
        }
    } while (staff_wait(user->cancellable, deadline, "the replay to resolve", error));
    return false;
}

bool demo_play(const Demo *demo, Sink *sink, GCancellable *cancellable, GError **error)
{
    g_autoptr(Hospital) hospital = hospital_new(demo_config(demo)->database);
    Person user = {demo_config(demo), hospital, sink, cancellable};
    const char *replay = "replay " OUTAGE_FILTER " --why 'the gateway is back, INC-4411'";
    Id batch = NONE;
    narrate(sink, "Before: a payment gateway outage has just ended");
    if (!staff_do(&user, error, "stats") || !staff_do(&user, error, "causes"))
        return false;
    narrate(sink, "ward %s", replay);
    if (!staff_do(&user, error, "%s", replay) || !await_outcomes(&user, &batch, error))
        return false;
    narrate(sink, "A simulated second login approved it, and the shop consumed it");
    if (!staff_do(&user, error, "batch show %" G_GINT64_FORMAT, batch))
        return false;
    narrate(sink, "After");
    return staff_do(&user, error, "stats") && staff_do(&user, error, "causes") &&
           sink_flush(sink, error);
}
