#include "ward/core/payload/payload.h"

#include "ward/core/error.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

#include <string.h>

enum { HEX_COLUMNS = 16, INDENT = 2 };

/* Fills a view, within its limits. */
typedef struct {
    PayloadView *view;
    GArray *line; /* the one being filled, or NULL */
    gsize shown;  /* bytes so far */
} Writer;

static void piece_clear(gpointer piece)
{
    g_free(((Piece *)piece)->text);
}

/* Takes text. */
static GArray *line_new(PieceStyle style, char *text)
{
    GArray *line = g_array_new(false, false, sizeof(Piece));
    g_array_set_clear_func(line, piece_clear);
    if (text)
        g_array_append_vals(line, &(Piece){style, text}, 1);
    return line;
}

static PayloadView *view_new(PayloadFormat format, const char *label)
{
    PayloadView *view = g_new0(PayloadView, 1);
    view->format = format;
    view->label = g_strdup(label);
    view->lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return view;
}

void payload_view_free(PayloadView *view)
{
    if (!view)
        return;
    g_ptr_array_unref(view->lines);
    g_free(view->label);
    g_free(view);
}

static void start_line(Writer *writer)
{
    if (writer->view->lines->len == PAYLOAD_MAX_LINES)
        writer->view->cut = true;
    if (writer->view->cut)
        return;
    writer->line = line_new(PIECE_PLAIN, NULL);
    g_ptr_array_add(writer->view->lines, writer->line);
}

/* At most limit, and not inside a character. */
static gsize whole_characters(const char *data, gsize length, gsize limit)
{
    if (length <= limit)
        return length;
    for (int i = 0; i < 3 && limit > 0 && ((guchar)data[limit] & 0xC0) == 0x80; i++)
        limit--;
    return limit;
}

static void put(Writer *writer, PieceStyle style, const char *data, gsize length)
{
    if (writer->view->cut || length == 0)
        return;
    gsize fits = whole_characters(data, length, PAYLOAD_MAX_BYTES - writer->shown);
    writer->shown += fits;
    writer->view->cut = fits < length;
    /* No LF gets here; this mode is for its tabs. */
    Piece piece = {style, text_escape(data, (gssize)fits, TEXT_MULTI_LINE)};
    g_array_append_val(writer->line, piece);
}

/* As put, marking what a mask left behind. */
static void put_masked(Writer *writer, PieceStyle style, const char *data, gsize length,
                       bool masked)
{
    const char *end = data + length;
    while (masked && !writer->view->cut) {
        const char *mark = memmem(data, (gsize)(end - data), MASK_TEXT, strlen(MASK_TEXT));
        if (!mark)
            break;
        put(writer, style, data, (gsize)(mark - data));
        put(writer, PIECE_MASKED, mark, strlen(MASK_TEXT));
        data = mark + strlen(MASK_TEXT);
    }
    put(writer, style, data, (gsize)(end - data));
}

static void write_text(Writer *writer, const char *data, gsize length, bool masked)
{
    for (const char *end = data + length; data < end && !writer->view->cut;) {
        const char *newline = memchr(data, '\n', (gsize)(end - data));
        gsize size = (gsize)((newline ? newline : end) - data);
        if (newline && size > 0 && data[size - 1] == '\r')
            size--;
        start_line(writer);
        put_masked(writer, PIECE_PLAIN, data, size, masked);
        data = newline ? newline + 1 : end;
    }
}

static void write_hex(Writer *writer, const char *data, gsize length)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    for (gsize offset = 0; offset < length && !writer->view->cut; offset += HEX_COLUMNS) {
        gsize count = MIN(length - offset, HEX_COLUMNS);
        start_line(writer);
        g_string_printf(cell, "%08zx ", offset);
        put(writer, PIECE_OFFSET, cell->str, cell->len);

        g_string_truncate(cell, 0);
        for (gsize i = 0; i < HEX_COLUMNS; i++) {
            g_string_append(cell, i == HEX_COLUMNS / 2 ? "  " : " ");
            if (i < count)
                g_string_append_printf(cell, "%02x", (guchar)data[offset + i]);
            else
                g_string_append(cell, "  ");
        }
        put(writer, PIECE_PLAIN, cell->str, cell->len);

        g_string_assign(cell, "  ");
        for (gsize i = 0; i < count; i++)
            g_string_append_c(cell, g_ascii_isprint(data[offset + i]) ? data[offset + i] : '.');
        put(writer, PIECE_STRING, cell->str, cell->len);
    }
}

static PieceStyle token_style(JsonTokenKind kind, JsonTokenKind next)
{
    if (kind == TOKEN_STRING)
        return next == TOKEN_COLON ? PIECE_KEY : PIECE_STRING;
    if (kind == TOKEN_NUMBER)
        return PIECE_NUMBER;
    if (kind == TOKEN_INVALID)
        return PIECE_PLAIN;
    return kind > TOKEN_STRING ? PIECE_LITERAL : PIECE_PUNCTUATION;
}

/* The JSON was valid, but a pattern may have put its mark anywhere: that comes as TOKEN_INVALID. */
static JsonToken next_token(JsonScanner *scanner)
{
    JsonToken token = json_scan_next(scanner);
    if (token.kind != TOKEN_INVALID)
        return token;
    scanner->at = MAX(scanner->at, token.start + 1);
    while (scanner->at < scanner->end && !strchr(",:]}\"\r\n", *scanner->at))
        scanner->at++;
    token.length = (gsize)(scanner->at - token.start);
    return token;
}

