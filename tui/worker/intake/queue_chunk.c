#include "queue_chunk.h"

#include "ward/store/intake/admissions.h"
#include "ward/store/intake/intake.h"

enum { FULL_LETTERS = 10000, FULL_BYTES = 10 * 1024 * 1024 };

static GArray *taken_list(void)
{
    GArray *list = g_array_new(false, false, sizeof(Taken));
    g_array_set_clear_func(list, (GDestroyNotify)taken_clear);
    return list;
}

QueueChunk queue_chunk_begin(void)
{
    return (QueueChunk){.letters = taken_list(), .gaps = taken_list(), .left = taken_list()};
}

void queue_chunk_clear(QueueChunk *chunk)
{
    g_array_unref(chunk->letters);
    g_array_unref(chunk->gaps);
    g_array_unref(chunk->left);
}

gsize queue_chunk_size_of(const Taken *taken)
{
    gsize size = taken->record ? record_size(taken->record) : 0;
    for (ReportField field = 0; taken->report && field < REPORT_FIELD_COUNT; field++)
        size += taken->report->fields[field] ? g_bytes_get_size(taken->report->fields[field]) : 0;
    return size + (taken->report && taken->report->extra ? taken->report->extra->len : 0);
}

bool queue_chunk_is_full(const QueueChunk *chunk)
{
    return chunk->letters->len + chunk->gaps->len >= FULL_LETTERS || chunk->bytes >= FULL_BYTES;
}

static void flag_as_copy(Taken *letter)
{
    json_t *context = letter->context ? json_loads(letter->context, 0, NULL) : json_object();
    json_object_set_new(context, "possible_copy", json_true());
    g_free(letter->context);
    letter->context = json_dumps(context, JSON_COMPACT);
    json_decref(context);
}

/* Gives a receipt of its own to each letter that must not be passed over. */
static bool tell_twins_apart(GArray *letters, Hospital *hospital, const QueuePlace *place,
                             GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; i < letters->len; i++) {
        Taken *letter = &g_array_index(letters, Taken, i);
        if (!letter->receipt && place->only_copy) {
            letter->receipt = g_uuid_string_random();
            letter->repeat = REPEAT_SAME;
        }
        if (letter->receipt && letter->repeat != REPEAT_SAME)
            g_ptr_array_add(asked, letter->receipt);
    }
    if (asked->len == 0)
        return true;
    g_auto(GStrv) unknown =
        admissions_unknown(hospital, place->source, (const char *const *)asked->pdata, error);
    if (!unknown)
        return false;
    g_autoptr(GHashTable) unused = g_hash_table_new(g_str_hash, g_str_equal);
    for (GStrv receipt = unknown; *receipt; receipt++)
        g_hash_table_add(unused, *receipt);
    for (guint i = 0; i < letters->len; i++) {
        Taken *letter = &g_array_index(letters, Taken, i);
        if (letter->receipt && !g_hash_table_remove(unused, letter->receipt) &&
            letter->repeat != REPEAT_SAME) {
            g_free(letter->receipt);
            letter->receipt = g_uuid_string_random();
            if (letter->repeat == REPEAT_PERHAPS)
                flag_as_copy(letter);
        }
        letter->repeat = REPEAT_SAME;
    }
    return true;
}

static Keeping add(Chunk *rows, const Taken *taken, const QueuePlace *place)
{
    const Letter letter = {.source = place->source,
                           .source_name = place->name,
                           .lane = NONE,
                           .position = NONE,
                           .historic = place->historic,
                           .record = taken->record,
                           .origin = taken->origin,
                           .work = taken->work,
                           .receipt = taken->receipt,
                           .reference = taken->reference,
                           .context = taken->context};
    if (taken->report)
        admissions_add(rows, taken->report, letter);
    else if (place->only_copy)
        return chunk_add_whole(rows, &letter);
    else
        chunk_add(rows, &letter);
    return KEEPING_WHOLE;
}

static void leave(QueueChunk *chunk, guint index, Keeping keeping)
{
    chunk->why_left = keeping;
    g_array_append_vals(chunk->left, &g_array_index(chunk->letters, Taken, index), 1);
    g_array_index(chunk->letters, Taken, index) = (Taken){0};
    g_array_remove_index(chunk->letters, index);
}

bool queue_chunk_store(QueueChunk *chunk, Hospital *hospital, const QueuePlace *place,
                       GError **error)
{
    for (guint i = 0; i < chunk->gaps->len; i++) {
        const Taken *gap = &g_array_index(chunk->gaps, Taken, i);
        if (!intake_note_gap(hospital, place->source, gap->receipt, gap->lost, gap->why, error))
            return false;
    }
    g_array_set_size(chunk->gaps, 0);
    if (!tell_twins_apart(chunk->letters, hospital, place, error))
        return false;
    for (guint next = 0; next < chunk->letters->len;) {
        g_autoptr(Chunk) rows = chunk_new(hospital);
        while (next < chunk->letters->len && !chunk_is_full(rows)) {
            const Keeping keeping = add(rows, &g_array_index(chunk->letters, Taken, next), place);
            if (keeping == KEEPING_WHOLE)
                next++;
            else
                leave(chunk, next, keeping);
        }
        if (!admissions_commit(hospital, rows, error))
            return false;
    }
    return true;
}
