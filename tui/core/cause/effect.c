#include "ward/core/cause/effect.h"

#include "ward/core/cause/trace.h"
#include "ward/core/payload/json_scan.h"

/* What a phrase says of its clause, which is a line or its part between semicolons. */
typedef enum {
    SIGN_CUT_OFF = 1U << 0U,  /* the request was on its way */
    SIGN_DEADLINE = 1U << 1U, /* the same, unless its own clause is about connecting */
    SIGN_VAGUE = 1U << 2U,    /* the same, unless any clause is: wrappers and roots say only this */
    SIGN_CONNECTING = 1U << 3U,
} Sign;

/* In lower case, and of four bytes or more. A clause starts with a space and ends in a line feed.
 */
static const char *const cut_off[] = {
    /* Sockets, in any language */
    "read timed out", "readtimeout:", "readtimeout\n", "readtimeouterror", "readtimeoutexception",
    "write timed out", "writetimeout:", "writetimeout\n", "writetimeoutexception",
    "connection reset", "connectionreset", "econnreset", "broken pipe", "brokenpipe",
    "errno::epipe", "write epipe", "connection abort", "connectionabort", "forcibly closed",
    /* Gateways */
    "gateway timeout", "gateway time-out", "gatewaytimeout", "status code 504", "status 504",
    "http 504", "too many 504",
    /* Java: Apache, Reactor Netty, OkHttp, the JDK, JDBC, Kafka */
    "nohttpresponseexception", "failed to respond\n", "prematureclose", "prematurely closed",
    "premature end of content", "premature end of chunk", "unexpected end of stream on",
    "stream was reset", "unexpected end of file from server", "header parser received no bytes",
    "goaway received", "error occurred while sending to the backend",
    "last packet successfully received", "transaction resolution unknown",
    "no more data to read from socket", "mongosocketread", "disconnected before a response",
    "notenoughreplicasafterappend",
    /* Python: http.client, httpx, aiohttp, botocore, Azure */
    "serviceresponseerror", "remotedisconnected", "without response", "server disconnected",
    "serverdisconnected", "incompleteread", "chunkedencodingerror", "httpx.readerror",
    "httpx.writeerror", "peer closed connection", "closed before we received a valid response",
    /* Go: net/http, go-sql-driver/mysql */
    "\": eof", "\": unexpected eof", "transport connection broken", "client connection lost",
    "server sent goaway", "awaiting response headers", ": invalid connection\n",
    /* Node: http, undici, pg */
    "socket hang up", "other side closed", "und_err_socket", "headerstimeout", "bodytimeout",
    "esockettimedout", "read etimedout", "connection terminated unexpectedly",
    /* A job whose worker stopped renewing its lock while it ran */
    "job stalled more than",
    /* .NET: HttpClient, SqlClient, Npgsql */
    "response ended prematurely", "unable to read data from the transport",
    "transport-level error has occurred", "execution timeout expired", "while reading from stream",
    /* Ruby: Net::HTTP */
    "net::readtimeout", "net::writetimeout", "end of file reached",
    /* libpq, MySQL, MongoDB, gRPC */
    "server closed the connection unexpectedly", "ssl syscall error",
    "connection has been closed unexpectedly", "lost connection to mysql server during",
    "lost connection to server during", "connection lost: the server closed",
    "protocol_connection_lost", "unknowntransactioncommitresult", "rst_stream",
    "error reading from server", "transport is closing", "socket closed", "connection dropped",
    NULL};

static const char *const deadline[] = {"deadline exceeded",
                                       "deadline_exceeded",
                                       "deadlineexceeded",
                                       "client.timeout",
                                       "i/o timeout",
                                       "statement timeout",
                                       "canceling statement due to user",
                                       "apicalltimeout",
                                       "apicallattempttimeout",
                                       "context canceled",
                                       NULL};

/* A call that was cancelled was not called back. */
static const char *const vague[] = {"timeout",
                                    "timed out",
                                    "timedout",
                                    "time-out",
                                    "execution expired",
                                    "taskcanceled",
                                    "operationcanceled",
                                    " cancelederror",
                                    " cancellederror",
                                    ".cancellederror",
                                    "err_canceled",
                                    "aborterror",
                                    "statuscode.cancelled",
                                    "grpc::cancelled",
                                    "code = canceled",
                                    " 1 cancelled:",
                                    "exception: cancelled",
                                    "statuscode=\"cancelled\"",
                                    NULL};

static const char *const connecting[] = {"connect timed out",
                                         "connecttimeout",
                                         "connect timeout",
                                         "connect_timeout",
                                         "connect etimedout",
                                         "opentimeout",
                                         "failed to open tcp connection",
                                         "dial tcp",
                                         "handshake timeout",
                                         "handshake timed out",
                                         "handshaketimeout",
                                         "connectiontimeouterror",
                                         "during connection attempt",
                                         "when trying to connect",
                                         "login timeout expired",
                                         "while waiting for connection",
                                         "pooltimeout",
                                         "poolacquiretimeout",
                                         "connectionrequesttimeout",
                                         "connection from pool",
                                         "connection from the pool",
                                         "connection from the connection pool",
                                         "connection is not available",
                                         "queuepool limit",
                                         "pool has been exhausted",
                                         "acquiring a connection",
                                         "serverselection",
                                         "server selection",
                                         "while waiting for a server",
                                         "not present in metadata",
                                         "acquire operation took longer",
                                         NULL};

typedef struct {
    const char *text; /* NULL in a free slot */
    size_t size;
    Sign sign;
} Phrase;

enum { SLOT_BITS = 12, SLOTS = 1U << SLOT_BITS, HEAD = sizeof(uint32_t) };

