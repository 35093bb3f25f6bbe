/* A filter as conditions on `e`, which is a row of ward.entries or, for the terms of TERMS_KEPT, of
 * ward.entry_groups. The statement borrows from the filter. */
#pragma once

#include "ward/core/filter/filter.h"
#include "ward/store/statement.h"

typedef unsigned TermSet;

/* They choose whole routes. */
#define TERMS_OF_ROUTES                                                                    \
    (SET_OF(TERM_ROUTE) | SET_OF(TERM_TOPIC) | SET_OF(TERM_GROUP) | SET_OF(TERM_CLUSTER) | \
     SET_OF(TERM_TEAM))
/* They choose whole causes. */
#define TERMS_OF_CAUSES (TERMS_OF_ROUTES | SET_OF(TERM_CAUSE) | SET_OF(TERM_REASON))
/* The kept counts can answer them. */
#define TERMS_KEPT (TERMS_OF_CAUSES | SET_OF(TERM_STATE) | SET_OF(TERM_OWNER))
/* They are decided in C, on masked text. */
#define TERMS_OF_CONTENT \
    (SET_OF(TERM_TEXT) | SET_OF(TERM_HEADER) | SET_OF(TERM_PAYLOAD) | SET_OF(TERM_FIELD))
#define TERMS_IN_SQL (~TERMS_OF_CONTENT)

/* The kinds of term that the filter has. A NULL filter is an empty one, here and below. */
TermSet filter_sql_kinds(const Filter *filter);

/* As filter_states(); a `usual` of 0 is the backlog. */
StateSet filter_sql_states(const Filter *filter, StateSet usual);

/* Adds a whole condition: the states, and the filter's terms of those kinds. */
void filter_sql_where(Statement *statement, const Filter *filter, StateSet states, TermSet kinds);

/* Adds the condition for one value of a term. */
typedef void (*FilterValueSql)(Statement *statement, const Filter *filter, TermKind kind,
                               const FilterValue *value);

/* Adds " AND (...)" for each term of those kinds. */
void filter_sql_terms(Statement *statement, const Filter *filter, TermSet kinds,
                      FilterValueSql add_value);

/* A FilterValueSql for cluster:, on the columns `transport` and `cluster`. */
void filter_sql_cluster(Statement *statement, const Filter *filter, TermKind kind,
                        const FilterValue *value);

/* For since:, until: and age: on that column. */
void filter_sql_time(Statement *statement, const char *column, TermKind kind,
                     const FilterValue *value);

/* Adds a query for what the filter's SQL terms match, with the columns of ward.entry_groups. It
 * reads the kept counts when it can. `among`, of Id, narrows it if it is not NULL. */
void filter_sql_groups(Statement *statement, const Filter *filter, StateSet states,
                       const GArray *among);