static void write_json(Writer *writer, const char *data, gsize length, bool masked)
{
    JsonScanner scanner = json_scan_start(data, length);
    JsonToken token = next_token(&scanner);
    gsize depth = 0;
    start_line(writer);
    while (token.kind != TOKEN_END && !writer->view->cut) {
        JsonToken next = next_token(&scanner);
        put_masked(writer, token_style(token.kind, next.kind), token.start, token.length, masked);
        if (token.kind == TOKEN_COLON)
            put(writer, PIECE_PLAIN, " ", 1);

        bool opens = token.kind == TOKEN_OBJECT || token.kind == TOKEN_ARRAY;
        bool closes = next.kind == TOKEN_OBJECT_END || next.kind == TOKEN_ARRAY_END;
        depth += opens ? 1 : 0;
        depth -= closes && depth > 0 ? 1 : 0;
        if (opens != closes || token.kind == TOKEN_COMMA) {
            g_autofree char *indent = g_strnfill(depth * INDENT, ' ');
            start_line(writer);
            put(writer, PIECE_PLAIN, indent, depth * INDENT);
        }
        token = next;
    }
}

static PayloadView *lay_out(GBytes *bytes, PayloadFormat format, const Mask *mask)
{
    g_autoptr(GBytes) shown =
        format == PAYLOAD_HEX ? mask_blank(mask, bytes) : mask_bytes(mask, bytes);
    bool masked = !g_bytes_equal(shown, bytes);
    gsize size = 0;
    const char *data = g_bytes_get_data(shown, &size);

    Writer writer = {0};
    if (format == PAYLOAD_JSON) {
        writer.view = view_new(format, "JSON");
        write_json(&writer, data, size, masked);
    } else if (format == PAYLOAD_TEXT) {
        writer.view = view_new(format, "text");
        write_text(&writer, data, size, masked);
    } else {
        writer.view = view_new(format, "hex");
        write_hex(&writer, data, size);
    }
    if (writer.view->cut) {
        g_autofree char *whole = text_size(g_bytes_get_size(bytes));
        char *note = g_strdup_printf("(cut here: `ward show ID --raw` prints all %s)", whole);
        g_ptr_array_add(writer.view->lines, line_new(PIECE_NOTE, note));
    }
    return writer.view;
}

static PayloadView *view_of_note(const char *label, const char *note)
{
    PayloadView *view = view_new(PAYLOAD_TEXT, label);
    payload_view_explain(view, note, NULL);
    return view;
}

PayloadView *payload_view_hidden(gsize size)
{
    g_autofree char *amount = text_size(size);
    g_autofree char *note =
        g_strdup_printf("(%s hidden: masked fields cannot be located in binary data)", amount);
    return view_of_note("masked", note);
}

static bool opens_container(const char *data, gsize length)
{
    JsonScanner scanner = json_scan_start(data, length);
    JsonTokenKind first = json_scan_next(&scanner).kind;
    return first == TOKEN_OBJECT ||
           (first == TOKEN_ARRAY && json_scan_next(&scanner).kind == TOKEN_OBJECT);
}

PayloadView *payload_view(GBytes *bytes, PayloadFormat format, const Mask *mask)
{
    if (!bytes)
        return view_of_note("null", "(null: no bytes at all)");
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0)
        return view_of_note("empty", "(empty: 0 bytes)");
    if (mask_hides_whole(mask, bytes))
        return payload_view_hidden(size);
    if (format == PAYLOAD_TEXT || format == PAYLOAD_HEX)
        return lay_out(bytes, format, mask);

    g_autoptr(GError) error = NULL;
    if (json_scan_validate(data, size, &error))
        return lay_out(bytes, PAYLOAD_JSON, mask);
    bool as_text = format == PAYLOAD_AUTO && !text_is_binary(data, size);
    PayloadView *view = lay_out(bytes, as_text ? PAYLOAD_TEXT : PAYLOAD_HEX, mask);
    if (format == PAYLOAD_JSON || opens_container(data, size))
        payload_view_explain(view, error->message, NULL);
    return view;
}

void payload_view_explain(PayloadView *view, const char *note, const Mask *mask)
{
    g_autofree char *line = error_one_line(note);
    g_autofree char *masked = mask_text(mask, line);
    g_ptr_array_insert(view->lines, 0,
                       line_new(PIECE_NOTE, text_escape(masked, -1, TEXT_ONE_LINE)));
}

char *payload_view_text(const PayloadView *view)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < view->lines->len; i++) {
        const GArray *line = view->lines->pdata[i];
        for (guint j = 0; j < line->len; j++)
            g_string_append(out, g_array_index(line, Piece, j).text);
        g_string_append_c(out, '\n');
    }
    return g_string_free(out, false);
}

char *payload_summary(GBytes *bytes, gsize max_bytes)
{
    gsize size = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    if (size == 0)
        return g_strdup(bytes ? "(empty)" : "(null)");

    GString *out = g_string_new(NULL);
    gsize shown = whole_characters(data, size, max_bytes);
    if (text_is_binary(data, shown)) {
        shown = MIN(size, max_bytes / 2);
        g_string_append(out, "0x");
        for (gsize i = 0; i < shown; i++)
            g_string_append_printf(out, "%02x", (guchar)data[i]);
    } else {
        text_append_escaped(out, data, (gssize)shown, TEXT_ONE_LINE);
    }
    if (shown < size)
        g_string_append(out, "...");
    return g_string_free(out, false);
}
