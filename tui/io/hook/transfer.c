#include "ward/io/hook/transfer.h"

enum { POLL_MS = 1000 };

void transfer_init(Transfer *transfer)
{
    static gsize started;
    if (g_once_init_enter(&started)) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        g_once_init_leave(&started, 1);
    }
    *transfer = (Transfer){.easy = curl_easy_init(), .multi = curl_multi_init()};
}

void transfer_clear(Transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    curl_multi_cleanup(transfer->multi);
}

void transfer_prepare(Transfer *transfer, const char *url, const char *user, const char *password,
                      const TlsFiles *tls, Duration timeout)
{
    CURL *easy = transfer->easy;
    transfer->detail[0] = '\0';
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MAX(timeout / G_TIME_SPAN_MILLISECOND, 1));
    if (user) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, user);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, password ? password : "");
    }
    if (tls->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_SSLCERT, tls->cert_file);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, tls->key_file);
}

static CURLcode wait_for_end(Transfer *transfer, GCancellable *cancellable)
{
    GPollFD cancel = {.fd = -1};
    bool watched = g_cancellable_make_pollfd(cancellable, &cancel);
    const CURLMsg *done = NULL;
    while (!done && !g_cancellable_is_cancelled(cancellable)) {
        int count = 0;
        if (curl_multi_perform(transfer->multi, &count) != CURLM_OK)
            break;
        done = curl_multi_info_read(transfer->multi, &count);
        struct curl_waitfd extra = {.fd = cancel.fd, .events = CURL_WAIT_POLLIN};
        if (!done && curl_multi_poll(transfer->multi, &extra, watched, POLL_MS, NULL) != CURLM_OK)
            break;
    }
    if (watched)
        g_cancellable_release_fd(cancellable);
    return done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
}

CURLcode transfer_run(Transfer *transfer, GCancellable *cancellable)
{
    curl_multi_add_handle(transfer->multi, transfer->easy);
    CURLcode code = wait_for_end(transfer, cancellable);
    curl_multi_remove_handle(transfer->multi, transfer->easy);
    if (g_cancellable_is_cancelled(cancellable))
        g_strlcpy(transfer->detail, "cancelled", sizeof transfer->detail);
    else if (!transfer->detail[0])
        g_strlcpy(transfer->detail, curl_easy_strerror(code), sizeof transfer->detail);
    return code;
}
