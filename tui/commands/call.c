/* One invocation and its options. */
#include "ward/commands/call.h"

#include "ward/commands/entries/listed.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/core/payload/mask.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/store/scope/emptied.h"
#include "ward/store/teams/teams.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char *text;
    int64_t number;
    GPtrArray *list; /* ends in NULL */
    GBytes *content;
} Value;

static void value_free(gpointer data)
{
    Value *value = data;
    g_free(value->text);
    g_clear_pointer(&value->list, g_ptr_array_unref);
    g_bytes_unref(value->content);
    g_free(value);
}

Call *call_new(const Command *command)
{
    Call *call = g_new0(Call, 1);
    call->command = command;
    call->options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, value_free);
    call->words = g_new0(char *, 1);
    call->id = NONE;
    return call;
}

void call_free(Call *call)
{
    if (!call)
        return;
    g_hash_table_unref(call->options);
    g_strfreev(call->words);
    g_clear_pointer(&call->filter, filter_unref);
    g_clear_pointer(&call->marks, selection_free);
    g_free(call->left_out);
    listed_free(call->listed);
    g_free(call);
}

static Value *find_value(const Call *call, const char *option)
{
    return g_hash_table_lookup(call->options, option);
}

static Value *new_value(Call *call, const char *option, const char *text)
{
    Value *value = g_new(Value, 1);
    *value = (Value){.text = g_strdup(text), .number = NONE};
    g_hash_table_replace(call->options, g_strdup(option), value);
    return value;
}

static bool fail_unknown(const Command *command, const char *name, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; command_option_at(command, i); i++)
        g_strv_builder_add(builder, command_option_at(command, i)->name);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *nearest = names_nearest((const char *const *)names, name);
    if (nearest)
        return error_set(error, ERROR_USAGE, "%s has no option --%s\nhint: did you mean --%s?",
                         command->name, name, nearest);
    return error_set(error, ERROR_USAGE, "%s has no option --%s\nhint: see `ward help %s`",
                     command->name, name, command->name);
}

/* The text, or the choice as the command spells it. */
static const char *checked_choice(const Option *option, const char *text, GError **error)
{
    if (!option->choices)
        return text;
    int index = names_find(option->choices, text);
    if (index >= 0)
        return option->choices[index];
    g_autofree char *hint = names_hint(option->choices, text);
    error_set(error, ERROR_USAGE, "--%s cannot be '%s'\nhint: %s", option->name, text, hint);
    return NULL;
}

static bool set_number(Call *call, const Option *option, const char *text, GError **error)
{
    int64_t most = option->most > 0 ? option->most : INT64_MAX;
    int64_t number = 0;
    g_autofree char *bare = g_strstrip(g_strdup(text));
    if (!g_ascii_string_to_signed(bare, 10, 0, most, &number, NULL))
        return error_set(error, ERROR_USAGE,
                         "--%s needs a whole number from 0 to %" G_GINT64_FORMAT ", not '%s'",
                         option->name, most, text);
    new_value(call, option->name, bare)->number = number;
    return true;
}

static bool add_to_list(Call *call, const Option *option, const char *text, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", option->kind == OPTION_MANY ? 1 : -1);
    g_autoptr(GPtrArray) checked = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; items[i]; i++) {
        if (!*g_strstrip(items[i]))
            return error_set(error, ERROR_USAGE, "--%s has an empty item", option->name);
        const char *item = checked_choice(option, items[i], error);
        if (!item)
            return false;
        g_ptr_array_add(checked, g_strdup(item));
    }
    Value *value = find_value(call, option->name);
    if (!value) {
        value = new_value(call, option->name, text);
        value->list = g_ptr_array_new_null_terminated(0, g_free, true);
    }
    for (guint i = 0; i < checked->len; i++)
        g_ptr_array_add(value->list, g_strdup(g_ptr_array_index(checked, i)));
    return true;
}

bool call_set(Call *call, const char *name, const char *text, GError **error)
{
    const Option *option = command_option(call->command, name);
    if (!option)
        return fail_unknown(call->command, name, error);
    if (option->kind == OPTION_FLAG && text)
        return error_set(error, ERROR_USAGE, "--%s takes no value", name);
    if (option->kind != OPTION_FLAG && (!text || !text[strspn(text, " \t\r\n")]))
        return error_set(error, ERROR_USAGE, "--%s needs a value: %s", name, option->help);
    if (text && option->kind != OPTION_FILE && !g_utf8_validate(text, -1, NULL))
        return error_set(error, ERROR_USAGE, "the value of --%s is not UTF-8", name);
    if (option->kind == OPTION_NUMBER)
        return set_number(call, option, text, error);
    if (option->kind == OPTION_LIST || option->kind == OPTION_MANY)
        return add_to_list(call, option, text, error);
    if (option->kind == OPTION_TEXT) {
        text = checked_choice(option, text, error);
        if (!text)
            return false;
    }
    new_value(call, name, text);
    return true;
}

void call_set_file(Call *call, const char *option, GBytes *content)
{
    new_value(call, option, "the draft")->content = g_bytes_ref(content);
}

