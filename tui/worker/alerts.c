/* Evaluates the alerts, and empties their outbox into hooks. */
#include "ward/store/automation/alerts.h"

#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/io/log.h"
#include "ward/report/batch/batch_message.h"
#include "ward/report/cause_message.h"
#include "ward/report/encode.h"
#include "ward/store/entries/masking.h"
#include "ward/worker/jobs.h"

static const Duration ROUND = G_TIME_SPAN_SECOND;
static const Duration LEASE_MARGIN = 30 * G_TIME_SPAN_SECOND;

enum { MAIL_SUBJECT_WIDTH = 120 };

/* What a hook hears beyond the alert's own line. All masked, and each may be NULL. */
typedef struct {
    char *details; /* escaped lines */
    char *to;      /* the login that it is for */
    json_t *batch;
} Message;

static void message_clear(Message *message)
{
    g_free(message->details);
    g_free(message->to);
    json_decref(message->batch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Message, message_clear)

/* As the batch is now, which may be later than its alert. */
static bool describe_batch(Job *job, const Notification *notification, Message *message,
                           GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autoptr(BatchRow) batch = batches_get(hospital, notification->batch, error);
    g_autoptr(Rows) checks = batch ? batches_checks(hospital, batch->id, error) : NULL;
    if (!checks)
        return false;
    const Mask *mask = hospital_rules(hospital)->mask;
    const CellContext cells = {.now = hospital_now(hospital), .zone = job_config(job)->zone};
    message->details = batch_message(batch, checks, notification->firing, mask, &cells);
    if (!notification->for_approvers && batch->state != BATCH_PENDING &&
        !g_str_has_prefix(batch->requester, "policy:"))
        message->to = g_strdup(batch->requester);
    batch_report_attach(batch, checks);
    message->batch = encode_row(&batch->row);
    masking_json(mask, message->batch);
    return true;
}

static char *filter_of(const Notification *notification)
{
    if (!notification->overdue_route)
        return g_strdup_printf("cause:%" G_GINT64_FORMAT, notification->regressed_cause);
    g_autofree char *route = filter_term_text(TERM_ROUTE, notification->overdue_route);
    return g_strconcat(route, " is:overdue", NULL);
}

static bool describe_causes(Job *job, const Notification *notification, Message *message,
                            GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autofree char *text = filter_of(notification);
    g_autoptr(Filter) filter =
        filter_parse(text, FILTER_READ, hospital_now(hospital), job_config(job)->zone, NULL);
    if (!filter) /* a name that no filter can hold; the alert's own line still goes */
        return true;
    g_autoptr(Rows) causes = causes_list(hospital, filter, CAUSE_MESSAGE_MOST + 1, error);
    if (causes)
        message->details = cause_message(causes, text, hospital_rules(hospital)->mask);
    return causes != NULL;
}

static const char *status_of(const Notification *notification)
{
    return notification->firing ? "firing" : "cleared";
}

/* One escaped line, which is all that a phone or a mail's subject shows. So that of a batch's
 * clearing takes the first line of its details; *rest is what it leaves of them, or NULL. */
static char *headline_of(const Notification *notification, const Message *message,
                         const char **rest)
{
    *rest = message->details;
    if (!notification->firing && message->batch) {
        const char *end = strchr(message->details, '\n');
        g_autofree char *news = g_strndup(message->details, strcspn(message->details, "\n"));
        g_autofree char *name = text_escape(notification->name, -1, TEXT_ONE_LINE);
        g_autofree char *was = text_escape(notification->message, -1, TEXT_ONE_LINE);
        *rest = end ? end + 1 : NULL;
        return g_strdup_printf("[cleared] %s: %s (was: %s)", name, news, was);
    }
    g_autofree char *line = g_strdup_printf(
        notification->firing ? "[firing] %s: %s%s" : "[cleared] %s (was: %s)%s", notification->name,
        notification->message, notification->reminder ? " (reminder)" : "");
    return text_escape(line, -1, TEXT_ONE_LINE);
}

/* Slack reads <!channel> as a mention and <url|words> as a link. */
static char *slack_escape(const char *text)
{
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, "&", "&amp;", 0);
    g_string_replace(escaped, "<", "&lt;", 0);
    g_string_replace(escaped, ">", "&gt;", 0);
    return g_string_free(escaped, FALSE);
}

