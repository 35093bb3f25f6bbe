#include "sqs_credentials.h"

#include "sqs_profile.h"
#include "ward/core/error.h"
#include "ward/core/span.h"
#include "ward/io/hook/http.h"
#include "ward/io/hook/process.h"
#include "ward/io/log.h"

#include <jansson.h>

enum { ANSWER_MOST = 64 * 1024 };
static const Duration FETCH_TIMEOUT = 5 * G_TIME_SPAN_SECOND;
static const Duration PROCESS_TIMEOUT = 30 * G_TIME_SPAN_SECOND;
static const Duration RENEW_AHEAD = 5 * G_TIME_SPAN_MINUTE;
static const Duration RENEW_RETRY = 10 * G_TIME_SPAN_SECOND;

typedef struct {
    const SqsLogin *login;
    GCancellable *cancellable;
    SqsCredentials *found;
    GError **error;
} Search;

void sqs_credentials_clear(SqsCredentials *credentials)
{
    g_clear_pointer(&credentials->key, g_free);
    g_clear_pointer(&credentials->secret, g_free);
    g_clear_pointer(&credentials->token, g_free);
}

static bool keep(const Search *search, const char *key, const char *secret, const char *token,
                 const char *expires)
{
    SqsCredentials *found = search->found;
    if (!key || !secret)
        return error_set(search->error, ERROR_REFUSED, "the AWS credentials from %s lack the %s",
                         found->origin, key ? "secret key" : "access key");
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) end = expires ? g_date_time_new_from_iso8601(expires, utc) : NULL;
    found->expires = end ? g_date_time_to_unix(end) * G_TIME_SPAN_SECOND : NONE;
    if (end && found->expires <= g_get_real_time())
        return error_set(search->error, ERROR_REFUSED,
                         "the AWS credentials from %s expired at %s\nhint: sign in again",
                         found->origin, expires);
    found->key = g_strdup(key);
    found->secret = g_strdup(secret);
    found->token = token && *token ? g_strdup(token) : NULL;
    log_add_secret(secret);
    log_add_secret(token);
    return true;
}

/* The text of an answer that is OK; takes the outcome. Owned by the caller. */
static char *answer_of(const Search *search, Outcome *owned)
{
    g_autoptr(Outcome) outcome = owned;
    const Span body = span_of_bytes(outcome->body);
    if (outcome->kind == OUTCOME_OK)
        return g_strndup(body.data ? body.data : "", body.size);
    error_set(search->error, outcome->kind == OUTCOME_REFUSED ? ERROR_REFUSED : ERROR_UNAVAILABLE,
              "no AWS credentials from %s: %s", search->found->origin, outcome->reason);
    return NULL;
}

static char *fetch(const Search *search, HttpRequest request)
{
    request.timeout = FETCH_TIMEOUT;
    request.max_size = ANSWER_MOST;
    g_autoptr(Http) http = http_new();
    return answer_of(search, http_send(http, &request, search->cancellable));
}

static char *read_token(const Search *search, const char *path)
{
    char *token = NULL;
    g_autoptr(GError) trouble = NULL;
    if (!g_file_get_contents(path, &token, NULL, &trouble)) {
        error_set(search->error, ERROR_REFUSED, "no AWS credentials from %s: %s",
                  search->found->origin, trouble->message);
        return NULL;
    }
    log_add_secret(g_strstrip(token));
    return token;
}

static bool keep_json(const Search *search, const char *text, const char *token_name)
{
    if (!text)
        return false;
    json_t *json = json_loads(text, 0, NULL);
    const bool kept = keep(search, json_string_value(json_object_get(json, "AccessKeyId")),
                           json_string_value(json_object_get(json, "SecretAccessKey")),
                           json_string_value(json_object_get(json, token_name)),
                           json_string_value(json_object_get(json, "Expiration")));
    json_decref(json);
    return kept;
}

static bool from_process(const Search *search, const char *command)
{
    search->found->origin = "credential_process";
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, NULL))
        return error_set(search->error, ERROR_INVALID, "credential_process is not a command line");
    const Process process = {
        .argv = (const char *const *)argv, .timeout = PROCESS_TIMEOUT, .max_size = ANSWER_MOST};
    g_autofree char *answer = answer_of(search, process_run(&process, search->cancellable));
    return keep_json(search, answer, "SessionToken");
}

/* Keys, tokens and times hold nothing that XML would escape. */
static char *element_of(const char *xml, const char *name)
{
    g_autofree char *tag = g_strdup_printf("<%s>", name);
    const Span rest = span_skip(span_of(xml), span_find(span_of(xml), tag) + strlen(tag));
    return span_to_text(span_head(rest, span_index(rest, '<')), ANSWER_MOST);
}

