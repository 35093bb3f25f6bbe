#include "ward/core/cause/trace_frame.h"

/* Packages that are never the application's, grouped by their first segment so that a frame is
 * compared with few of them. A root with no list is a library as a whole. */
typedef struct {
    const char *root;
    const char *const *packages;
} LibraryRoot;

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const LibraryRoot library_roots[] = {
    {"org.", LIST("springframework.", "apache.", "hibernate.", "postgresql.", "eclipse.", "jboss.",
                  "glassfish.", "jooq.", "mariadb.", "h2.", "bson.", "json.", "yaml.", "slf4j.",
                  "aspectj.", "codehaus.", "mybatis.", "redisson.", "elasticsearch.", "opensearch.",
                  "bouncycastle.", "everit.", "joda.", "jdbi.", "xerial.", "graalvm.")},
    {"java.", NULL},
    {"jdk.", NULL},
    {"com.", LIST("sun.", "fasterxml.", "google.", "zaxxer.", "mysql.", "microsoft.", "mongodb.",
                  "amazonaws.", "azure.", "datastax.", "squareup.", "netflix.", "rabbitmq.", "ibm.",
                  "stripe.", "jayway.", "networknt.")},
    {"io.", LIST("netty.", "grpc.", "confluent.", "micrometer.", "opentelemetry.", "smallrye.",
                 "quarkus.", "vertx.", "micronaut.", "lettuce.", "r2dbc.", "reactivex.", "ktor.",
                 "debezium.", "agroal.", "github.resilience4j.")},
    {"net.", LIST("bytebuddy.", "sf.cglib.")},
    {"sun.", NULL},
    {"javax.", NULL},
    {"jakarta.", NULL},
    {"kotlin.", NULL},
    {"kotlinx.", NULL},
    {"scala.", NULL},
    {"clojure.", NULL},
    {"groovy.", NULL},
    {"akka.", NULL},
    {"reactor.", NULL},
    {"feign.", NULL},
    {"okhttp3.", NULL},
    {"okio.", NULL},
    {"retrofit2.", NULL},
    {"oracle.", NULL},
    {"redis.clients.", NULL},
    {"software.amazon.", NULL},
    {"tools.jackson.", NULL},
    {"System.", NULL},
    {"Microsoft.", NULL},
    {"Newtonsoft.", NULL},
    {"Npgsql.", NULL},
    {"Confluent.", NULL},
    {"Silverback.", NULL},
    {"KafkaFlow.", NULL},
    {"MassTransit.", NULL},
    {"Polly.", NULL},
    {"Dapper.", NULL},
    {"Grpc.", NULL},
    {"Castle.", NULL},
    {"StackExchange.", NULL},
    {"MongoDB.", NULL},
    {"Amazon.", NULL},
    {"Azure.", NULL},
    {"lambda_method", NULL},
};

static bool starts_with_any(Span text, const char *const *prefixes)
{
    for (; text.size && *prefixes; prefixes++) {
        if (**prefixes == *text.data && span_starts(text, *prefixes))
            return true;
    }
    return false;
}

static bool has_any(Span text, const char *const *needles)
{
    for (; *needles; needles++) {
        if (span_has(text, *needles))
            return true;
    }
    return false;
}

static bool is_library_function(Span function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(library_roots); i++) {
        const LibraryRoot *library = &library_roots[i];
        if (*library->root == *function.data && span_starts(function, library->root))
            return !library->packages ||
                   starts_with_any(span_skip(function, strlen(library->root)), library->packages);
    }
    return false;
}

static Span base_name(Span path)
{
    return span_after_last(span_after_last(path, '/'), '\\');
}

bool frame_is_at_line(Span line)
{
    size_t indent = 0;
    while (indent < line.size && (line.data[indent] == ' ' || line.data[indent] == '\t'))
        indent++;
    line = span_skip(line, indent);
    /* Jackson's messages go on with " at [Source: ...". */
    return indent > 0 && span_starts(line, "at ") && !span_starts(line, "at [");
}

/* "async Orders.charge [as run] (/app/orders.js:10:5)" or "/app/orders.js:10:5". */
static bool read_node(Span text, Frame *frame)
{
    size_t open = span_find(text, " (");
    bool named = open < text.size;
    Span location = named ? span_skip(text, open + 2) : text;
    Span file = base_name(location);
    size_t colon = span_index(file, ':');
    if (colon == file.size || has_any(location, LIST("node:", "node_modules")) ||
        span_starts(location, "internal/") || span_starts(file, "<anonymous>"))
        return false;
    Span function = span_head(text, named ? open : 0);
    function = span_after_last(span_head(function, span_find(function, " [as ")), ' ');
    *frame = (Frame){function, span_head(file, colon)};
    return true;
}

