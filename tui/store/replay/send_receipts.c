#include "ward/store/replay/send_receipts.h"

#include "ward/store/query.h"

bool send_receipts_note(Hospital *hospital, const GArray *receipts, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Id));
    g_autoptr(GArray) attempts = g_array_new(false, false, sizeof(int64_t));
    g_autofree const char **names = g_new0(const char *, receipts->len + 1);
    for (guint i = 0; i < receipts->len; i++) {
        const SendReceipt *sent = &g_array_index(receipts, SendReceipt, i);
        const int64_t attempt = sent->marker.attempt;
        g_array_append_val(entries, sent->marker.entry);
        g_array_append_val(attempts, attempt);
        names[i] = sent->receipt;
    }
    return query_run(hospital, "note_send_receipts",
                     PG_ARGS(pg_ints(entries), pg_ints(attempts), pg_texts(names)), error);
}