static bool from_web_identity(const Search *search, const char *path, const char *role,
                              const char *session)
{
    search->found->origin = "the web identity";
    if (!role)
        return error_set(search->error, ERROR_INVALID,
                         "the web identity names no role\nhint: set AWS_ROLE_ARN, or role_arn");
    g_autofree char *token = read_token(search, path);
    if (!token)
        return false;
    GString *form = g_string_new("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=");
    g_string_append_uri_escaped(form, role, NULL, false);
    g_string_append_uri_escaped(g_string_append(form, "&RoleSessionName="),
                                session ? session : "ward", NULL, false);
    g_string_append_uri_escaped(g_string_append(form, "&WebIdentityToken="), token, NULL, false);
    g_autoptr(GBytes) body = g_string_free_to_bytes(form);
    g_autofree char *url =
        sqs_profile_endpoint(search->login->profile, "STS", search->login->region);
    const char *const headers[] = {"Content-Type: application/x-www-form-urlencoded", NULL};
    g_autofree char *xml = fetch(search, (HttpRequest){url, .headers = headers, .body = body});
    g_autofree char *key = element_of(xml, "AccessKeyId");
    g_autofree char *secret = element_of(xml, "SecretAccessKey");
    g_autofree char *session_token = element_of(xml, "SessionToken");
    g_autofree char *expires = element_of(xml, "Expiration");
    return xml && keep(search, key, secret, session_token, expires);
}

/* The token may cross no network in the clear: the two addresses are the agents of ECS and EKS. */
static bool is_container_agent(const char *url)
{
    static const char *const agents[] = {"169.254.170.2", "169.254.170.23", "fd00:ec2::23", NULL};
    g_autofree char *host = NULL;
    return g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) &&
           (g_str_has_prefix(url, "https:") || sqs_is_loopback(url) ||
            g_strv_contains(agents, host));
}

