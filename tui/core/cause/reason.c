#include "ward/core/cause/reason.h"

#include "ward/core/cause/effect.h"
#include "ward/core/cause/errorless.h"
#include "ward/core/span.h"

enum { PART_MAX = 48 };

/* Each table is tried in order. A list is alternatives, separated by "|". */
typedef struct {
    Reason reason;
    const char *list;
} BuiltinRule;

/* Prefixes of a three-digit status. */
static const BuiltinRule http_rules[] = {
    {REASON_TIMEOUT, "408|504|524"},     {REASON_THROTTLED, "429"}, {REASON_AUTH, "401|403|407"},
    {REASON_INVALID, "400|413|415|422"}, {REASON_REJECTED, "4"},    {REASON_OUTAGE, "5"},
};

/* Prefixes of an SQLSTATE. A deadlock or a lock refused was rolled back, like a throttled call. */
static const BuiltinRule sqlstate_rules[] = {
    {REASON_TIMEOUT, "57014|HYT"},
    {REASON_THROTTLED, "53300|40001|40P01|55P03"},
    {REASON_NETWORK, "08"},
    {REASON_AUTH, "28|42501"},
    {REASON_INVALID, "22|23502|23514"},
    {REASON_REJECTED, "23|P0001"},
    {REASON_OUTAGE, "25006|3D|42|53|57|58|XX"},
};

/* gRPC's statuses, and the error codes of clouds and sockets: in lower case, without underscores.
 */
static const BuiltinRule named_code_rules[] = {
    {REASON_THROTTLED, "resourceexhausted|slowdown|requestlimitexceeded|limitexceededexception|"
                       "provisionedthroughputexceededexception|toomanyrequestsexception|"
                       "bandwidthlimitexceeded|priorrequestnotcomplete|serverbusy|sqlitebusy"},
    {REASON_AUTH, "unauthenticated|permissiondenied|accessdenied|accessdeniedexception|authfailure|"
                  "expiredtoken|expiredtokenexception|invalidaccesskeyid|invalidclienttokenid|"
                  "signaturedoesnotmatch|invalidsignatureexception|unrecognizedclientexception|"
                  "requesttimetooskewed|authorizationfailure|noauth|wrongpass|noperm|eacces"},
    {REASON_NETWORK, "ehostunreach|enetunreach|eaddrnotavail|epipe"},
    {REASON_OUTAGE, "internalerror|internalfailure|dataloss|clusterdown|masterdown|enospc"},
    {REASON_INVALID, "invalidargument|outofrange|entitytoolarge|validationexception"},
    {REASON_REJECTED, "notfound|alreadyexists|failedprecondition|preconditionfailed|nosuchkey|"
                      "nosuchbucket|resourcenotfoundexception|conditionalcheckfailedexception|"
                      "transactioncanceledexception"},
};

/* The statuses that are also everyday words, and so count only in a gRPC error. */
static const BuiltinRule grpc_rules[] = {
    {REASON_THROTTLED, "aborted"},
    {REASON_OUTAGE, "internal|unimplemented"},
    {REASON_TIMEOUT, "cancelled|canceled"},
};

/* Drivers have one exception for every kind of constraint. */
static const BuiltinRule constraint_rules[] = {
    {REASON_INVALID,
     "not-null constraint|not null constraint|check constraint|null not allowed|"
     "cannot be null|insert the value null|cannot insert null|data too long|would be truncated"},
};

