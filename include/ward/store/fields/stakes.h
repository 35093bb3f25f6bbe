/* What is at stake in causes. A batch brings its own: see stakes.sql. */
#pragma once

#include "ward/store/causes/causes.h"

/* Sets `stake` and `amounts` in each CauseRow, for its entries that the filter's SQL terms match;
 * `among`, of Id, narrows those if it is not NULL. Reads only kept sums where filter_sql_groups()
 * reads only kept counts. */
bool stakes_attach(Hospital *hospital, const Rows *causes, const Filter *filter,
                   const GArray *among, GError **error);
