#include "ward/store/triage/drafts.h"

#include "ward/core/letter/packing.h"
#include "ward/core/span.h"
#include "ward/io/files.h"
#include "ward/store/query.h"

enum { COPY_BYTES = 2 * 1024 * 1024 };

typedef enum { PIECE_OF_KEY, PIECE_OF_VALUE, PIECE_OF_FRAMES, PIECE_OF_HEADERS, PIECES } DraftPiece;

struct Drafts {
    FILE *file; /* for each draft a Head, and then its pieces */
    guint count;
};

typedef struct {
    Seen seen;
    int64_t size;
    int64_t lengths[PIECES]; /* NONE for null */
} Head;

typedef struct {
    Head head;
    GBytes *pieces[PIECES];
} Draft;

static void draft_clear(Draft *draft)
{
    for (DraftPiece piece = 0; piece < PIECES; piece++)
        g_bytes_unref(draft->pieces[piece]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

Drafts *drafts_new(GError **error)
{
    FILE *file = scratch_open(error);
    return file ? g_memdup2(&(Drafts){.file = file}, sizeof(Drafts)) : NULL;
}

void drafts_free(Drafts *drafts)
{
    if (drafts)
        (void)fclose(drafts->file);
    g_free(drafts);
}

bool drafts_add(Drafts *drafts, Seen seen, const Record *record, GError **error)
{
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, NONE, &frames, &headers);
    const Span pieces[PIECES] = {span_of_bytes(record->key), span_of_bytes(record->value),
                                 span_of_bytes(frames), span_of_bytes(headers)};
    Head head = {.seen = seen, .size = (int64_t)record_size(record)};
    for (DraftPiece piece = 0; piece < PIECES; piece++)
        head.lengths[piece] = pieces[piece].data ? (int64_t)pieces[piece].size : NONE;
    bool written = scratch_write(drafts->file, (Span){(const char *)&head, sizeof head}, error);
    for (DraftPiece piece = 0; written && piece < PIECES; piece++)
        written = scratch_write(drafts->file, pieces[piece], error);
    drafts->count++;
    return written;
}

bool drafts_rewind(Drafts *drafts, GError **error)
{
    return scratch_rewind(drafts->file, error);
}

static bool read_draft(Drafts *drafts, Draft *draft, GError **error)
{
    bool whole = fread(&draft->head, sizeof draft->head, 1, drafts->file) == 1;
    for (DraftPiece piece = 0; whole && piece < PIECES; piece++) {
        if (draft->head.lengths[piece] == NONE)
            continue;
        const gsize length = (gsize)draft->head.lengths[piece];
        char *data = g_malloc(length + 1);
        whole = fread(data, 1, length, drafts->file) == length;
        draft->pieces[piece] = g_bytes_new_take(data, length);
    }
    return whole || error_set(error, ERROR_FAILED, "cannot read a temporary file back");
}

Record *drafts_next(Drafts *drafts, Seen *seen, GError **error)
{
    g_auto(Draft) draft = {0};
    if (!read_draft(drafts, &draft, error))
        return NULL;
    *seen = draft.head.seen;
    g_autoptr(Record) record = record_new(draft.pieces[PIECE_OF_KEY], draft.pieces[PIECE_OF_VALUE]);
    if (packing_join(draft.pieces[PIECE_OF_FRAMES], draft.pieces[PIECE_OF_HEADERS], record))
        return g_steal_pointer(&record);
    error_set(error, ERROR_FAILED, "a temporary file is damaged");
    return NULL;
}

static bool copy_next(Drafts *drafts, PgCopy *copy, GError **error)
{
    g_auto(Draft) draft = {0};
    if (!read_draft(drafts, &draft, error))
        return false;
    pg_copy_add(copy, PG_ARGS(pg_int(draft.head.seen.entry), pg_int(draft.head.seen.version),
                              pg_int(draft.head.size), pg_bytes(draft.pieces[PIECE_OF_KEY]),
                              pg_bytes(draft.pieces[PIECE_OF_VALUE]),
                              pg_bytes(draft.pieces[PIECE_OF_FRAMES]),
                              pg_bytes(draft.pieces[PIECE_OF_HEADERS])));
    return true;
}

static bool stage(Drafts *drafts, Hospital *hospital, GError **error)
{
    if (!drafts_rewind(drafts, error) || !query_run(hospital, "open_drafts", NULL, error))
        return false;
    for (guint left = drafts->count; left > 0;) {
        g_autoptr(PgCopy) copy = pg_copy_new();
        for (; left > 0 && pg_copy_size(copy) < COPY_BYTES; left--) {
            if (!copy_next(drafts, copy, error))
                return false;
        }
        if (!pg_copy_send(hospital_pg(hospital), query_text("stage_drafts"), copy, error))
            return false;
    }
    return true;
}

Change *drafts_save(Drafts *drafts, Hospital *hospital, const char *why, const char *scope,
                    const char *how, GError **error)
{
    Pg *pg = hospital_pg(hospital);
    if (!pg_begin(pg, error) || !stage(drafts, hospital, error)) {
        pg_rollback(pg);
        return NULL;
    }
    pg_commit_with_next(pg);
    return change_of(query_row(hospital, "edit_entries",
                               PG_ARGS(pg_text(why), pg_text(scope), pg_text(how)), &change_shape,
                               error));
}