static guint slot_of(const char *text)
{
    uint32_t head = 0;
    memcpy(&head, text, HEAD);
    return (head * UINT32_C(0x9e3779b1)) >> (32U - SLOT_BITS);
}

static void add_phrases(Phrase *slots, const char *const *texts, Sign sign)
{
    for (; *texts; texts++) {
        guint slot = slot_of(*texts);
        while (slots[slot].text)
            slot = (slot + 1) % SLOTS;
        slots[slot] = (Phrase){*texts, strlen(*texts), sign};
    }
}

/* By their first bytes, so that intake pays for one pass however many phrases there are. */
static const Phrase *phrases(void)
{
    static Phrase slots[SLOTS];
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        add_phrases(slots, cut_off, SIGN_CUT_OFF);
        add_phrases(slots, deadline, SIGN_DEADLINE);
        add_phrases(slots, vague, SIGN_VAGUE);
        add_phrases(slots, connecting, SIGN_CONNECTING);
        g_once_init_leave(&filled, 1);
    }
    return slots;
}

static guint signs_in(Span clause)
{
    const Phrase *slots = phrases();
    guint signs = 0;
    for (; clause.size >= HEAD; clause = span_skip(clause, 1)) {
        for (guint slot = slot_of(clause.data); slots[slot].text; slot = (slot + 1) % SLOTS) {
            const Phrase *phrase = &slots[slot];
            /* Many phrases start alike, and few of those also end alike. */
            if (phrase->size > clause.size ||
                clause.data[phrase->size - 1] != phrase->text[phrase->size - 1] ||
                memcmp(clause.data, phrase->text, phrase->size) != 0)
                continue;
            /* timeout=5, timeout_ms and 'timeout' name a setting. */
            const Span after = span_skip(clause, phrase->size);
            if (phrase->sign != SIGN_VAGUE || !after.size || !strchr("=_'\"", *after.data))
                signs |= phrase->sign;
        }
    }
    return signs;
}

typedef struct {
    GString *clause;
    bool unanswered;
    bool vague;
    bool never_connected;
} Reading;

static void read_clause(Reading *reading, Span clause, bool is_detail)
{
    GString *lower = g_string_set_size(reading->clause, clause.size + 2);
    char *out = lower->str;
    *out++ = ' ';
    /* Not g_ascii_tolower(), which is a call for each byte. */
    for (const char *in = clause.data; in < clause.data + clause.size; in++)
        *out++ = (char)(*in >= 'A' && *in <= 'Z' ? *in - 'A' + 'a' : *in);
    *out = '\n';

    const guint signs = signs_in((Span){lower->str, lower->len});
    if (signs & SIGN_CUT_OFF)
        reading->unanswered = true;
    else if (signs & SIGN_CONNECTING)
        reading->never_connected |= !is_detail && signs != SIGN_CONNECTING;
    else if (signs & SIGN_DEADLINE)
        reading->unanswered = true;
    else if (signs & SIGN_VAGUE)
        reading->vague |= !is_detail;
}

/* Code is full of the word timeout. `next` is the line after, where Go puts a call's place. */
static bool is_code(Span line, Span next, bool *in_python_frame)
{
    const Span inner = trace_without_gutter(line);
    if (*in_python_frame && span_starts(inner, "    "))
        return true;
    *in_python_frame = span_starts(inner, "  File \"");
    return *in_python_frame || frame_is_at_line(line) ||
           (span_starts(line, "\t") && span_has(line, ".go:")) ||
           (span_starts(next, "\t/") && span_has(next, ".go:")) ||
           (span_has(line, ".rb:") && span_has(line, ":in ") && !span_has(line, "': "));
}

/* An indented line that starts no link of the chain, such as a setting in Node's dump of an error.
 */
static bool is_detail(Span line)
{
    static const char *const links[] = {
        "Caused by", "Suppressed", "[cause]", "cause:", "code:", "---", "| "};
    const Span text = span_trim(line);
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        if (span_starts(text, links[i]))
            return false;
    }
    return text.data != line.data;
}

static void read_text(Reading *reading, Span text)
{
    bool in_python_frame = false;
    Span next = span_take_line(&text);
    while (next.size && !reading->unanswered) {
        Span line = next;
        next = span_take_line(&text);
        if (is_code(line, next, &in_python_frame))
            continue;
        const bool detail = is_detail(line);
        while (line.size) {
            const size_t end = span_index(line, ';');
            read_clause(reading, span_trim(span_head(line, end)), detail);
            line = span_skip(line, end + 1);
        }
    }
}

Effect effect_of(const Span *texts, size_t count)
{
    g_autoptr(GString) clause = g_string_sized_new(256);
    Reading reading = {.clause = clause};
    for (size_t i = 0; i < count; i++)
        read_text(&reading, texts[i]);
    if (reading.unanswered || (reading.vague && !reading.never_connected))
        return EFFECT_UNKNOWN;
    return reading.never_connected ? EFFECT_NOT_SENT : EFFECT_UNTOLD;
}

bool effect_in_history(const char *context)
{
    JsonToken history;
    if (!context || !json_scan_find(context, strlen(context), "history", &history))
        return false;
    JsonScanner scanner = json_scan_start(history.start, history.length);
    for (JsonToken token = json_scan_next(&scanner); token.kind > TOKEN_INVALID;) {
        const JsonToken next = json_scan_next(&scanner);
        if (token.kind == TOKEN_STRING && next.kind != TOKEN_COLON) {
            g_autoptr(GString) text = json_scan_unescape(token);
            if (effect_of(&(Span){text->str, text->len}, 1) == EFFECT_UNKNOWN)
                return true;
        }
        token = next;
    }
    return false;
}