/* Parts of an exception's simple name. */
static const BuiltinRule exception_rules[] = {
    {REASON_NETWORK, "ConnectTimeout"},
    {REASON_TIMEOUT, "Timeout|TimedOut|DeadlineExceeded|TaskCanceled"},
    {REASON_THROTTLED,
     "Throttl|RateLimit|TooManyRequests|TooManyConnections|RequestNotPermitted|"
     "BulkheadFull|ThroughputExceeded|Deadlock|CannotAcquireLock|OptimisticLock|"
     "SerializationFailure|SlowDown|RequestLimitExceeded|ResourceExhausted|"
     "LockNotAvailable|PessimisticLock|StaleObject|StaleData|DbUpdateConcurrency"},
    {REASON_AUTH,
     "Unauthorized|Unauthenticated|Forbidden|AccessDenied|Authentication|"
     "Authorization|PermissionDenied|PermissionError|Credentials|TokenExpired|"
     "ExpiredToken|InsufficientPrivilege|Certificate|CertPath|JsonWebToken|"
     "Jwt|JWT|ExpiredSignature|InvalidSignature|SignatureVerification|"
     "SignatureDoesNotMatch|InvalidAccessKey|InvalidPassword|SecurityToken|CertVerification"},
    {REASON_OUTAGE,
     "Unavailable|BadGateway|InternalServerError|HttpServerError|CallNotPermitted|"
     "BrokenCircuit|CircuitBreaker|OutOfMemory|NotEnoughReplicas|"
     "NotLeader|NoBrokersAvailable|AdminShutdown|CannotConnectNow|DiskFull|ReadOnlySql|OpenCircuit|CircuitOpen"},
    {REASON_NETWORK,
     "ConnectionRefused|ConnectionReset|ConnectionError|ConnectError|"
     "ConnectionException|SocketException|UnknownHost|NoRouteToHost|BrokenPipe|"
     "ClosedChannel|NoHttpResponse|PrematureClose|SSL|gaierror|NetworkException|"
     "RemoteDisconnected|ConnectionFailed|ConnectionBad|ConnectionAborted|ConnectorError|"
     "ServerDisconnected|SocketError|UnresolvedAddress|CommunicationsException|RemoteProtocolError|IncompleteRead"},
    {REASON_POISON,
     "Deserializ|Serialization|JsonParse|JsonEOF|JsonMapping|JsonSyntax|JsonReader|"
     "JsonException|StreamRead|DecodeError|MismatchedInput|UnrecognizedProperty|"
     "InvalidProtocolBuffer|Avro|MessageConversion|MalformedInput|CharConversion|"
     "Psych::|BadGzip|ZipException|Zlib::|InvalidDataException|StreamCorrupted|"
     "UnmarshalException|MalformedCSV|BadDataException|InvalidByteSequence|DecoderFallback|"
     "UnpackException|MessagePack|ExtraData|ExpatError|TomlError|"
     "ParserError|ParseError|ScannerError|SAXParse|XMLSyntax|XmlException|YAML|Unpickling|MalformedJson"},
    {REASON_REJECTED,
     "Duplicate|UniqueViolation|ForeignKey|Integrity|Conflict|Declined|Rejected|"
     "Insufficient|AlreadyExists|EntityNotFound|DoesNotExist|NotUnique|"
     "UniqueConstraint|ExclusionViolation|ConditionalCheckFailed|PreconditionFailed|FailedPrecondition|NoSuchKey|CardError|CardException"},
    {REASON_INVALID,
     "Validation|ConstraintViolation|NotValid|IllegalArgument|ArgumentException|"
     "ArgumentNull|ArgumentOutOfRange|FormatException|DateTimeParse|BadRequest|"
     "Unprocessable|DataTruncation|RightTruncation|DataError|"
     "NotNullViolation|CheckViolation|ValueError|ZodError|ValiError|StructError|"
     "RecordTooLargeEx|MessageSizeTooLarge|ValueTooLong|ValueOutOfRange|InvalidTextRepresentation"},
};

