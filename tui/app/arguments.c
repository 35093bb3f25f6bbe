#include "ward/app/arguments.h"

#include "ward/commands/table.h"
#include "ward/transport/transport.h"

#include <string.h>

typedef enum {
    GLOBAL_DATABASE,
    GLOBAL_BROKERS,
    GLOBAL_TOPICS,
    GLOBAL_QUEUES,
    GLOBAL_PROPERTY,
    GLOBAL_PROPERTY_FILE,
    GLOBAL_CONFIG,
    GLOBAL_CONTEXT,
    GLOBAL_JSON,
    GLOBAL_YES,
    GLOBAL_READ_ONLY,
    GLOBAL_HELP,
    GLOBAL_VERSION,
    GLOBAL_COUNT, /* no option; those after it are the transports' */
} Global;

#define VALUED(word, placeholder, text)                                             \
    {                                                                               \
        .name = (word), .kind = OPTION_TEXT, .value = (placeholder), .help = (text) \
    }

static const Option own_options[GLOBAL_COUNT + 1] = {
    [GLOBAL_DATABASE] = VALUED("database", "CONNINFO", "the hospital (WARD_DATABASE, or PG*)"),
    [GLOBAL_BROKERS] = VALUED("brokers", "HOST:PORT", "the Kafka cluster (WARD_BROKERS)"),
    [GLOBAL_TOPICS] = VALUED("topics", "LIST", "dead-letter topics, or ^regexes (WARD_TOPICS)"),
    [GLOBAL_QUEUES] = VALUED("queues", "LIST", "dead-letter queues, or ^regexes (WARD_QUEUES)"),
    [GLOBAL_PROPERTY] = VALUED("X", "NAME=VALUE", "a librdkafka property"),
    [GLOBAL_PROPERTY_FILE] = VALUED("F", "FILE", "a file of such properties"),
    [GLOBAL_CONFIG] = VALUED("config", "FILE", "in place of ~/.config/ward/config.ini"),
    [GLOBAL_CONTEXT] = VALUED("context", "NAME", "a context of the config file"),
    [GLOBAL_JSON] = {.name = "json", .help = "print one JSON object a line"},
    [GLOBAL_YES] = {.name = "yes", .help = "make a change without asking"},
    [GLOBAL_READ_ONLY] = {.name = "read-only", .help = "change nothing, and start no worker"},
    [GLOBAL_HELP] = {.name = "help", .help = "show this, or a command's help"},
    [GLOBAL_VERSION] = {.name = "version", .help = "show the version"},
};

static guint count_kinds(void)
{
    guint count = 0;
    while (transport_sections()[count])
        count++;
    return count;
}

const Option *arguments_options(void)
{
    static Option *options;
    if (options)
        return options;
    options = g_new0(Option, GLOBAL_COUNT + count_kinds() + 1);
    Option *next = options;
    for (Global global = 0; global < GLOBAL_COUNT; global++) {
        for (const SectionKind *const *kind = transport_sections();
             global == GLOBAL_QUEUES && *kind; kind++) {
            g_autofree char *variable = config_variable(*kind);
            g_autofree char *help = g_strdup_printf("%s (%s)", (*kind)->help, variable);
            *next++ = (Option)VALUED((*kind)->kind, (*kind)->value, g_intern_string(help));
        }
        *next++ = own_options[global];
    }
    return options;
}

static Option option_of(Global global)
{
    if (global <= GLOBAL_COUNT)
        return own_options[global];
    return arguments_options()[GLOBAL_QUEUES + global - GLOBAL_COUNT - 1];
}

/* GLOBAL_COUNT when the word is none. *value is set if the word holds the value too. */
static Global find_global(char *word, char **value)
{
    if (g_str_equal(word, "-h"))
        return GLOBAL_HELP;
    if (word[0] == '-' && (word[1] == 'X' || word[1] == 'F')) {
        *value = word[2] ? word + 2 : NULL;
        return word[1] == 'X' ? GLOBAL_PROPERTY : GLOBAL_PROPERTY_FILE;
    }
    if (!g_str_has_prefix(word, "--"))
        return GLOBAL_COUNT;
    char *end = word + strcspn(word, "=");
    *value = *end ? end + 1 : NULL;
    g_autofree char *name = g_strndup(word + 2, (gsize)(end - word - 2));
    for (Global global = 0; global <= GLOBAL_COUNT + count_kinds(); global++) {
        if (g_strcmp0(option_of(global).name, name) == 0)
            return global;
    }
    return GLOBAL_COUNT;
}

