/* A call out to SQL, HTTP, a command or mail. One type serves fetch, verify, targets, decoders and
 * alerts. */
#pragma once

#include "ward/io/hook/outcome.h"
#include "ward/io/tls.h"

#include <gio/gio.h>

#define HOOK_MOST_CONCURRENCY 64
#define HOOK_DEFAULT_TIMEOUT (10 * G_TIME_SPAN_SECOND)
#define HOOK_DEFAULT_MAX_SIZE ((gsize)16 * 1024 * 1024)

/* A [hook NAME] section of the config. It owns its fields; those not given are NULL. Exactly one of
 * sql, url, command and smtp is set. */
typedef struct {
    char *name;
    char *problem; /* why one of its secrets cannot be had here; every call then fails with it */

    char *sql;      /* one statement, with :name placeholders */
    char *database; /* a conninfo; NULL or empty means the hospital's own */

    char *url;          /* with {name} placeholders after the host */
    char *method;       /* NULL means POST with a body, else GET */
    GPtrArray *headers; /* of "Name: value"; never NULL */

    GStrv command; /* argv */

    char *smtp; /* smtp://host:port or smtps://host:port */
    char *from;
    GStrv to;

    char *user; /* for url and smtp */
    char *password;
    TlsFiles tls;
    Duration timeout;
    gsize max_size;    /* of the answer */
    guint concurrency; /* the most calls of a replay that may be under way together */
} HookSpec;

/* With the default limits. */
HookSpec *hook_spec_new(const char *name);
HookSpec *hook_spec_copy(const HookSpec *spec);
void hook_spec_free(HookSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HookSpec, hook_spec_free)

/* Whether the fields make one usable hook. Connects to nothing. */
bool hook_spec_check(const HookSpec *spec, GError **error);

/* It is :name in SQL, {name} in a URL and WARD_NAME for a command. Mail uses "subject". */
typedef struct {
    const char *name; /* lower case, digits and _ */
    const char *text; /* NULL is SQL NULL; a URL refuses it */
} HookValue;

/* The value of that name, or NULL. values ends with a NULL name. */
const HookValue *hook_value(const HookValue *values, const char *name);

typedef struct Hook Hook;

/* Checks and copies spec, and registers its secrets with the log. hospital_database is the conninfo
 * for a SQL hook that names none. Connects on the first call, and keeps the connection. */
Hook *hook_new(const HookSpec *spec, const char *hospital_database, GError **error);
void hook_free(Hook *hook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hook, hook_free)

/* Borrowed. */
const HookSpec *hook_spec(const Hook *hook);

/* Blocks for up to the timeout; calls from several threads take turns. Never returns NULL. Every
 * argument but hook may be NULL, and values ends with a NULL name.
 *
 *            body                            idempotency_key        the answer
 *   SQL      :payload (text), :payload_bytes :idempotency_key       first column of the first row
 *   HTTP     the request's body              Idempotency-Key        the response's body
 *   command  standard input                  WARD_IDEMPOTENCY_KEY   standard output
 *   mail     the message's text              unused                 empty
 *
 * A statement that returns or changes no row, or returns false, is OUTCOME_ABSENT. */
Outcome *hook_call(Hook *hook, const HookValue *values, GBytes *body, const char *idempotency_key,
                   GCancellable *cancellable);