/* Parts of the message template, in lower case. */
static const BuiltinRule message_rules[] = {
    {REASON_NETWORK, "connect timed out|connection refused|econnrefused|no such host|enotfound|"
                     "eai_again|no route to host|network is unreachable|name resolution|"
                     "name or service not known|getaddrinfo|actively refused|host is unreachable"},
    {REASON_THROTTLED,
     "too many requests|rate limit|throttl|quota exceeded|resource_exhausted|"
     "resourceexhausted|too many clients|too many connections|deadlock|"
     "could not serialize access|could not obtain lock|database is locked|rate exceeded|"
     "remaining connection slots|write conflict"},
    {REASON_TIMEOUT, "timed out|timeout|etimedout|deadline exceeded|deadline_exceeded"},
    {REASON_NETWORK,
     "connection reset|econnreset|broken pipe|socket hang up|connection closed|"
     "fetch failed|other side closed|connection terminated|lost connection|server has gone away|bad connection|server closed the connection|closed network connection"},
    {REASON_AUTH,
     "unauthorized|unauthenticated|forbidden|permission denied|permission_denied|"
     "access denied|authentication failed|token expired|invalid api key|x509|"
     "invalid signature|invalid credentials|signature is invalid|token is expired|"
     "token has expired|not authorized|invalid_grant|invalid_client|login failed for|self-signed certificate|self signed certificate|certificate has expired|certificate verify failed|unable to verify the first cert"},
    {REASON_OUTAGE, "unavailable|bad gateway|internal server error|shutting down|starting up|"
                    "read-only transaction|no space left|disk full|disk is full|out of memory|"
                    "circuit breaker|breaker is open|in recovery mode|read only replica|"
                    "loading the dataset|administrator command|no healthy upstream"},
    {REASON_POISON,
     "deserializ|unknown magic byte|unmarshal|not valid json|in json at position|"
     "end of json input|looking for beginning of|is not json|json is cut short|"
     "syntax error on line|base64|wire-format|json: unknown field|"
     "invalid wire type|incorrect header check|gzip: invalid|yaml: line|invalid byte sequence|parse error on line|while decompressing"},
    {REASON_REJECTED, "duplicate key|duplicate entry|foreign key|already exists|declined|"
                      "insufficient funds|rejected|unique constraint|"
                      "primary key constraint|exclusion constraint"},
    {REASON_INVALID,
     "out of range for|field overflow|"
     "value too long|invalid|validation|"
     "is required|must be|must not be|must have|must contain|should be|not a valid|"
     "is not valid|cannot parse|unable to parse|failed to parse|could not parse|"
     "could not be parsed|cannot convert|can't convert|could not convert|wrong number of|missing |"
     "but received|but got|malformed|must match|must not |is not allowed|is a required|"
     "can't be blank|is not one of|unparseable|badly formed|not in a correct format|out of range|too large|too long"},
};

/* Names that say little, so they count only when the message says nothing either. */
static const BuiltinRule vague_exception_rules[] = {
    {REASON_UNKNOWN,
     "InvalidOperationException|InvalidCast|ClassNotFound|FileNotFound|ModuleNotFound|KeyNotFound"},
    {REASON_INVALID,
     "Invalid|Malformed|ArgumentError|OverflowException|OverflowError|DateTimeException|CastError"},
    {REASON_POISON, "ParseException|Parsing|Decoding|Unmarshal"},
    {REASON_REJECTED, "NotFound"},
};

/* A caller gives up when its own time runs out. */
static const BuiltinRule cancelled_exceptions[] = {
    {REASON_TIMEOUT, "Canceled|Cancelled|AbortError"},
};

/* What a language raises for a mistake in the program. Such a failure's reason is `unknown`, which
 * rules and programs already know, but its advice is its own. */
static const BuiltinRule bug_exceptions[] = {
    {REASON_UNKNOWN,
     "NullPointer|NullReference|ClassCast|InvalidCast|IndexOutOf|IndexError|"
     "NoMethodError|NoSuchMethod|NoClassDefFound|NameError|AttributeError|TypeError|"
     "UnboundLocal|ReferenceError|ZeroDivision|DivideByZero|DivisionByZero|"
     "ConcurrentModification|StackOverflow|RecursionError|TypeAssertion"},
};
static const BuiltinRule bug_messages[] = {
    {REASON_UNKNOWN,
     "runtime error: |entry in nil map|interface conversion: |attempted merging values|"
     "same key has already been added|call to a member function|index was out of range"},
};
/* Node raises a TypeError for these too, and for an invalid value. */
static const BuiltinRule no_bug_messages[] = {
    {REASON_UNKNOWN, "fetch failed|failed to fetch|terminated|invalid url"},
};

