#include "rules_schema.h"

#include "ward/core/letter/dialect_custom.h"
#include "ward/core/rules/rules.h"

const char *const rules_input_names[] = {"stored", "reference", "fetch", "fetch-or-stored", NULL};
const char *const rules_policy_names[] = {
    "continuous", "times", "schedule", "linear", "exponential", "random", "delays", "abort", NULL,
};

static const char *const alert_names[] = {
    "backlog", "oldest", "arrivals",       "new-cause", "regression", "paused",  "approval",
    "lag",     "gap",    "foreign-marker", "overdue",   "batch-done", "handoff", NULL,
};

static const IniKey approval_keys[] = {
    {"threshold", INI_COUNT, "10", NULL},
    {"window", INI_DURATION, "1h", NULL},
    {"expires", INI_LIMIT, "12h", NULL},
    {"emergency", INI_BOOL, "no", NULL},
    {0},
};

static const IniKey replay_keys[] = {
    {"rate", INI_COUNT, "100", NULL},
    {"canary", INI_COUNT, "10", NULL},
    {"max_returns", INI_PERCENT, "20%", NULL},
    {"max_replays", INI_COUNT, "3", NULL},
    {"max_lag", INI_COUNT, "0", NULL},
    {"settle", INI_DURATION, "30s", NULL},
    {"retry_settle", INI_DURATION, "15m", NULL},
    {"automatic_rate", INI_COUNT, "10", NULL},
    {0},
};

static const IniKey causes_keys[] = {
    {"per_route", INI_COUNT, "200", NULL},
    {0},
};

static const IniKey retention_keys[] = {
    {"keep_payload", INI_LIMIT, "30d", NULL},
    {"keep_entry", INI_LIMIT, "forever", NULL},
    {"archive", INI_BOOL, "no", NULL},
    {0},
};

static const IniKey mask_keys[] = {
    {"fields", INI_LIST, "", NULL},
    {"headers", INI_LIST, "", NULL},
    {0},
};

/* No defaults: a key that is not set leaves an earlier section's value in place. */
static const IniKey route_keys[] = {
    {"match", INI_LIST, NULL, NULL},
    {"target", INI_NAME, NULL, NULL},
    {"target_hook", INI_NAME, NULL, NULL},
    {"idempotent", INI_BOOL, NULL, NULL},
    {"owner", INI_NAME, NULL, NULL},
    {"resolve_within", INI_LIMIT, NULL, NULL},
    {"runbook", INI_TEXT, NULL, NULL},
    {"input", INI_CHOICE, NULL, rules_input_names},
    {"fetch_hook", INI_NAME, NULL, NULL},
    {"verify_hook", INI_NAME, NULL, NULL},
    {"decoder_hook", INI_NAME, NULL, NULL},
    {"protobuf", INI_NAME, NULL, NULL},
    {"protobuf_key", INI_NAME, NULL, NULL},
    {"kind", INI_TEXT, NULL, NULL},
    {"fields", INI_LIST, NULL, NULL},
    {"amount", INI_TEXT, NULL, NULL},
    {"amount_per", INI_TEXT, NULL, NULL},
    {"store_payload", INI_BOOL, NULL, NULL},
    {"max_replays", INI_COUNT, NULL, NULL},
    {"max_lag", INI_COUNT, NULL, NULL},
    {"settle", INI_DURATION, NULL, NULL},
    {"keep_payload", INI_LIMIT, NULL, NULL},
    {"keep_entry", INI_LIMIT, NULL, NULL},
    {"archive", INI_BOOL, NULL, NULL},
    {"remove_discarded", INI_LIMIT, NULL, NULL},
    {0},
};

static const IniKey policy_keys[] = {
    {"route", INI_LIST, "*", NULL},
    {"reason", INI_CHOICES,
     "timeout, network, throttled, outage, auth, invalid, rejected, poison, unknown", reason_names},
    {"kind", INI_CHOICE, NULL, rules_policy_names},
    {"delay", INI_DURATION, "30s", NULL},
    {"step", INI_DURATION, NULL, NULL},
    {"factor", INI_NUMBER, "2", NULL},
    {"jitter", INI_PERCENT, "0%", NULL},
    {"min_delay", INI_DURATION, "0s", NULL},
    {"max_delay", INI_LIMIT, NULL, NULL},
    {"delays", INI_DURATIONS, "", NULL},
    {"max_attempts", INI_COUNT, NULL, NULL},
    {"max_age", INI_LIMIT, NULL, NULL},
    {"cooldown", INI_DURATION, "1m", NULL},
    {0},
};

