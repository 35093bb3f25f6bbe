/* AWS credentials, found where AWS's own tools look. Safe on any thread. */
#pragma once

#include "ward/core/types.h"

#include <gio/gio.h>

/* All borrowed. */
typedef struct {
    const char *region;
    const char *profile; /* of the config, which outranks the environment; may be NULL */
    bool instance;       /* an EC2 instance's role may be used */
} SqsLogin;

typedef struct {
    char *key;
    char *secret;
    char *token;        /* or NULL */
    Instant expires;    /* or NONE */
    const char *origin; /* static: "the environment" */
} SqsCredentials;

void sqs_credentials_clear(SqsCredentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SqsCredentials, sqs_credentials_clear)

/* Fills in a copy of those that the process keeps for this login, renewed before they expire. */
bool sqs_credentials_get(const SqsLogin *login, SqsCredentials *credentials,
                         GCancellable *cancellable, GError **error);

/* AWS has refused them, so they are looked for again. */
void sqs_credentials_doubt(const SqsLogin *login);
