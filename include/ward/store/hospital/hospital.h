/* A connection to the hospital, for one thread at a time. */
#pragma once

#include "ward/core/rules/rules.h"
#include "ward/io/pg/pg.h"

typedef struct {
    Row row;
    char *id; /* as in markers and the consumer group's name */
    char *login;
    GStrv roles;
    bool is_private;
    bool automatic; /* policies may replay */
    int64_t schema_version;
    int64_t rules_version;
    Instant now;     /* the hospital's clock */
    char *code_hash; /* of its views and functions */
} HospitalInfo;
ROW_DECLARE(HospitalInfo, hospital_info)

typedef struct Hospital Hospital;

/* Does not connect yet. */
Hospital *hospital_new(const char *conninfo);
void hospital_free(Hospital *hospital);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hospital, hospital_free)

/* Connects if need be, and reads the info and any newer rules: one small query when nothing has
 * changed. Refuses a schema that is missing, older or newer, and a login that has no role. Call it
 * before each piece of work; the next five need it to have succeeded once. */
bool hospital_refresh(Hospital *hospital, GError **error);

/* The same without the rules, so that rules which do not parse can still be read and replaced. */
bool hospital_refresh_info(Hospital *hospital, GError **error);

/* Fails behind a pool in statement mode. */
bool hospital_check_transactions(Hospital *hospital, GError **error);

/* Whether the last statement failed because the database's disk is full. */
bool hospital_lacks_room(const Hospital *hospital);

/* The rules in force as they were written; empty for the defaults. Owned by the caller. */
char *hospital_rules_text(Hospital *hospital, GError **error);

/* Refused unless the version in force is still `replaces`. */
bool hospital_apply_rules(Hospital *hospital, const char *text, const Rules *rules,
                          const char *diff, int64_t replaces, GError **error);

/* Borrowed until the next refresh. */
const HospitalInfo *hospital_info(const Hospital *hospital);
Rules *hospital_rules(const Hospital *hospital);

/* With the roles that the login's own imply: an approver is an operator and a viewer. */
RoleSet hospital_roles(const Hospital *hospital);

/* The hospital's clock, carried on from the last refresh. */
Instant hospital_now(const Hospital *hospital);

/* The name of the consumer group that this hospital's workers share. Borrowed. */
const char *hospital_group(const Hospital *hospital);

const char *hospital_conninfo(const Hospital *hospital);

/* The worker that the connection works for, or NONE. */
Id hospital_worker(const Hospital *hospital);
void hospital_set_worker(Hospital *hospital, Id worker);

/* See pg_set_timeout() and pg_set_cancellable(). */
void hospital_set_timeout(Hospital *hospital, Duration timeout);
void hospital_set_cancellable(Hospital *hospital, GCancellable *cancellable);