static void set_global(Arguments *arguments, Global global, char *value)
{
    if (global > GLOBAL_COUNT) {
        arguments->addresses[global - GLOBAL_COUNT - 1] =
            g_string_chunk_insert(arguments->strings, value);
        return;
    }
    const char **texts[GLOBAL_COUNT] = {
        [GLOBAL_QUEUES] = &arguments->overrides.queues,
        [GLOBAL_DATABASE] = &arguments->overrides.database,
        [GLOBAL_BROKERS] = &arguments->overrides.brokers,
        [GLOBAL_TOPICS] = &arguments->overrides.topics,
        [GLOBAL_CONFIG] = &arguments->overrides.path,
        [GLOBAL_CONTEXT] = &arguments->overrides.context,
    };
    bool *flags[GLOBAL_COUNT] = {
        [GLOBAL_JSON] = &arguments->json,
        [GLOBAL_YES] = &arguments->yes,
        [GLOBAL_READ_ONLY] = &arguments->overrides.read_only,
        [GLOBAL_HELP] = &arguments->help,
        [GLOBAL_VERSION] = &arguments->version,
    };
    if (flags[global]) {
        *flags[global] = true;
        return;
    }
    char *copy = g_string_chunk_insert(arguments->strings, value);
    if (texts[global])
        *texts[global] = copy;
    else
        g_ptr_array_add(
            global == GLOBAL_PROPERTY ? arguments->properties : arguments->property_files, copy);
}

/* Every property's value goes, since the list of secret ones grows with librdkafka. */
static void hide_secret(Global global, char *value)
{
    char *secret = NULL;
    if (global == GLOBAL_PROPERTY && strchr(value, '='))
        secret = strchr(value, '=') + 1;
    if ((global == GLOBAL_DATABASE || global > GLOBAL_COUNT) &&
        g_regex_match_simple("password|://[^/]*:.*@", value, 0, 0))
        secret = value;
    if (secret)
        memset(secret, '*', strlen(secret));
}

/* Whether the last word was an option of the command that takes this word as its value. */
static bool is_command_value(const GPtrArray *rest, char *word)
{
    const char *last = rest->len > 1 ? g_ptr_array_index(rest, rest->len - 1) : "";
    char *value = NULL;
    /* A forgotten value must not swallow --read-only. */
    if (!g_str_has_prefix(last, "--") ||
        (g_str_has_prefix(word, "--") && find_global(word, &value) != GLOBAL_COUNT))
        return false;
    const Command *command = commands_match((const char *const *)rest->pdata, NULL);
    const Option *option = command ? command_option(command, last + 2) : NULL;
    return option && option->kind != OPTION_FLAG;
}

/* Takes the word at *argv, and moves on to its value if that is the next word. */
static bool take_word(Arguments *arguments, char ***argv, GError **error)
{
    char *word = **argv;
    char *value = NULL;
    Global global =
        is_command_value(arguments->rest, word) ? GLOBAL_COUNT : find_global(word, &value);
    if (global == GLOBAL_COUNT && arguments->rest->len == 0 && word[0] == '-')
        return error_set(error, ERROR_USAGE,
                         "unknown option %.*s\n"
                         "hint: a command's own options go after its name; see `ward help`",
                         (int)strcspn(word, "="), word);
    if (global == GLOBAL_COUNT) {
        g_ptr_array_add(arguments->rest, word);
        return true;
    }
    const Option found = option_of(global);
    const Option *option = &found;
    if (option->kind == OPTION_FLAG && value)
        return error_set(error, ERROR_USAGE, "--%s takes no value", option->name);
    if (option->kind != OPTION_FLAG && !value && (*argv)[1] && (*argv)[1][0] != '-')
        value = *++*argv;
    if (option->kind != OPTION_FLAG && (!value || !*value))
        return error_set(error, ERROR_USAGE, "%s needs a value: %s", word, option->value);
    set_global(arguments, global, value);
    if (value)
        hide_secret(global, value);
    return true;
}

static GPtrArray *new_list(void)
{
    return g_ptr_array_new_null_terminated(1, NULL, true);
}

Arguments *arguments_parse(char **argv, GError **error)
{
    g_autoptr(Arguments) arguments = g_new(Arguments, 1);
    *arguments = (Arguments){.strings = g_string_chunk_new(256),
                             .addresses = g_new0(const char *, count_kinds() + 1),
                             .properties = new_list(),
                             .property_files = new_list(),
                             .rest = new_list()};
    for (argv += *argv ? 1 : 0; *argv && !g_str_equal(*argv, "--"); argv++) {
        if (!take_word(arguments, &argv, error))
            return NULL;
    }
    for (; *argv; argv++)
        g_ptr_array_add(arguments->rest, *argv);
    arguments->overrides.kinds = transport_sections();
    arguments->overrides.addresses = arguments->addresses;
    arguments->words = (const char *const *)arguments->rest->pdata;
    arguments->overrides.properties = (const char *const *)arguments->properties->pdata;
    arguments->overrides.property_files = (const char *const *)arguments->property_files->pdata;
    return g_steal_pointer(&arguments);
}

void arguments_free(Arguments *arguments)
{
    if (!arguments)
        return;
    g_string_chunk_free(arguments->strings);
    g_free(arguments->addresses);
    g_ptr_array_unref(arguments->properties);
    g_ptr_array_unref(arguments->property_files);
    g_ptr_array_unref(arguments->rest);
    g_free(arguments);
}
