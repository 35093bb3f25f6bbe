/* Plain-text mail by SMTP. */
#pragma once

#include "ward/io/hook/outcome.h"
#include "ward/io/tls.h"

#include <gio/gio.h>

/* All borrowed. */
typedef struct {
    const char *server; /* smtp://host:port or smtps://host:port */
    const char *user;   /* NULL for no login; a login needs TLS */
    const char *password;
    TlsFiles tls;
    const char *from;
    const char *const *to; /* ends in NULL */
    const char *subject;   /* any text */
    GBytes *body;          /* any text, or NULL */
    Duration timeout;
} Mail;

/* Whether address is a bare name@domain. */
bool mail_is_address(const char *address);

/* Blocks. Never returns NULL. */
Outcome *mail_send(const Mail *mail, GCancellable *cancellable);
