#include "redis_link.h"

#include "ward/core/error.h"
#include "ward/io/hook/transfer.h"

enum { SILENCE_SECONDS = 5, READ_SIZE = 64 * 1024 };

struct RedisLink {
    Transfer transfer;
    char *address;
    curl_socket_t socket;
    redisReader *reader;
    GCancellable *cancellable;
};

static int stop_if_cancelled(void *link, curl_off_t down_total G_GNUC_UNUSED,
                             curl_off_t down G_GNUC_UNUSED, curl_off_t up_total G_GNUC_UNUSED,
                             curl_off_t up G_GNUC_UNUSED)
{
    return g_cancellable_is_cancelled(((RedisLink *)link)->cancellable);
}

RedisLink *redis_link_open(const char *address, const TlsFiles *tls, GCancellable *cancellable,
                           GError **error)
{
    g_autoptr(RedisLink) link = g_new(RedisLink, 1);
    *link = (RedisLink){
        .address = g_strdup(address), .reader = redisReaderCreate(), .cancellable = cancellable};
    transfer_init(&link->transfer);
    CURL *easy = link->transfer.easy;
    /* The scheme only says whether to shake hands: no HTTP is spoken. */
    g_autofree char *url = g_strconcat(tls ? "https://" : "http://", address, NULL);
    transfer_prepare(&link->transfer, url, NULL, NULL, tls ? tls : &(TlsFiles){0},
                     SILENCE_SECONDS * G_TIME_SPAN_SECOND);
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, stop_if_cancelled);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, link);
    const CURLcode code = curl_easy_perform(easy);
    if (code != CURLE_OK) {
        const char *detail = link->transfer.detail;
        error_set(error, code == CURLE_ABORTED_BY_CALLBACK ? ERROR_CANCELLED : ERROR_UNAVAILABLE,
                  "cannot connect to Redis at %s: %s%s", address,
                  *detail ? detail : curl_easy_strerror(code),
                  code == CURLE_PEER_FAILED_VERIFICATION
                      ? "\nhint: for a private authority, set ca_file"
                      : "");
        return NULL;
    }
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &link->socket);
    return g_steal_pointer(&link);
}

void redis_link_free(RedisLink *link)
{
    if (!link)
        return;
    transfer_clear(&link->transfer);
    redisReaderFree(link->reader);
    g_free(link->address);
    g_free(link);
}

bool redis_link_is_open(RedisLink *link)
{
    char byte = 0;
    size_t size = 0;
    return curl_easy_recv(link->transfer.easy, &byte, 1, &size) == CURLE_AGAIN;
}

static bool lose(const RedisLink *link, const char *why, GError **error)
{
    return error_set(error, ERROR_TIMEOUT, "Redis at %s gave no answer: %s", link->address, why);
}

static bool wait_for_socket(const RedisLink *link, bool writing, GError **error)
{
    GPollFD watched[2] = {{.fd = link->socket, .events = G_IO_IN | (writing ? G_IO_OUT : 0)}};
    const bool cancels = g_cancellable_make_pollfd(link->cancellable, &watched[1]);
    const int ready = g_poll(watched, 1 + cancels, SILENCE_SECONDS * 1000);
    if (cancels)
        g_cancellable_release_fd(link->cancellable);
    if (g_cancellable_is_cancelled(link->cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    return ready != 0 || lose(link, "timed out", error);
}

static guint next_unanswered(const Exchange *exchanges, guint from, guint count)
{
    while (from < count && exchanges[from].reply)
        from++;
    return from;
}

bool redis_link_exchange(RedisLink *link, Exchange *exchanges, guint count, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (!exchanges[i].reply)
            g_string_append_len(out, exchanges[i].text, (gssize)exchanges[i].size);
    }
    Span unsent = {out->str, out->len};
    g_autofree char *in = g_malloc(READ_SIZE);
    for (guint next = 0; (next = next_unanswered(exchanges, next, count)) < count;) {
        void *reply = NULL;
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK)
            return lose(link, "what came is not Redis's protocol", error);
        if ((exchanges[next].reply = reply))
            continue;

        size_t sent = 0;
        size_t got = 0;
        CURLcode code = CURLE_OK;
        if (unsent.size)
            code = curl_easy_send(link->transfer.easy, unsent.data, unsent.size, &sent);
        if (code == CURLE_OK || code == CURLE_AGAIN)
            code = curl_easy_recv(link->transfer.easy, in, READ_SIZE, &got);
        if (code != CURLE_AGAIN && got == 0)
            return lose(link, "the connection was closed", error);
        unsent = span_skip(unsent, sent);
        redisReaderFeed(link->reader, in, got);
        if (!sent && !got && !wait_for_socket(link, unsent.size > 0, error))
            return false;
    }
    return true;
}