bool frame_read_at(Span line, Frame *frame)
{
    Span text = span_skip(span_trim(line), strlen("at "));
    size_t open = span_index(text, '(');
    if (open == 0 || open == text.size || text.data[open - 1] == ' ')
        return read_node(text, frame);

    /* Java puts a class loader and a module first: "app//a.B.c", "java.base/java.B.c". */
    Span function = span_head(text, open);
    for (size_t slash = span_index(function, '/'); slash < function.size;
         slash = span_index(function, '/')) {
        if (span_has(span_head(function, slash), "$$Lambda"))
            return false;
        function = span_skip(function, slash + 1);
    }
    if (!function.size || is_library_function(function))
        return false;
    *frame = (Frame){.function = function};
    return true;
}

bool frame_read_python(Span line, Frame *frame)
{
    Span text = span_skip(span_trim(line), strlen("File \""));
    Span path = span_head(text, span_index(text, '"'));
    if (span_starts(path, "<") || has_any(path, LIST("site-packages", "dist-packages",
                                                     "/lib/python", "/lib64/python", "\\Lib\\")))
        return false;
    text = span_skip(text, path.size);
    *frame = (Frame){span_skip(text, span_find(text, ", in ") + strlen(", in ")), base_name(path)};
    return true;
}

bool frame_read_go(Span call, Span location, Frame *frame)
{
    call = span_trim(call);
    if (starts_with_any(call, LIST("runtime.", "runtime/", "reflect.", "net.", "net/", "sync.",
                                   "encoding/", "database/", "strconv.")) ||
        has_any(location, LIST("/pkg/mod/", "@v", "/vendor/", "/usr/local/go/", "/usr/lib/go")))
        return false;
    if (span_ends(call, ")"))
        call = span_head(call, call.size - span_after_last(call, '(').size - 1);
    *frame = (Frame){.function = span_after_last(call, '/')};
    return true;
}

static bool is_digits(Span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isdigit(text.data[i]))
            return false;
    }
    return true;
}

/* What a person wrote of one dotted segment; empty when a compiler made all of it. */
static Span written_part(Span segment)
{
    /* Go's closures and .NET's state machines. */
    if (is_digits(span_skip(segment, span_starts(segment, "func") ? strlen("func") : 0)) ||
        span_is(segment, "MoveNext"))
        return (Span){0};
    /* .NET's "<Handle>d__12", "<<Handle>b__0>d" and "<>c", but not Java's "<init>". */
    if (span_starts(segment, "<") && !span_ends(segment, ">"))
        return span_after_last(span_head(segment, span_index(segment, '>')), '<');
    if (span_starts(segment, "lambda$"))
        segment = span_skip(segment, strlen("lambda$"));
    else if (span_starts(segment, "$anonfun$"))
        segment = span_skip(segment, strlen("$anonfun$"));

    static const char *const generated[] = {"$$",         "$HibernateProxy", "$ByteBuddy",
                                            "$original$", "$lambda",         "_ClientProxy",
                                            "_Subclass"};
    for (size_t i = 0; i < G_N_ELEMENTS(generated); i++)
        segment = span_head(segment, span_find(segment, generated[i]));
    for (Span last = span_after_last(segment, '$'); last.size < segment.size && is_digits(last);
         last = span_after_last(segment, '$'))
        segment.size -= last.size + 1;
    return segment;
}

char *frame_name(const Frame *frame, size_t limit)
{
    if (!frame->function.size && !frame->file.size)
        return NULL;
    g_autoptr(GString) name = g_string_sized_new(limit);
    if (frame->file.size)
        g_string_append_len(name, frame->file.data, (gssize)MIN(frame->file.size, limit));
    char separator = ':';
    for (Span rest = span_head(frame->function, limit); rest.size;) {
        size_t dot = span_index(rest, '.');
        Span part = written_part(span_head(rest, dot));
        rest = span_skip(rest, dot + 1);
        if (!part.size)
            continue;
        if (name->len)
            g_string_append_c(name, separator);
        g_string_append_len(name, part.data, (gssize)part.size);
        separator = '.';
    }
    return span_to_text((Span){name->str, name->len}, limit);
}
