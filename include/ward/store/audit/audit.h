/* Reading the audit, and recording what was taken out of the hospital. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Id id; /* the term audit:ID selects the entries that it touched */
    Instant at;
    char *actor;
    char *action;
    int64_t entries;
    char *why;
    Id batch;
    bool automatic;
    json_t *detail; /* masked */
    char *summary;  /* from audit_summarise() */
} AuditRow;
ROW_DECLARE(AuditRow, audit_row)

/* Newest first. since:, until: and age: are about the record's time, audit: its id, and text: its
 * why and detail; any term on entries keeps the records that touched a matching entry. */
typedef struct {
    const Filter *filter;
    bool people_only; /* leaves out the workers' automatic records */
    Id from;          /* 0 is the newest, or the oldest if backward */
    bool inclusive;
    bool backward; /* the records newer than `from` */
} AuditQuery;

/* Up to `limit` AuditRows, newest first even when backward. Fewer means that there are no more. */
Rows *audit_page(Hospital *hospital, const AuditQuery *query, int limit, GError **error);

/* A record's detail on one line, without its diff; NULL if it says nothing. Owned by the caller. */
char *audit_summarise(const json_t *detail);

/* The lines that a change of rules added and removed, or NULL. Borrowed from detail. */
const char *audit_diff(const json_t *detail);

typedef struct {
    const char *list; /* "entries", "causes", "audit" */
    const char *scope;
    const char *format;
    bool payloads;
    int64_t entries; /* that it holds; 0 for another list */
} Export;

/* Call it before the first row leaves. */
bool audit_export(Hospital *hospital, const Export *export, GError **error);

/* Adds to the hash chain some of the records that wait for it. */
bool chain_extend(Hospital *hospital, int64_t *chained, GError **error);

typedef struct {
    Row row;
    bool intact;
    int64_t chained;
    int64_t unchained; /* committed, but no worker has chained them yet */
    char *head;
    Id record;     /* the first at fault; NONE when the fault is the whole chain's */
    char *problem; /* what is wrong with it, as in "was altered" */
} ChainVerdict;
ROW_DECLARE(ChainVerdict, chain_verdict)

/* known_head, which may be NULL, is the start of a head that the chain must have had. */
ChainVerdict *chain_verify(Hospital *hospital, const char *known_head, GError **error);
