/* ward admit: JSON Lines into the inbox. What has been read is stored before more is awaited, so
 * the input may be a pipe that never ends. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"
#include "ward/store/intake/admissions.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <unistd.h>

enum { READ_SIZE = 256 * 1024, LINE_MOST = 32 * 1024 * 1024 };

typedef struct {
    Row row;
    int64_t reported;
    int64_t refused;
} Tally;

static SHAPE_DEFINE(tally_shape, Tally, FIELD(Tally, reported, INT), FIELD(Tally, refused, INT));

typedef struct {
    Call *call;
    GString *line; /* as much of it as has been read */
    bool too_long;
    int64_t number;
    GPtrArray *reports; /* not stored yet */
    GArray *numbers;    /* their lines */
    Tally tally;
} Admitting;

static void refuse_line(Admitting *admitting, int64_t number, const char *why)
{
    g_autoptr(GString) text = g_string_new_len(why, (gssize)strcspn(why, "\n"));
    g_string_replace(text, "at line 1, ", "at ", 1);
    sink_say(admitting->call->sink, TONE_BAD, "line %" G_GINT64_FORMAT ": %s", number, text->str);
    admitting->tally.refused++;
}

/* Halves a run of reports until those that the database refuses stand alone. */
static bool store(Admitting *admitting, guint first, guint count, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Report *const *reports = (Report *const *)admitting->reports->pdata + first;
    const int64_t number = g_array_index(admitting->numbers, int64_t, first);
    if (admissions_report(admitting->call->hospital, reports, count, &failure)) {
        admitting->tally.reported += count;
        return true;
    }
    if (!error_is(failure, ERROR_INVALID)) {
        g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                   "stopped at line %" G_GINT64_FORMAT ": ", number);
        return false;
    }
    if (count == 1) {
        refuse_line(admitting, number, failure->message);
        return true;
    }
    return store(admitting, first, count / 2, error) &&
           store(admitting, first + count / 2, count - count / 2, error);
}

static void end_line(Admitting *admitting)
{
    const Span line = {admitting->line->str, admitting->line->len};
    JsonScanner scanner = json_scan_start(line.data, line.size);
    admitting->number++;
    if (admitting->too_long) {
        refuse_line(admitting, admitting->number, "longer than the limit of 32 MiB");
    } else if (json_scan_next(&scanner).kind != TOKEN_END) {
        g_autoptr(GError) failure = NULL;
        Report *report = report_parse(span_head(line, span_index(line, '\n')), &failure);
        if (report) {
            g_ptr_array_add(admitting->reports, report);
            g_array_append_vals(admitting->numbers, &admitting->number, 1);
        } else if (span_has(line, "}\r{")) {
            refuse_line(admitting, admitting->number,
                        "lines end in CR alone; save with LF or CRLF");
        } else {
            refuse_line(admitting, admitting->number, failure->message);
        }
    }
    admitting->too_long = false;
    g_string_truncate(admitting->line, 0);
}

/* An empty piece is the end of the input. */
static bool take(Admitting *admitting, Span piece, GError **error)
{
    g_assert(piece.data);
    const bool is_first = admitting->number == 0 && admitting->line->len == 0;
    if (is_first && (span_starts(piece, "\xff\xfe") || span_starts(piece, "\xfe\xff")))
        return error_set(error, ERROR_INVALID, "the input is UTF-16\nhint: save it as UTF-8");
    JsonScanner scanner = json_scan_start(piece.data, piece.size);
    if (is_first && json_scan_next(&scanner).kind == TOKEN_ARRAY &&
        json_scan_next(&scanner).kind == TOKEN_OBJECT)
        return error_set(error, ERROR_INVALID,
                         "the input is a JSON array, and admit takes one object a line\n"
                         "hint: pipe it through `jq -c '.[]'`");
    if (piece.size == 0)
        end_line(admitting);
    while (piece.size > 0) {
        const Span part = span_take_line(&piece);
        admitting->too_long |= admitting->line->len + part.size > LINE_MOST;
        if (!admitting->too_long)
            g_string_append_len(admitting->line, part.data, (gssize)part.size);
        if (span_ends(part, "\n"))
            end_line(admitting);
    }
    const guint count = admitting->reports->len;
    const bool stored = count == 0 || store(admitting, 0, count, error);
    g_ptr_array_set_size(admitting->reports, 0);
    g_array_set_size(admitting->numbers, 0);
    return stored;
}

static bool take_all(Admitting *admitting, const char *path, GError **error)
{
    const bool is_input = g_str_equal(path, "-");
    const int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, ERROR_NOT_FOUND, "cannot read %s: %s", path, g_strerror(errno));
    g_autoptr(GInputStream) stream = g_unix_input_stream_new(fd, !is_input);
    g_autofree char *buffer = g_malloc(READ_SIZE);
    GCancellable *cancellable = admitting->call->cancellable;
    for (gssize size = 1; size > 0;) {
        g_autoptr(GError) failure = NULL;
        size = g_input_stream_read(stream, buffer, READ_SIZE, cancellable, &failure);
        if (size < 0)
            return error_set(
                error, g_cancellable_is_cancelled(cancellable) ? ERROR_CANCELLED : ERROR_FAILED,
                "cannot read %s: %s", is_input ? "standard input" : path, failure->message);
        if (!take(admitting, (Span){buffer, (size_t)size}, error))
            return false;
    }
    return true;
}

static bool admit(Call *call, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GPtrArray) reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    Admitting admitting = {.call = call,
                           .line = line,
                           .reports = reports,
                           .numbers = numbers,
                           .tally.row.shape = &tally_shape};
    if (!take_all(&admitting, call->words[0] ? call->words[0] : "-", error))
        return false;

    const Tally *tally = &admitting.tally;
    g_autofree char *reported = text_plural(tally->reported, "failure", "failures");
    g_autofree char *refused = text_plural(tally->refused, "line was", "lines were");
    g_autoptr(Rows) lines = rows_new();
    lines_add(lines, TONE_GOOD, "%s reported%s", reported,
              tally->reported ? ", for a worker to admit" : "");
    sink_page(call->sink, &tally->row, lines);
    return tally->refused == 0 ||
           error_set(error, ERROR_INVALID,
                     "%s refused\nhint: any others are kept, so send only the mended lines again",
                     refused);
}

const Command admit_command = {
    .name = "admit",
    .operands = "[FILE]",
    .summary = "report failures, one JSON object a line, from a file or standard input",
    .operand = OPERAND_WORDS,
    .most_words = 1,
    .roles = SET_OF(ROLE_REPORTER),
    .shell_only = true,
    .run = admit,
};
