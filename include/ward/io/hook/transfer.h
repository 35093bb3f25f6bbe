/* What HTTP and mail share: a libcurl transfer that can be cancelled. For one thread at a time. */
#pragma once

#include "ward/core/types.h"
#include "ward/io/tls.h"

#include <curl/curl.h>
#include <gio/gio.h>

typedef struct {
    CURL *easy;
    CURLM *multi; /* holds the open connections */
    char detail[CURL_ERROR_SIZE];
} Transfer;

void transfer_init(Transfer *transfer);
void transfer_clear(Transfer *transfer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

/* Resets easy to the options that every transfer has. The caller adds its own. */
void transfer_prepare(Transfer *transfer, const char *url, const char *user, const char *password,
                      const TlsFiles *tls, Duration timeout);

/* Blocks. On failure, detail says why. */
CURLcode transfer_run(Transfer *transfer, GCancellable *cancellable);