static bool from_container(const Search *search, const char *relative, const char *full)
{
    search->found->origin = "the container's agent";
    g_autofree char *url =
        relative ? g_strconcat("http://169.254.170.2", relative, NULL) : g_strdup(full);
    if (!is_container_agent(url))
        return error_set(search->error, ERROR_INVALID,
                         "the address of the container's credentials is neither https nor local");
    const char *path = sqs_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    g_autofree char *token = path ? read_token(search, path)
                                  : g_strdup(sqs_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (path && !token)
        return false;
    g_autofree char *header = token ? g_strconcat("Authorization: ", token, NULL) : NULL;
    g_autofree char *answer =
        fetch(search, (HttpRequest){url, .headers = (const char *const[]){header, NULL}});
    return keep_json(search, answer, "Token");
}

static bool from_instance(const Search *search)
{
    search->found->origin = "the instance's role";
    const char *given = sqs_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    const char *service = given ? given : "http://169.254.169.254";
    g_autofree char *door = g_build_path("/", service, "latest/api/token", NULL);
    const char *const lifetime[] = {"X-aws-ec2-metadata-token-ttl-seconds: 60", NULL};
    g_autofree char *token = fetch(search, (HttpRequest){door, "PUT", .headers = lifetime});
    if (!token)
        return false;
    g_autofree char *header = g_strconcat("X-aws-ec2-metadata-token: ", g_strstrip(token), NULL);
    const char *const headers[] = {header, NULL};
    g_autofree char *roles =
        g_build_path("/", service, "latest/meta-data/iam/security-credentials/", NULL);
    g_autofree char *role = fetch(search, (HttpRequest){roles, .headers = headers});
    if (!role)
        return false;
    g_autofree char *url = g_strconcat(roles, g_strstrip(role), NULL);
    g_autofree char *answer = fetch(search, (HttpRequest){url, .headers = headers});
    return keep_json(search, answer, "Token");
}

static bool from_machine(const Search *search)
{
    const char *relative = sqs_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *full = sqs_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (relative || full)
        return from_container(search, relative, full);
    const char *disabled = sqs_variable("AWS_EC2_METADATA_DISABLED");
    if (search->login->instance && !(disabled && g_ascii_strcasecmp(disabled, "true") == 0))
        return from_instance(search);
    return error_set(
        search->error, ERROR_REFUSED, "there are no AWS credentials\nhint: %s",
        search->login->instance
            ? "AWS_EC2_METADATA_DISABLED rules out the instance's role"
            : "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; on EC2, "
              "instance_role = yes");
}

static bool from_profile(const Search *search)
{
    const char *name =
        search->login->profile ? search->login->profile : sqs_variable("AWS_PROFILE");
    g_autoptr(GHashTable) keys = sqs_profile_read(name);
    const char *role = g_hash_table_lookup(keys, "role_arn");
    const char *identity = g_hash_table_lookup(keys, "web_identity_token_file");
    const char *key = g_hash_table_lookup(keys, "aws_access_key_id");
    const char *command = g_hash_table_lookup(keys, "credential_process");
    search->found->origin = "the profile";
    if (identity)
        return from_web_identity(search, identity, role,
                                 g_hash_table_lookup(keys, "role_session_name"));
    /* Keys beside a role are only for assuming it, and would act as someone else. */
    if (key && !role)
        return keep(search, key, g_hash_table_lookup(keys, "aws_secret_access_key"),
                    g_hash_table_lookup(keys, "aws_session_token"), NULL);
    if (command && !role)
        return from_process(search, command);
    if (role || g_hash_table_contains(keys, "sso_session") ||
        g_hash_table_contains(keys, "sso_start_url"))
        return error_set(search->error, ERROR_REFUSED,
                         "the AWS profile '%1$s' %2$s, which ward leaves to the AWS CLI\n"
                         "hint: use a profile with credential_process = aws configure "
                         "export-credentials --profile %1$s",
                         name ? name : "default", role ? "assumes a role" : "signs in with SSO");
    if (name && g_hash_table_size(keys) == 0)
        return error_set(
            search->error, ERROR_REFUSED,
            "there is no AWS profile '%s'\nhint: `aws configure list-profiles` lists them", name);
    return from_machine(search);
}

static bool find(const Search *search)
{
    const char *key = sqs_variable("AWS_ACCESS_KEY_ID");
    const char *identity = sqs_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (search->login->profile || (!key && !identity))
        return from_profile(search);
    if (!key)
        return from_web_identity(search, identity, sqs_variable("AWS_ROLE_ARN"),
                                 sqs_variable("AWS_ROLE_SESSION_NAME"));
    search->found->origin = "the environment";
    return keep(search, key, sqs_variable("AWS_SECRET_ACCESS_KEY"),
                sqs_variable("AWS_SESSION_TOKEN"), sqs_variable("AWS_CREDENTIAL_EXPIRATION"));
}

/* Keeping them */

typedef struct {
    GMutex lock; /* held while they are looked for, so that one thread does that for all */
    SqsCredentials credentials;
    Instant renew_at;
} Kept;

/* Kept until the process ends. */
static Kept *kept_for(const SqsLogin *login)
{
    static GMutex lock;
    static GHashTable *logins;
    g_autofree char *name = g_strdup_printf("%s %d %s", login->region, login->instance,
                                            login->profile ? login->profile : "");
    g_mutex_lock(&lock);
    if (!logins)
        logins = g_hash_table_new(g_str_hash, g_str_equal);
    Kept *kept = g_hash_table_lookup(logins, name);
    if (!kept) {
        kept = g_new0(Kept, 1);
        g_mutex_init(&kept->lock);
        g_hash_table_insert(logins, g_steal_pointer(&name), kept);
    }
    g_mutex_unlock(&lock);
    return kept;
}

static bool renew(Kept *kept, const SqsLogin *login, GCancellable *cancellable, GError **error)
{
    SqsCredentials fresh = {0};
    g_autoptr(GError) trouble = NULL;
    const bool found = find(&(Search){login, cancellable, &fresh, &trouble});
    const Instant now = g_get_real_time();
    if (found) {
        sqs_credentials_clear(&kept->credentials);
        kept->credentials = fresh;
        kept->renew_at = fresh.expires == NONE
                             ? INT64_MAX
                             : fresh.expires - MIN(RENEW_AHEAD, (fresh.expires - now) / 2);
    } else if (now < kept->credentials.expires) {
        log_warn("AWS credentials not renewed", LOG_TEXT("error", trouble->message));
        kept->renew_at = MIN(now + RENEW_RETRY, kept->credentials.expires);
    } else {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    return true;
}

bool sqs_credentials_get(const SqsLogin *login, SqsCredentials *credentials,
                         GCancellable *cancellable, GError **error)
{
    Kept *kept = kept_for(login);
    g_mutex_lock(&kept->lock);
    const bool valid = g_get_real_time() < kept->renew_at || renew(kept, login, cancellable, error);
    const SqsCredentials *own = &kept->credentials;
    if (valid)
        *credentials = (SqsCredentials){g_strdup(own->key), g_strdup(own->secret),
                                        g_strdup(own->token), own->expires, own->origin};
    g_mutex_unlock(&kept->lock);
    return valid;
}

void sqs_credentials_doubt(const SqsLogin *login)
{
    Kept *kept = kept_for(login);
    g_mutex_lock(&kept->lock);
    kept->renew_at = 0;
    g_mutex_unlock(&kept->lock);
}
