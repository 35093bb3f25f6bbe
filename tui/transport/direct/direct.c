/* The inbox, in which applications leave their reports, as a queue. Every report has a receipt, so
 * it does no harm to admit one again after a crash, or beside another worker. */
#include "ward/store/intake/admissions.h"
#include "ward/transport/transport.h"

static const Duration POLL_TIME = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    QueueSource queue;
    Hospital *hospital;
    GPtrArray *reports; /* the latest that were read; NULL between two reads */
    GArray *ids;
    guint next;
} Inbox;

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    Inbox *inbox = (Inbox *)queue;
    if (!inbox->reports) {
        g_array_set_size(inbox->ids, 0);
        inbox->next = 0;
        inbox->reports = admissions_read_inbox(inbox->hospital, inbox->ids, error);
    }
    if (!inbox->reports)
        return TAKE_FAILED;
    if (inbox->next == inbox->ids->len) {
        g_clear_pointer(&inbox->reports, g_ptr_array_unref);
        if (inbox->next > 0)
            return TAKE_FLUSH;
        /* Clearing is what says how far the inbox is drained. */
        return admissions_clear_inbox(inbox->hospital, inbox->ids, error) ? TAKE_IDLE : TAKE_FAILED;
    }
    taken->tag = g_array_index(inbox->ids, Id, inbox->next);
    taken->report = g_steal_pointer(&inbox->reports->pdata[inbox->next++]);
    taken->receipt = report_receipt(taken->report);
    if (!taken->receipt)
        taken->receipt = g_strdup_printf("inbox:%" G_GINT64_FORMAT, taken->tag);
    return TAKE_LETTER;
}

static bool acknowledge(QueueSource *queue, const Taken *letters, guint count, GError **error)
{
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Id), count);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(ids, &letters[i].tag, 1);
    return admissions_clear_inbox(((Inbox *)queue)->hospital, ids, error);
}

static void free_inbox(QueueSource *queue)
{
    Inbox *inbox = (Inbox *)queue;
    g_clear_pointer(&inbox->reports, g_ptr_array_unref);
    g_array_unref(inbox->ids);
    g_free(inbox);
}

static QueueSource *open_inbox(const Reach *reach, const char *name G_GNUC_UNUSED,
                               GError **error G_GNUC_UNUSED)
{
    static const QueueOps ops = {.take = take, .acknowledge = acknowledge, .free = free_inbox};
    Inbox *inbox = g_new(Inbox, 1);
    *inbox = (Inbox){.queue = {.ops = &ops, .rest = POLL_TIME},
                     .hospital = reach->hospital,
                     .ids = g_array_new(false, false, sizeof(Id))};
    return &inbox->queue;
}

static Rows *survey(const Reach *reach G_GNUC_UNUSED, bool quick G_GNUC_UNUSED,
                    GError **error G_GNUC_UNUSED)
{
    Surveyed *inbox = surveyed_new();
    inbox->name = g_strdup("direct");
    Rows *found = rows_new();
    g_ptr_array_add(found, inbox);
    return found;
}

const Transport direct_transport = {
    .name = "direct",
    .title = "the inbox",
    .noun = "inbox",
    .traits = SET_OF(TRAIT_INBOX),
    .survey = survey,
    .open_queue = open_inbox,
};
