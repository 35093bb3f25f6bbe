/* A key or value laid out for reading. All text in a view is masked and escaped. */
#pragma once

#include "ward/core/payload/mask.h"

/* A view stops at whichever comes first, and says so. */
enum { PAYLOAD_MAX_LINES = 20000, PAYLOAD_MAX_BYTES = 1024 * 1024 };

typedef enum { PAYLOAD_AUTO, PAYLOAD_JSON, PAYLOAD_TEXT, PAYLOAD_HEX } PayloadFormat;

typedef enum {
    PIECE_PLAIN,
    PIECE_KEY,
    PIECE_STRING,
    PIECE_NUMBER,
    PIECE_LITERAL, /* true, false, null */
    PIECE_PUNCTUATION,
    PIECE_OFFSET, /* the left column of hex */
    PIECE_MASKED,
    PIECE_NOTE, /* ward's words, not the payload's */
} PieceStyle;

typedef struct {
    PieceStyle style;
    char *text;
} Piece;

typedef struct {
    PayloadFormat format; /* the one used; never PAYLOAD_AUTO */
    char *label;          /* for a title: "JSON", "text", "hex", "Avro, schema 7", "null" */
    GPtrArray *lines;     /* of GArray of Piece; a line is not wrapped, and may be long */
    bool cut;             /* a limit was reached; the last line says so */
} PayloadView;

/* bytes may be NULL. A format that does not fit gives hex, under a note that says why. */
PayloadView *payload_view(GBytes *bytes, PayloadFormat format, const Mask *mask);
/* What stands in for data that a mask hides whole. */
PayloadView *payload_view_hidden(gsize size);
void payload_view_free(PayloadView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PayloadView, payload_view_free)

/* Puts a note above the first line, masking and escaping it. */
void payload_view_explain(PayloadView *view, const char *note, const Mask *mask);

/* The lines without styles, each ending in LF. Owned by the caller. */
char *payload_view_text(const PayloadView *view);

/* One line of about max_bytes at most, for a cell or a header: text, 0x hex, (null) or (empty).
 * Mask the bytes first. Owned by the caller. */
char *payload_summary(GBytes *bytes, gsize max_bytes);
