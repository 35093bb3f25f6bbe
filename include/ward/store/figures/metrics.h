/* The figures behind /metrics and /healthz. Both calls give up after a few seconds. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    char *name;  /* of the metric, without "ward_" */
    char *label; /* the value of its one label, or NULL */
    double value;
} Sample;
ROW_DECLARE(Sample, sample)

/* Of Sample, from one snapshot. */
Rows *metrics_read(Hospital *hospital, GError **error);

/* Whether that worker's last heartbeat reported a problem. */
bool metrics_read_trouble(Hospital *hospital, Id worker, bool *troubled, GError **error);
