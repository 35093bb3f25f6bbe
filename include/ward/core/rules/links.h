/* The rules' [links]. The rules are shared and a link is opened on a person's own machine, so a
 * link is only ever a web address. */
#pragma once

#include "ward/core/row.h"
#include "ward/core/rules/rules.h"

typedef struct {
    Row row;
    char *name;
    char *url;     /* NULL if it cannot be made */
    char *problem; /* then why: "it has no trace_id" */
} Link;
ROW_DECLARE(Link, link)

bool links_check(const IniSection *section, GError **error);

/* Of Link: those of [links], in order, for the entry or cause whose masked JSON is `facts`. */
Rows *links_fill(const Rules *rules, const json_t *facts);

/* Adds an address that has no placeholders, such as a runbook's, if it is one on the web. */
void links_add(Rows *links, const char *name, const char *url);
