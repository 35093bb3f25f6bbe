#include "ward/store/intake/intake_chunk.h"

#include "ward/core/span.h"
#include "ward/core/times.h"
#include "ward/store/query.h"

enum {
    FULL_LETTERS = 20000,
    FULL_BYTES = 20 * 1024 * 1024,
    DEADLOCK_TRIES = 5,
};

struct Chunk {
    LetterReader *reader;
    int64_t rules_version; /* the reader's */
    guint count;
    PgCopy *letters;
    json_t *steps;
    json_t *causes;
    GHashTable *cause_index; /* from the reader's LetterCause to its index from 1 */
    GPtrArray *frames;       /* of GBytes */
    GHashTable *frame_index; /* from those, borrowed, to their index from 1 */
    gsize shared_size;       /* of the causes and frames */
};

SHAPE_DEFINE(admission_shape, Admission, FIELD(Admission, stale, BOOL),
             FIELD(Admission, created, INT), FIELD(Admission, joined, INT),
             FIELD(Admission, repeated, INT));

/* Four words at a time: g_bytes_hash() on kilobytes of frames is a sixth of the cost of reading. */
static guint frames_hash(gconstpointer frames)
{
    const Span bytes = span_of_bytes((GBytes *)frames);
    uint64_t hash = bytes.size;
    for (size_t at = 0; at < bytes.size; at += sizeof(uint64_t[4])) {
        uint64_t words[4] = {0};
        if (at + sizeof words <= bytes.size)
            memcpy(words, bytes.data + at, sizeof words);
        else
            memcpy(words, bytes.data + at, bytes.size - at);
        const uint64_t mixed = words[0] + 3 * words[1] + 5 * words[2] + 9 * words[3];
        hash = (hash ^ mixed ^ (hash >> 32U)) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (guint)(hash >> 32U);
}

Chunk *chunk_new(const Hospital *hospital)
{
    Chunk *chunk = g_new(Chunk, 1);
    *chunk = (Chunk){
        .reader = letter_reader_new(hospital_info(hospital)->id, hospital_rules(hospital),
                                    hospital_now(hospital)),
        .rules_version = hospital_info(hospital)->rules_version,
        .letters = pg_copy_new(),
        .steps = json_array(),
        .causes = json_array(),
        .cause_index = g_hash_table_new(NULL, NULL),
        .frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .frame_index = g_hash_table_new(frames_hash, g_bytes_equal),
    };
    return chunk;
}

void chunk_free(Chunk *chunk)
{
    if (!chunk)
        return;
    letter_reader_free(chunk->reader);
    pg_copy_free(chunk->letters);
    json_decref(chunk->steps);
    json_decref(chunk->causes);
    g_hash_table_unref(chunk->cause_index);
    g_hash_table_unref(chunk->frame_index);
    g_ptr_array_unref(chunk->frames);
    g_free(chunk);
}

static json_t *json_bytea(Span bytes)
{
    if (!bytes.data)
        return json_null();
    g_autoptr(GString) text = g_string_new("\\x");
    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(text, "0123456789abcdef"[(guchar)bytes.data[i] >> 4U]);
        g_string_append_c(text, "0123456789abcdef"[(guchar)bytes.data[i] & 15U]);
    }
    return json_string(text->str);
}

static json_t *json_known(int64_t number)
{
    return number == NONE ? json_null() : json_integer(number);
}

json_t *chunk_cause_json(Id source, const Failure *failure, const LetterCause *cause)
{
    json_t *described =
        json_pack("{sI ss ss? ss? sb ss? ss}", "source_id", (json_int_t)source, "route",
                  failure->route, "topic", failure->topic, "consumer_group", failure->group,
                  "retry_topics", failure->retry_topics, "outer_exception", failure->exception,
                  "reason", reason_names[cause->reason]);
    json_object_update_new(described, fingerprint_json(cause->print));
    return described;
}

/* Returns the cause's index. */
static int64_t add_cause(Chunk *chunk, Id source, const Failure *failure, const LetterCause *cause)
{
    const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(chunk->cause_index, cause));
    if (index)
        return index;
    const Fingerprint *print = cause->print;
    json_array_append_new(chunk->causes, chunk_cause_json(source, failure, cause));
    /* Roughly, with its copy as JSON text. */
    chunk->shared_size += 2 * (1024 + strlen(print->template) + 2 * strlen(print->pieces));
    const guint count = (guint)json_array_size(chunk->causes);
    g_hash_table_insert(chunk->cause_index, (LetterCause *)cause, GUINT_TO_POINTER(count));
    return count;
}

/* Returns their index. */
static int64_t add_frames(Chunk *chunk, GBytes *frames)
{
    const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(chunk->frame_index, frames));
    if (index)
        return index;
    chunk->shared_size += g_bytes_get_size(frames);
    g_ptr_array_add(chunk->frames, g_bytes_ref(frames));
    g_hash_table_insert(chunk->frame_index, frames, GUINT_TO_POINTER(chunk->frames->len));
    return chunk->frames->len;
}

