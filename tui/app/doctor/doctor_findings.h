/* What the doctor's checks share. */
#pragma once

#include "ward/core/rules/rules.h"
#include "ward/io/config/config.h"
#include "ward/report/sink.h"
#include "ward/store/hospital/hospital.h"
#include "ward/transport/transport.h"

#include <gio/gio.h>

typedef enum { VERDICT_OK, VERDICT_WARN, VERDICT_FAIL } Verdict;

typedef struct {
    Examiner examiner;
    const Config *config;
    Sink *sink;
    GCancellable *cancellable;
    int64_t failures;
} Doctor;

/* The text is as an error's: one line, and perhaps a second that starts with "hint: ". */
void doctor_find(Doctor *doctor, Verdict verdict, const char *check, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The hospital has been refreshed. */
void doctor_check_pool(Doctor *doctor, Hospital *hospital);

/* hospital is NULL when there is none. */
void doctor_check_cluster(Doctor *doctor, const ClusterConfig *cluster, Hospital *hospital);
void doctor_check_identity(Doctor *doctor, Hospital *hospital, const ClusterConfig *section);

/* The config's hooks and TLS files, and the transports that have no clusters. */
void doctor_check_hooks(Doctor *doctor, const Config *config, Hospital *hospital);
/* Whether the config has the hooks that the rules name. */
void doctor_check_rules(Doctor *doctor, const Config *config, const Rules *rules, bool is_worker);
/* Whether the targets and owners that the rules name exist. Needs the role viewer. */
void doctor_check_routes(Doctor *doctor, Hospital *hospital);
