/* Layouts with a column for each of some fields. Each is kept for the life of the process, as the
 * fixed ones are, and equal requests give the same one. Safe on any thread. */
#pragma once

#include "ward/core/rules/route_fields.h"
#include "ward/report/layout.h"

/* For EntryRows after fields_attach(). The first `chosen` paths stay when room is short. */
const Layout *field_columns_of_entries(Rules *rules, const Rows *entries, const FieldPaths *paths,
                                       guint chosen);

/* For BreakdownRows. */
const Layout *field_columns_of_breakdown(const FieldPaths *by);

/* For CSV alone: any rows that have `fields`. */
const Layout *field_columns_of_shape(const Shape *shape, const FieldPaths *paths);
