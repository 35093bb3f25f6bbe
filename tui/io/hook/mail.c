#include "mail.h"

#include "ward/core/text.h"
#include "ward/io/hook/transfer.h"
#include "ward/io/log.h"

#include <string.h>

/* In bytes before base64, to keep lines within the 76 columns of RFC 2045 and RFC 2047. */
enum { BODY_LINE = 57, SUBJECT_WORD = 39, MAX_SUBJECT = 200 };
enum { MAX_REFUSALS = 1024 };

typedef struct {
    GString *text;
    gsize sent;
} Upload;

bool mail_is_address(const char *address)
{
    return g_regex_match_simple("\\A[A-Za-z0-9!#$%&'*+/=?^_`{|}~.-]+@[A-Za-z0-9.-]+\\z", address,
                                G_REGEX_RAW, 0);
}

static void append_subject(GString *out, const char *subject)
{
    g_autofree char *escaped = text_escape(subject, -1, TEXT_ONE_LINE);
    g_autofree char *cut = text_cut(escaped, MAX_SUBJECT, "...");
    if (g_str_is_ascii(cut) && !strstr(cut, "=?")) {
        g_string_append_printf(out, "Subject: %s\r\n", cut);
        return;
    }
    g_string_append(out, "Subject:");
    for (const char *rest = cut; *rest;) {
        g_autofree char *word = text_clean(rest, -1, SUBJECT_WORD);
        g_autofree char *encoded = g_base64_encode((const guchar *)word, strlen(word));
        g_string_append_printf(out, " =?UTF-8?B?%s?=\r\n", encoded);
        rest += strlen(word);
    }
}

/* In base64, no text can end the message early or break a server's line limit. */
static void append_body(GString *out, GBytes *body)
{
    g_autofree char *escaped = text_escape_bytes(body, TEXT_MULTI_LINE);
    g_auto(GStrv) lines = g_strsplit(escaped, "\n", -1);
    g_autofree char *text = g_strjoinv("\r\n", lines);
    gsize size = strlen(text);
    for (gsize at = 0; at < size; at += BODY_LINE) {
        g_autofree char *line =
            g_base64_encode((const guchar *)text + at, MIN(size - at, BODY_LINE));
        g_string_append_printf(out, "%s\r\n", line);
    }
}

static GString *compose(const Mail *mail)
{
    /* Not g_date_time_format's %b, which follows the locale. */
    static const char *const MONTHS[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                         "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *year_and_time = g_date_time_format(now, "%Y %H:%M:%S");
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *to = g_strjoinv(",\r\n ", (char **)mail->to);

    GString *out = g_string_new(NULL);
    g_string_printf(out, "Date: %d %s %s +0000\r\nFrom: %s\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n",
                    g_date_time_get_day_of_month(now), MONTHS[g_date_time_get_month(now) - 1],
                    year_and_time, mail->from, to, id, strchr(mail->from, '@'));
    append_subject(out, mail->subject);
    g_string_append(out, "Auto-Submitted: auto-generated\r\n"
                         "MIME-Version: 1.0\r\n"
                         "Content-Type: text/plain; charset=UTF-8\r\n"
                         "Content-Transfer-Encoding: base64\r\n\r\n");
    append_body(out, mail->body);
    return out;
}

static size_t on_read(char *buffer, size_t size, size_t count, void *context)
{
    Upload *upload = context;
    gsize given = MIN(size * count, upload->text->len - upload->sent);
    memcpy(buffer, upload->text->str + upload->sent, given);
    upload->sent += given;
    return given;
}

/* Keeps the server's refusals. In a mail that was accepted, they are of single recipients. */
static size_t on_reply(char *reply, size_t size, size_t count, void *context)
{
    GString *refusals = context;
    if (size * count > 0 && (*reply == '4' || *reply == '5') && refusals->len < MAX_REFUSALS)
        g_string_append_len(refusals, reply, (gssize)(size * count));
    return size * count;
}

static const char *fault_of(const Mail *mail)
{
    const char *scheme = g_uri_peek_scheme(mail->server);
    if (g_strcmp0(scheme, "smtp") != 0 && g_strcmp0(scheme, "smtps") != 0)
        return "the server must start with smtp:// or smtps://";
    bool valid = mail_is_address(mail->from) && mail->to[0];
    for (const char *const *to = mail->to; *to; to++)
        valid = valid && mail_is_address(*to);
    return valid ? NULL : "an address is not of the form name@domain";
}

static Outcome *outcome_of_transfer(const Transfer *transfer, CURLcode code, const Upload *upload)
{
    if (code == CURLE_OK) {
        Outcome *outcome = outcome_new(OUTCOME_OK, "mail accepted");
        outcome->body = g_bytes_new_static("", 0);
        return outcome;
    }
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 400)
        return outcome_new(status >= 500 ? OUTCOME_REFUSED : OUTCOME_RETRY, "SMTP %ld: %s", status,
                           transfer->detail);
    if (upload->sent == 0)
        return outcome_new(OUTCOME_UNDELIVERED, "not sent: %s", transfer->detail);
    return outcome_new(OUTCOME_UNKNOWN, "sent, but not answered: %s", transfer->detail);
}

Outcome *mail_send(const Mail *mail, GCancellable *cancellable)
{
    const char *fault = fault_of(mail);
    if (fault)
        return outcome_new(OUTCOME_REFUSED, "not sent: %s", fault);

    struct curl_slist *recipients = NULL;
    for (const char *const *to = mail->to; *to; to++)
        recipients = curl_slist_append(recipients, *to);
    g_autoptr(GString) text = compose(mail);
    Upload upload = {.text = text};
    /* Before the transfer, which still hears the server as it closes. */
    g_autoptr(GString) refusals = g_string_new(NULL);
    g_auto(Transfer) transfer;
    transfer_init(&transfer);
    transfer_prepare(&transfer, mail->server, mail->user, mail->password, &mail->tls,
                     mail->timeout);
    /* A password never travels in the clear. */
    curl_easy_setopt(transfer.easy, CURLOPT_USE_SSL,
                     (long)(mail->user ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    curl_easy_setopt(transfer.easy, CURLOPT_MAIL_FROM, mail->from);
    curl_easy_setopt(transfer.easy, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(transfer.easy, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
    curl_easy_setopt(transfer.easy, CURLOPT_HEADERFUNCTION, on_reply);
    curl_easy_setopt(transfer.easy, CURLOPT_HEADERDATA, refusals);
    curl_easy_setopt(transfer.easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(transfer.easy, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(transfer.easy, CURLOPT_READDATA, &upload);
    CURLcode code = transfer_run(&transfer, cancellable);
    curl_slist_free_all(recipients);
    if (code == CURLE_OK && refusals->len > 0)
        log_warn("a mail went to only some of its recipients",
                 LOG_TEXT("refused", g_strchomp(refusals->str)));
    return outcome_of_transfer(&transfer, code, &upload);
}
