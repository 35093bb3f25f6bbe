#include "kafka_token.h"

#include "ward/core/error.h"
#include "ward/core/span.h"
#include "ward/io/hook/process.h"
#include "ward/io/log.h"

#include <jansson.h>

enum { MOST_BYTES = 64 * 1024, COMMAND_SECONDS = 20, ASSUMED_SECONDS = 60 };

/* Beyond any real expiry, and small enough for microseconds. */
#define MOST_SECONDS 1e11

static Duration seconds_of(const json_t *number)
{
    const double seconds = json_number_value(number);
    return seconds > 0 ? (Duration)(MIN(seconds, MOST_SECONDS) * G_TIME_SPAN_SECOND) : NONE;
}

/* A JWT's `exp` claim, or NONE. */
static Instant claimed_expiry(const char *token)
{
    g_auto(GStrv) parts = g_strsplit(token, ".", 3);
    if (g_strv_length(parts) < 3)
        return NONE;
    g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/');
    g_autofree char *padded = g_strconcat(parts[1], &"==="[(strlen(parts[1]) + 3) % 4], NULL);
    gsize size = 0;
    g_autofree guchar *text = g_base64_decode(padded, &size);
    json_t *claims = json_loadb((const char *)text, size, 0, NULL);
    const Instant expires = seconds_of(json_object_get(claims, "exp"));
    json_decref(claims);
    return expires;
}

static KafkaToken *parse(Span output, Instant asked)
{
    json_t *answer = json_loadb(output.data, output.size, 0, NULL);
    const char *wrapped = json_string_value(json_object_get(answer, "access_token"));
    const Duration lifetime = seconds_of(json_object_get(answer, "expires_in"));
    KafkaToken *token = g_new(KafkaToken, 1);
    token->value = wrapped ? g_strdup(wrapped) : g_strndup(output.data, output.size);
    token->expires = lifetime != NONE ? asked + lifetime : claimed_expiry(token->value);
    if (token->expires == NONE)
        token->expires = asked + ASSUMED_SECONDS * G_TIME_SPAN_SECOND;
    json_decref(answer);
    return token;
}

KafkaToken *kafka_token_fetch(const char *command, GCancellable *cancellable, GError **error)
{
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, error))
        return NULL;
    const Instant asked = g_get_real_time();
    const Process process = {.argv = (const char *const *)argv,
                             .timeout = COMMAND_SECONDS * G_TIME_SPAN_SECOND,
                             .max_size = MOST_BYTES};
    g_autoptr(Outcome) outcome = process_run(&process, cancellable);
    const Span output = span_trim(span_of_bytes(outcome->body));
    if (outcome->kind != OUTCOME_OK || output.size == 0) {
        error_set(error, ERROR_UNAVAILABLE, "%s",
                  outcome->kind == OUTCOME_OK ? "it printed no token" : outcome->reason);
        return NULL;
    }
    KafkaToken *token = parse(output, asked);
    log_add_secret(token->value);
    return token;
}

void kafka_token_free(KafkaToken *token)
{
    if (!token)
        return;
    g_free(token->value);
    g_free(token);
}
