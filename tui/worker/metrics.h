/* The worker's /metrics and /healthz (docs/guide/monitoring.md). */
#pragma once

#include "ward/store/figures/metrics.h"

/* Whether a worker could listen there now, so that one which cannot fails at its start. A NULL
 * address passes. */
bool metrics_check_address(const char *address, GError **error);

/* Rows of Sample in Prometheus's text format. Owned by the caller. */
char *metrics_format(const Rows *samples);
