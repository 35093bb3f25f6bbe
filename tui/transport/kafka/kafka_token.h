/* An OAuth token, from the config's token command. */
#pragma once

#include "ward/core/types.h"

#include <gio/gio.h>

typedef struct {
    char *value;
    Instant expires;
} KafkaToken;

/* Blocks. The command prints a token, or a token endpoint's JSON answer. */
KafkaToken *kafka_token_fetch(const char *command, GCancellable *cancellable, GError **error);
void kafka_token_free(KafkaToken *token);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaToken, kafka_token_free)
