#include "ward/io/hook/http.h"

#include "ward/core/text.h"
#include "ward/io/hook/transfer.h"

#include <string.h>

enum { MAX_QUOTED_BODY = 2048 };

struct Http {
    Transfer transfer;
};

typedef struct {
    GString *body;
    gsize max_size;
    bool too_large;
    bool repeatable; /* the method has no effect */
    bool invited;    /* the answer has a Retry-After; libcurl cannot tell 0 from none */
    int sends;
} Exchange;

Http *http_new(void)
{
    Http *http = g_new0(Http, 1);
    transfer_init(&http->transfer);
    return http;
}

void http_free(Http *http)
{
    if (!http)
        return;
    transfer_clear(&http->transfer);
    g_free(http);
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    Exchange *exchange = context;
    exchange->too_large = size * count > exchange->max_size - exchange->body->len;
    if (exchange->too_large)
        return 0;
    g_string_append_len(exchange->body, data, (gssize)(size * count));
    return size * count;
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    static const char name[] = "Retry-After:";
    Exchange *exchange = context;
    if (size * count >= strlen(name) && g_ascii_strncasecmp(data, name, strlen(name)) == 0)
        exchange->invited = true;
    return size * count;
}

/* When a kept connection dies unanswered, libcurl quietly sends the request again, though the
 * server may have acted on it. This stops that second send. */
static int on_send(void *context, G_GNUC_UNUSED char *remote, G_GNUC_UNUSED char *local,
                   G_GNUC_UNUSED int remote_port, G_GNUC_UNUSED int local_port)
{
    Exchange *exchange = context;
    return ++exchange->sends == 1 || exchange->repeatable ? CURL_PREREQFUNC_OK
                                                          : CURL_PREREQFUNC_ABORT;
}

static OutcomeKind kind_of_status(long status)
{
    if (status >= 200 && status <= 299)
        return OUTCOME_OK;
    if (status == 404 || status == 410)
        return OUTCOME_ABSENT;
    if (status == 408 || status == 425 || status == 429 || status == 503)
        return OUTCOME_RETRY;
    return status >= 500 && status != 501 ? OUTCOME_UNKNOWN : OUTCOME_REFUSED;
}

static Outcome *outcome_of_response(CURL *easy, long status, const Exchange *exchange)
{
    const GString *body = exchange->body;
    OutcomeKind kind = kind_of_status(status);
    g_autofree char *quoted =
        text_clean(body->str, kind == OUTCOME_OK ? 0 : (gssize)body->len, MAX_QUOTED_BODY);
    Outcome *outcome = outcome_new(kind, "HTTP %ld%s%s%s", status,
                                   status / 100 == 3 ? " (redirects are not followed)" : "",
                                   *quoted ? ": " : "", quoted);
    outcome->unfinished = status == 202 || status == 207;
    /* A proxy says 503 when its backend dies halfway, and 302 and 303 lead to a POST's result. */
    outcome->doubtful = status == 302 || status == 303 || (status == 503 && !exchange->invited);
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    if (kind == OUTCOME_RETRY && seconds > 0)
        outcome->retry_after =
            MIN(seconds, G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND) * G_TIME_SPAN_SECOND;
    if (kind == OUTCOME_OK)
        outcome->body = g_bytes_new(body->str, body->len);
    return outcome;
}

static Outcome *outcome_of_transfer(const Transfer *transfer, CURLcode code,
                                    const Exchange *exchange)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    /* The status of a failure is the whole answer, even if its body was cut. */
    if (code == CURLE_OK || status >= 300)
        return outcome_of_response(transfer->easy, status, exchange);
    if (exchange->too_large) {
        g_autofree char *limit = text_size(exchange->max_size);
        return outcome_new(OUTCOME_UNKNOWN, "HTTP %ld, but the answer is over %s", status, limit);
    }
    if (exchange->sends == 0)
        return outcome_new(OUTCOME_UNDELIVERED, "not sent: %s", transfer->detail);
    bool second_send_stopped = exchange->sends > 1 && !exchange->repeatable;
    return outcome_new(OUTCOME_UNKNOWN, "sent, but not answered: %s",
                       second_send_stopped ? "the connection closed" : transfer->detail);
}

static struct curl_slist *header_list(const HttpRequest *request)
{
    /* No Expect, which makes a large body wait a second for servers that ignore it. But libcurl
     * would sign the empty header that it does not send. */
    struct curl_slist *list = request->aws_scope ? NULL : curl_slist_append(NULL, "Expect:");
    bool typed = false;
    for (const char *const *header = request->headers; header && *header; header++) {
        typed =
            typed || g_ascii_strncasecmp(*header, "Content-Type:", strlen("Content-Type:")) == 0;
        list = curl_slist_append(list, *header);
    }
    if (request->body && !typed)
        list = curl_slist_append(list, "Content-Type: application/json");
    return list;
}

static const char *fault_of(const HttpRequest *request, const char *method)
{
    const char *scheme = g_uri_peek_scheme(request->url);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return "the URL must start with http:// or https://";
    if (!*method || method[strspn(method, G_CSET_A_2_Z)] != '\0')
        return "the method is not one word";
    for (const char *const *header = request->headers; header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return "a header holds a line break";
    }
    return NULL;
}

Outcome *http_send(Http *http, const HttpRequest *request, GCancellable *cancellable)
{
    const char *usual = request->body ? "POST" : "GET";
    g_autofree char *method = g_ascii_strup(request->method ? request->method : usual, -1);
    const char *fault = fault_of(request, method);
    if (fault)
        return outcome_new(OUTCOME_REFUSED, "not sent: %s", fault);

    bool head = strcmp(method, "HEAD") == 0;
    g_autoptr(GString) body = g_string_new(NULL);
    Exchange exchange = {body, request->max_size, .repeatable = head || strcmp(method, "GET") == 0};
    struct curl_slist *headers = header_list(request);
    CURL *easy = http->transfer.easy;
    transfer_prepare(&http->transfer, request->url, request->user, request->password, &request->tls,
                     request->timeout);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "ward/" WARD_VERSION);
    if (request->aws_scope)
        curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, request->aws_scope);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)head);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, &exchange);
    if (!exchange.repeatable) {
        gsize size = 0;
        const char *data = request->body ? g_bytes_get_data(request->body, &size) : NULL;
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, data ? data : "");
    }
    CURLcode code = transfer_run(&http->transfer, cancellable);
    curl_slist_free_all(headers);
    Outcome *outcome = outcome_of_transfer(&http->transfer, code, &exchange);
    if (request->refusal && outcome->kind != OUTCOME_OK)
        g_string_append_len(request->refusal, body->str, (gssize)body->len);
    return outcome;
}