typedef bool (*Matcher)(Span text, const char *part);

/* REASON_COUNT when no rule matches. */
static Reason first_match(const BuiltinRule *rules, size_t count, Matcher matches, Span text)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *rest = rules[i].list; *rest; rest += *rest == '|') {
            char part[PART_MAX];
            const size_t size = strcspn(rest, "|");
            g_assert(size < sizeof part);
            memcpy(part, rest, size);
            part[size] = '\0';
            rest += size;
            if (matches(text, part))
                return rules[i].reason;
        }
    }
    return REASON_COUNT;
}

#define MATCH(rules, matcher, text) first_match(rules, G_N_ELEMENTS(rules), matcher, text)

/* A template keeps a bare number only if it is a status or an SQLSTATE. */
static Reason by_code(const char *template)
{
    g_auto(GStrv) words = g_strsplit_set(template, " :;,.=()[]'\"", -1);
    Reason reason = REASON_COUNT;
    for (char **word = words; *word && reason == REASON_COUNT; word++) {
        Span code = span_of(*word);
        if (code.size == 3 && strspn(*word, "0123456789") == 3)
            reason = MATCH(http_rules, span_starts, code);
        else if (code.size == 5 && g_ascii_isdigit(code.data[4]))
            reason = MATCH(sqlstate_rules, span_starts, code);
    }
    return reason;
}

static Span simple_name(const char *exception)
{
    return span_after_last(span_of(exception), '.');
}

static bool is_named(Span word, const char *name)
{
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] != '_' && g_ascii_tolower(word.data[i]) != *name++)
            return false;
    }
    return !*name;
}

/* The first capitalised word that is a known code. */
static Reason by_named_code(const char *template, Span exception)
{
    const bool is_grpc =
        span_has(exception, "Rpc") || span_has(exception, "grpc") || strstr(template, "rpc error");
    g_auto(GStrv) words = g_strsplit_set(template, " :;,.=()[]'\"", -1);
    Reason reason = REASON_COUNT;
    for (char **word = words; *word && reason == REASON_COUNT; word++) {
        if (!g_ascii_isupper(**word))
            continue;
        reason = MATCH(named_code_rules, is_named, span_of(*word));
        if (reason == REASON_COUNT && is_grpc)
            reason = MATCH(grpc_rules, is_named, span_of(*word));
    }
    return reason;
}

/* Without the names in quotes: a missing field called "timeout" is no timeout. */
static char *telling_text(const CauseFacts *cause)
{
    char *text = g_strdup(cause->wording ? cause->wording : cause->template ? cause->template : "");
    for (char *open = strpbrk(text, "'\""); open; open = strpbrk(open + 1, "'\"")) {
        const size_t size = 1 + strcspn(open + 1, "'\" ");
        if (open[size] == *open && !span_ends((Span){text, (size_t)(open - text)}, "ode="))
            memset(open, ' ', size + 1);
    }
    return text;
}

static bool is_own_bug(const CauseFacts *cause, Span lower)
{
    return (MATCH(bug_exceptions, span_has, simple_name(cause->exception)) != REASON_COUNT &&
            !span_starts(lower, "invalid ") &&
            MATCH(no_bug_messages, span_has, lower) == REASON_COUNT) ||
           MATCH(bug_messages, span_has, lower) != REASON_COUNT;
}

