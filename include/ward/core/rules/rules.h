/* The hospital's shared settings (docs/reference/rules.md). Rules never change once parsed, so
 * threads may share them. Every pointer below is borrowed from the Rules; an unset string is NULL.
 */
#pragma once

#include "ward/core/lifecycle.h"
#include "ward/core/payload/mask.h"
#include "ward/core/rules/ini.h"

typedef struct {
    int64_t rate; /* a second; 0 is unlimited */
    int64_t canary;
    double max_returns; /* percent */
} ReplayRules;

typedef enum {
    INPUT_STORED,
    INPUT_REFERENCE,
    INPUT_FETCH,
    INPUT_FETCH_OR_STORED,
} RouteInput;

/* What C needs of one route, after every matching section. route_settings() in SQL has it all. */
typedef struct {
    RouteInput input;
    const char *fetch_hook;
    const char *decoder_hook;
    const char *protobuf; /* the message of a value, and of a key */
    const char *protobuf_key;
    const char *kind; /* "header:NAME" or "json:PATH" */
    const char *runbook;
    const char *const *fields; /* these three are paths: see route_fields.h */
    const char *amount;
    const char *amount_per;
    bool store_payload;
} RouteRules;

/* Indexed by RouteInput and ended by NULL. */
extern const char *const rules_input_names[];

/* What C needs. The rest is checked here, and carried out in SQL from rules_to_json(). */
typedef struct {
    bool emergency; /* of [approval] */
    bool has_teams;
    ReplayRules replay;
    GPtrArray *reasons;  /* of ReasonRule, in file order, as are the dialects */
    GPtrArray *dialects; /* of CustomDialect */
    Mask *mask;
    IniFile *file;
} Rules;

/* Empty text gives the defaults. name is for messages; length is -1 for a C string. Fails with
 * ERROR_INVALID. */
Rules *rules_parse(const char *name, const char *text, gssize length, GError **error);
Rules *rules_ref(Rules *rules);
void rules_unref(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_unref)

/* The JSON text that SQL reads, owned by the caller. Keys are as in the file. approval, replay,
 * causes, retention and mask are objects; routes, policies, alerts, masks, reasons, dialects and
 * teams are arrays in file order, whose elements have their label as "name". Every key is present
 * (null when it has no value), except that a route has only "name", "match" and the keys that it
 * sets. A route that sets one of target and target_hook has null for the other, so that merging key
 * by key leaves one target. Durations are seconds, with null for never; percentages run from 0 to
 * 100.
 */
char *rules_to_json(const Rules *rules);

RouteRules rules_route(const Rules *rules, const char *route);

/* Whether any of the globs matches the whole route. Only * is special. */
bool rules_match(const char *const *globs, const char *route);