bool call_wants_draft(const Call *call)
{
    for (const char *const *name = call->command->instead_of_draft; name && *name; name++) {
        if (call_flag(call, *name))
            return false;
    }
    return call->command->draft != NULL;
}

const Option *call_missing(const Call *call)
{
    for (const Option *option = call->command->options; option && option->name; option++) {
        if (option->required && !find_value(call, option->name))
            return option;
    }
    return NULL;
}

bool call_flag(const Call *call, const char *option)
{
    return find_value(call, option) != NULL;
}

const char *call_text(const Call *call, const char *option)
{
    const Value *value = find_value(call, option);
    return value ? value->text : NULL;
}

int64_t call_number(const Call *call, const char *option)
{
    const Value *value = find_value(call, option);
    return value ? value->number : NONE;
}

bool call_duration(const Call *call, const char *option, Duration *duration, GError **error)
{
    const char *text = call_text(call, option);
    if (!text || times_parse_duration(text, duration, error))
        return true;
    g_prefix_error(error, "--%s: ", option);
    return false;
}

const char *const *call_list(const Call *call, const char *option)
{
    const Value *value = find_value(call, option);
    return value && value->list ? (const char *const *)value->list->pdata : NULL;
}

static GBytes *read_stream(GInputStream *stream, gsize past, GCancellable *cancellable,
                           GError **error)
{
    g_autoptr(GByteArray) content = g_byte_array_new();
    guint8 piece[64 * 1024];
    for (gssize got = 1; got > 0 && content->len <= past;) {
        got = g_input_stream_read(stream, piece, sizeof piece, cancellable, error);
        if (got < 0)
            return NULL;
        g_byte_array_append(content, piece, (guint)got);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&content));
}

GBytes *call_read(const Call *call, const char *path, gsize most, GError **error)
{
    bool is_input = g_str_equal(path, "-");
    if (is_input && !call->has_input) {
        error_set(error, ERROR_USAGE, "the console has no standard input\nhint: name a file");
        return NULL;
    }
    const char *name = is_input ? "standard input" : path;
    int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, ERROR_NOT_FOUND, "cannot read %s: %s", name, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GInputStream) stream = g_unix_input_stream_new(fd, !is_input);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) content = read_stream(stream, most, call->cancellable, &failure);
    if (content && g_bytes_get_size(content) <= most)
        return g_steal_pointer(&content);
    g_autofree char *limit = text_size(most);
    if (content)
        error_set(error, ERROR_INVALID, "%s is larger than the limit of %s", name, limit);
    else if (failure && failure->code != G_IO_ERROR_CANCELLED)
        error_set(error, ERROR_FAILED, "cannot read %s: %s", name, failure->message);
    else
        error_set(error, ERROR_CANCELLED, "cancelled");
    return NULL;
}

GBytes *call_file(Call *call, const char *option, gsize most, GError **error)
{
    Value *value = find_value(call, option);
    if (!value) {
        error_set(error, ERROR_USAGE, "%s needs --%s", call->command->name, option);
        return NULL;
    }
    /* Kept, because a change may be previewed again and a pipe can be read only once. */
    if (!value->content)
        value->content = call_read(call, value->text, most, error);
    if (value->content && g_bytes_get_size(value->content) > most) {
        g_autofree char *limit = text_size(most);
        error_set(error, ERROR_INVALID, "%s is larger than the limit of %s", value->text, limit);
        return NULL;
    }
    return value->content ? g_bytes_ref(value->content) : NULL;
}

Selection *call_select(Call *call, StateSet usual, GError **error)
{
    if (call->listed)
        call->listed->usual = usual;
    g_autoptr(Selection) selection =
        call->marks ? selection_copy(call->marks)
                    : selection_match(call->hospital, call->filter, usual, error);
    g_clear_pointer(&call->left_out, g_free);
    if (selection && selection_count(selection) == 0 && !call_say_emptied(call, usual, error))
        return NULL;
    return selection && teams_keep_own(call->hospital, selection, &call->left_out, error)
               ? g_steal_pointer(&selection)
               : NULL;
}

bool call_say_emptied(Call *call, StateSet usual, GError **error)
{
    g_autofree char *why = NULL;
    if (!call->marks && !emptied_entries(call->hospital, call->filter, usual, &why, error))
        return false;
    if (why)
        sink_say(call->sink, TONE_WARN, "%s", why);
    return true;
}

char *call_scope(const Call *call)
{
    if (call->marks && selection_count(call->marks) == 1)
        return g_strdup_printf("id:%" G_GINT64_FORMAT, g_array_index(call->marks->ids, Id, 0));
    if (call->marks)
        return text_plural(selection_count(call->marks), "marked entry", "marked entries");
    if (!call->filter)
        return g_strdup_printf("id:%" G_GINT64_FORMAT, call->id);
    g_autofree char *text = filter_to_string(call->filter);
    return *text ? mask_text(hospital_rules(call->hospital)->mask, text) : g_strdup("all");
}

CellContext call_cells(const Call *call)
{
    bool has_clock = call->hospital && hospital_info(call->hospital);
    return (CellContext){
        .now = has_clock ? hospital_now(call->hospital) : g_get_real_time(),
        .zone = call->config->zone,
        .unicode = g_get_charset(NULL),
    };
}