/* The most specific evidence first. */
static Reason builtin_reason(const CauseFacts *cause)
{
    g_autofree char *template = telling_text(cause);
    /* A message of the kind "PaymentTimeout" has not timed out. */
    if (!span_of(cause->exception).size && g_str_has_prefix(template, ERRORLESS_TEXT))
        return REASON_UNKNOWN;
    g_autofree char *lower = g_ascii_strdown(template, -1);
    if (is_own_bug(cause, span_of(lower)))
        return REASON_UNKNOWN;
    Span root = simple_name(cause->exception);
    /* Kafka Connect has a ConnectException too, which is about anything but the network. */
    bool refused = span_is(span_of(cause->exception), "java.net.ConnectException");
    const Span chain[] = {span_of(cause->exception), span_of(template),
                          span_of(cause->outer_exception)};
    const Effect effect = effect_of(chain, G_N_ELEMENTS(chain));
    const Reason verdicts[] = {
        by_code(template),
        refused || effect == EFFECT_NOT_SENT ? REASON_NETWORK : REASON_COUNT,
        MATCH(constraint_rules, span_has, span_of(lower)),
        MATCH(exception_rules, span_has, root),
        by_named_code(template, span_of(cause->exception)),
        MATCH(message_rules, span_has, span_of(lower)),
        MATCH(exception_rules, span_has, simple_name(cause->outer_exception)),
        MATCH(vague_exception_rules, span_has, root),
        MATCH(cancelled_exceptions, span_has, root),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (verdicts[i] != REASON_COUNT)
            return verdicts[i];
    }
    return REASON_UNKNOWN;
}

static bool exception_matches(const char *glob, const char *exception)
{
    return exception && *exception &&
           (g_pattern_match_simple(glob, exception) ||
            g_pattern_match_simple(glob, simple_name(exception).data));
}

static bool rule_applies(const ReasonRule *rule, const CauseFacts *cause)
{
    return (!rule->route ||
            g_pattern_match_simple(rule->route, cause->route ? cause->route : "")) &&
           (!rule->exception || exception_matches(rule->exception, cause->exception) ||
            exception_matches(rule->exception, cause->outer_exception)) &&
           (!rule->message ||
            g_regex_match(rule->message, cause->template ? cause->template : "", 0, NULL) ||
            (cause->wording && g_regex_match(rule->message, cause->wording, 0, NULL)));
}

Reason reason_classify(const CauseFacts *cause, const GPtrArray *rules)
{
    for (guint i = 0; rules && i < rules->len; i++) {
        const ReasonRule *rule = g_ptr_array_index(rules, i);
        if (rule_applies(rule, cause))
            return rule->reason;
    }
    return builtin_reason(cause);
}

void reason_rule_free(ReasonRule *rule)
{
    if (!rule)
        return;
    g_free(rule->route);
    g_free(rule->exception);
    if (rule->message)
        g_regex_unref(rule->message);
    g_free(rule);
}

const char *reason_advice(Reason reason, const CauseFacts *cause)
{
    g_autofree char *text = telling_text(cause);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (reason == REASON_UNKNOWN && is_own_bug(cause, span_of(lower)))
        return "This looks like the consumer's own bug: deploy a fix, then replay.";
    static const char *const advice[REASON_COUNT] = {
        [REASON_TIMEOUT] = "Check the target first: the call may have taken effect.",
        [REASON_NETWORK] = "Retry once the target can be reached.",
        [REASON_THROTTLED] = "Wait, then replay slowly.",
        [REASON_OUTAGE] = "Wait for the service to recover, then replay.",
        [REASON_AUTH] = "Fix the credentials or permissions, then replay.",
        [REASON_INVALID] = "Fix the data first: unchanged, it will fail again.",
        [REASON_REJECTED] = "Check the target first: it refused this, and may already have it.",
        [REASON_POISON] = "Fix the data or the consumer first: the record cannot be read.",
        [REASON_UNKNOWN] = "Read the failure, then try one entry before the rest.",
    };
    return advice[reason];
}