static void encode(Chunk *chunk, const Letter *letter, const Prepared *prepared)
{
    const Failure *failure = prepared->failure;
    const Marker *marker = &failure->marker;
    const Record *kept = prepared->keeping == KEEPING_WHOLE ? letter->record : NULL;
    const int64_t cause = add_cause(chunk, letter->source, failure, prepared->cause);
    const int64_t frames = kept ? add_frames(chunk, prepared->frames) : NONE;

    /* The columns of open_staging(). */
    pg_copy_add(chunk->letters,
                PG_ARGS(pg_int(++chunk->count), pg_int(cause), pg_int(frames),
                        pg_int(letter->source), pg_int(letter->lane), pg_int(letter->position),
                        pg_int(failure->partition), pg_int(failure->offset), pg_int(prepared->work),
                        pg_int(prepared->returned ? marker->entry : NONE),
                        pg_int(prepared->returned ? marker->attempt : NONE),
                        pg_int(failure->attempts), pg_int(prepared->replay_size),
                        pg_instant(failure->failed_at), pg_instant(failure->made_at),
                        pg_bool(letter->historic), pg_bool(prepared->tombstone),
                        pg_text(failure->marked && !prepared->returned ? marker->hospital : NULL),
                        pg_text(letter->receipt), pg_text(prepared->key), pg_text(failure->dialect),
                        pg_text(prepared->message), pg_text(failure->correlation_id),
                        pg_text(failure->trace_id), pg_text(letter->reference),
                        pg_text(prepared->context), pg_bytes(prepared->value_hash),
                        pg_bytes(kept ? kept->key : NULL), pg_bytes(kept ? kept->value : NULL),
                        pg_bytes(prepared->headers), pg_bool(prepared->effect_unknown),
                        pg_int(prepared->fields.json ? chunk->rules_version : NONE),
                        pg_text(prepared->fields.json), pg_text(prepared->fields.amount),
                        pg_text(prepared->fields.per)));
}

void chunk_add(Chunk *chunk, const Letter *letter)
{
    g_auto(Prepared) prepared = letter_prepare(chunk->reader, letter);
    encode(chunk, letter, &prepared);
}

Keeping chunk_add_whole(Chunk *chunk, const Letter *letter)
{
    g_auto(Prepared) prepared = letter_prepare(chunk->reader, letter);
    if (prepared.keeping == KEEPING_WHOLE)
        encode(chunk, letter, &prepared);
    return prepared.keeping;
}

void chunk_add_step(Chunk *chunk, const CursorStep *step)
{
    g_autofree char *drained = step->drained_at == NONE ? NULL : times_format_iso(step->drained_at);
    json_array_append_new(
        chunk->steps,
        json_pack("{so so so so so so so so ss? ss? so so sI}", "source_id",
                  json_known(step->source), "lane", json_known(step->lane), "epoch",
                  json_known(step->from_epoch), "from_position", json_known(step->from_position),
                  "position", json_known(step->to->position), "last_position",
                  json_known(step->to->last_position), "last_hash",
                  json_bytea(span_of_bytes(step->to->last_hash)), "end_position",
                  json_known(step->end), "drained_at", drained, "problem", step->problem, "gap",
                  json_known(step->gap), "recreated_lanes", json_known(step->recreated_lanes),
                  "next_in_ms", (json_int_t)(step->next_in / G_TIME_SPAN_MILLISECOND)));
}

guint chunk_letters(const Chunk *chunk)
{
    return chunk->count;
}

bool chunk_is_full(const Chunk *chunk)
{
    return chunk->count >= FULL_LETTERS ||
           pg_copy_size(chunk->letters) + chunk->shared_size >= FULL_BYTES;
}

bool chunk_stage(const Chunk *chunk, Hospital *hospital, GError **error)
{
    Pg *pg = hospital_pg(hospital);
    if (chunk->count == 0 ||
        (pg_begin(pg, error) && query_run(hospital, "open_staging", NULL, error) &&
         pg_copy_send(pg, query_text("stage_letters"), chunk->letters, error)))
        return true;
    pg_rollback(pg);
    return false;
}

static Admission *admit_staged(const Chunk *chunk, Hospital *hospital, GError **error)
{
    g_autofree char *steps = json_dumps(chunk->steps, JSON_COMPACT);
    g_autofree char *causes = json_dumps(chunk->causes, JSON_COMPACT);
    pg_commit_with_next(hospital_pg(hospital));
    return admission_of(query_row(
        hospital, "admit_chunk",
        PG_ARGS(pg_text(steps), pg_text(causes), pg_blobs(chunk->frames), pg_int(chunk->count)),
        &admission_shape, error));
}

/* A deadlock takes the staged letters back too. */
Admission *chunk_admit(const Chunk *chunk, Hospital *hospital, GError **error)
{
    for (int tries = 1;; tries++) {
        Admission *admission = admit_staged(chunk, hospital, error);
        if (admission || tries == DEADLOCK_TRIES ||
            !g_str_equal(pg_sqlstate(hospital_pg(hospital)), "40P01"))
            return admission;
        g_clear_error(error);
        if (!chunk_stage(chunk, hospital, error))
            return NULL;
    }
}