static GBytes *json_body(const Notification *notification, const Message *message,
                         const char *whole, const char *hospital)
{
    g_autofree char *text = slack_escape(whole);
    g_autofree char *since = times_format_iso(notification->since);
    json_auto_t *body = json_pack(
        "{ss sb ss sI ss ss ss ss ss sb ss? ss? sO?}", "text", text, "mrkdwn", false, "hospital",
        hospital, "id", (json_int_t)notification->alert_id, "name", notification->name, "status",
        status_of(notification), "about", notification->subject, "message", notification->message,
        "since", since, "reminder", notification->reminder, "details", message->details, "to",
        message->to, "batch", message->batch);
    const size_t size = json_dumpb(body, NULL, 0, JSON_COMPACT);
    char *data = g_malloc(size);
    json_dumpb(body, data, size, JSON_COMPACT);
    return g_bytes_new_take(data, size);
}

static GBytes *mail_body(const Notification *notification, const char *whole, const char *hospital)
{
    g_autofree char *since = times_format_iso(notification->since);
    char *text = g_strdup_printf("%s\n\nSince:    %s\nHospital: %s\n", whole, since, hospital);
    return g_bytes_new_take(text, strlen(text));
}

static Outcome *call_hook(Job *job, const Notification *notification, const Message *message)
{
    const HookSpec *spec = config_hook(job_config(job), notification->hook);
    if (!spec)
        return outcome_new(OUTCOME_UNDELIVERED, "the worker's config has no such hook");
    g_autoptr(GError) error = NULL;
    g_autoptr(Hook) hook = hook_new(spec, hospital_conninfo(job_hospital(job)), &error);
    if (!hook)
        return outcome_new(OUTCOME_UNDELIVERED, "%s", error->message);

    const char *hospital = hospital_info(job_hospital(job))->id;
    const char *rest = NULL;
    g_autofree char *headline = headline_of(notification, message, &rest);
    g_autofree char *subject = text_cut(headline, MAIL_SUBJECT_WIDTH, "...");
    g_autofree char *whole = g_strjoin("\n", headline, rest, NULL);
    g_autofree char *line = text_escape(notification->message, -1, TEXT_ONE_LINE);
    g_autofree char *key =
        g_strdup_printf("%s-alert-%" G_GINT64_FORMAT "-%s", hospital,
                        notification->reminder ? notification->id : notification->alert_id,
                        notification->reminder ? "reminder" : status_of(notification));
    g_autoptr(GBytes) body = spec->smtp ? mail_body(notification, whole, hospital)
                                        : json_body(notification, message, whole, hospital);
    const HookValue values[] = {
        {"name", notification->name},
        {"status", status_of(notification)},
        {"message", line},
        {"subject", subject},
        {"details", message->details ? message->details : ""},
        {"to", message->to ? message->to : ""},
        {0},
    };
    return hook_call(hook, values, body, key, job_overdue(job));
}

static bool deliver(Job *job, const Notification *notification, GError **error)
{
    g_auto(Message) message = {.to = g_strdup(notification->addressee)};
    if (notification->batch != NONE && !describe_batch(job, notification, &message, error))
        return false;
    if ((notification->regressed_cause != NONE || notification->overdue_route) &&
        !describe_causes(job, notification, &message, error))
        return false;
    g_autoptr(Outcome) outcome = call_hook(job, notification, &message);
    const bool taken = outcome->kind == OUTCOME_OK;
    g_autofree char *problem =
        taken ? NULL : mask_text(hospital_rules(job_hospital(job))->mask, outcome->reason);
    log_at(taken ? LEVEL_INFO : LEVEL_WARN, taken ? "alert delivered" : "alert not delivered",
           LOG_TEXT("alert", notification->name), LOG_TEXT("status", status_of(notification)),
           LOG_TEXT("hook", notification->hook), LOG_INT("try", notification->tries),
           LOG_TEXT("problem", problem));
    return alerts_finish(job_hospital(job), notification->id, problem, outcome->retry_after, error);
}

static Rows *claim(Job *job, GError **error)
{
    const GPtrArray *specs = job_config(job)->hooks;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    Duration longest = 0;
    for (guint i = 0; i < specs->len; i++) {
        const HookSpec *spec = g_ptr_array_index(specs, i);
        g_ptr_array_add(names, g_ascii_strdown(spec->name, -1));
        longest = MAX(longest, spec->timeout);
    }
    g_ptr_array_add(names, NULL);
    return alerts_claim(job_hospital(job), (const char *const *)names->pdata,
                        longest + LEASE_MARGIN, error);
}

bool alerts_job(Job *job, GError **error)
{
    bool delivered = true;
    while (job_next(job, delivered ? 0 : ROUND)) {
        if (!alerts_evaluate(job_hospital(job), error))
            return false;
        g_autoptr(Rows) due = claim(job, error);
        if (!due)
            return false;
        delivered = due->len > 0;
        if (delivered && !deliver(job, notification_at(due, 0), error))
            return false;
    }
    return true;
}
