/* An HTTP client that speaks only http and https and follows no redirect. */
#pragma once

#include "ward/io/hook/outcome.h"
#include "ward/io/tls.h"

#include <gio/gio.h>

/* All borrowed. Only url, timeout and max_size are required. */
typedef struct {
    const char *url;
    const char *method;         /* NULL means POST with a body, else GET */
    const char *const *headers; /* "Name: value"; ends in NULL */
    const char *user;           /* for basic authentication */
    const char *password;
    const char *aws_scope; /* "aws:amz:REGION:SERVICE": those two are AWS keys, and sign it */
    TlsFiles tls;
    GBytes *body;
    Duration timeout;
    gsize max_size;   /* of the response's body */
    GString *refusal; /* gets the body of an answer that is not 2xx */
} HttpRequest;

/* Keeps connections between requests. For one thread at a time. */
typedef struct Http Http;

Http *http_new(void);
void http_free(Http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_free)

/* Blocks. Never returns NULL. */
Outcome *http_send(Http *http, const HttpRequest *request, GCancellable *cancellable);