static const char *const alert_splits[] = {"team", "route", NULL};

static const IniKey alert_keys[] = {
    {"when", INI_CHOICE, NULL, alert_names}, {"route", INI_LIST, "*", NULL},
    {"by", INI_CHOICE, NULL, alert_splits},  {"above", INI_COUNT, "0", NULL},
    {"after", INI_DURATION, "0s", NULL},     {"window", INI_DURATION, "5m", NULL},
    {"notify", INI_LIST, "", NULL},          {0},
};

static const IniKey pattern_keys[] = {
    {"pattern", INI_REGEX, NULL, NULL},
    {0},
};

static const IniKey reason_keys[] = {
    {"route", INI_NAME, NULL, NULL},
    {"exception", INI_NAME, NULL, NULL},
    {"message", INI_REGEX, NULL, NULL},
    {"reason", INI_CHOICE, NULL, reason_names},
    {0},
};

static const char *const header_encodings[] = {"string", "base64", NULL};

static const IniKey dialect_keys[] = {
    {"source", INI_NAME, NULL, NULL},
    {"topic", INI_NAME, NULL, NULL},
    {"partition", INI_NAME, NULL, NULL},
    {"offset", INI_NAME, NULL, NULL},
    {"group", INI_NAME, NULL, NULL},
    {"exception", INI_NAME, NULL, NULL},
    {"message", INI_NAME, NULL, NULL},
    {"root_exception", INI_NAME, NULL, NULL},
    {"root_message", INI_NAME, NULL, NULL},
    {"trace", INI_NAME, NULL, NULL},
    {"attempts", INI_NAME, NULL, NULL},
    {"made_at", INI_NAME, NULL, NULL},
    {"failed_at", INI_NAME, NULL, NULL},
    {"correlation_id", INI_NAME, NULL, NULL},
    {"trace_id", INI_NAME, NULL, NULL},
    {"key", INI_NAME, NULL, NULL},
    {"payload", INI_NAME, NULL, NULL},
    {"key_encoding", INI_CHOICE, "string", nesting_names},
    {"payload_encoding", INI_CHOICE, "json", nesting_names},
    {"headers", INI_NAME, NULL, NULL},
    {"headers_encoding", INI_CHOICE, NULL, header_encodings},
    {"strip", INI_LIST, "", NULL},
    {0},
};

static const IniKey team_keys[] = {
    {"routes", INI_LIST, "", NULL},
    {"members", INI_LIST, "", NULL},
    {"approvers", INI_LIST, "", NULL},
    {"reporters", INI_LIST, "", NULL},
    {"threshold", INI_COUNT, NULL, NULL},
    {"notify", INI_LIST, "", NULL},
    {0},
};

const IniSchema rules_schemas[] = {
    [SECTION_APPROVAL] = {"approval", false, approval_keys, NULL},
    [SECTION_REPLAY] = {"replay", false, replay_keys, NULL},
    [SECTION_CAUSES] = {"causes", false, causes_keys, NULL},
    [SECTION_RETENTION] = {"retention", false, retention_keys, NULL},
    [SECTION_MASK] = {"mask", false, mask_keys, NULL},
    [SECTION_LINKS] = {"links", false, NULL, ""},
    [SECTION_ROUTE] = {"route", true, route_keys, NULL},
    [SECTION_POLICY] = {"policy", true, policy_keys, NULL},
    [SECTION_ALERT] = {"alert", true, alert_keys, NULL},
    [SECTION_PATTERN] = {"mask", true, pattern_keys, NULL},
    [SECTION_REASON] = {"reason", true, reason_keys, NULL},
    [SECTION_DIALECT] = {"dialect", true, dialect_keys, NULL},
    [SECTION_TEAM] = {"team", true, team_keys, NULL},
    [SECTION_COUNT] = {0},
};
