#include "ward/console/keymap.h"

#include "errands/program_words.h"
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/embedded.h"
#include "ward/core/names.h"

#include "ward/console/request.h"
#include <stddef.h>
#include <string.h>

static void clear_binding(gpointer binding)
{
    g_free(((Binding *)binding)->line);
}

const Binding *keymap_at(const Keymap *keymap, guint index)
{
    return &g_array_index(keymap, Binding, index);
}

/* Whether it is bound to that request or, given REQUEST_NONE, to that command line. */
static bool keymap_binds(const Binding *binding, Request request, const char *line)
{
    return binding->request == request && g_strcmp0(binding->line, line) == 0;
}

const Command *keymap_command(const char *line)
{
    const Command *command = NULL;
    for (guint i = 0; (command = commands_at(i)); i++) {
        const size_t length = strlen(command->name);
        if (strncmp(line, command->name, length) == 0 && (!line[length] || line[length] == ' '))
            break;
    }
    return command;
}

/* Adds a copy for each of keys, or with no keys one that only overrides the default. */
static bool add_keys(Keymap *keymap, Binding binding, const char *line, const char *keys,
                     GError **error)
{
    g_auto(GStrv) names = g_strsplit_set(keys && *keys ? keys : "none", " \t", -1);
    for (GStrv name = names; *name; name++) {
        if (!**name)
            continue;
        binding.key = input_key_parse(*name);
        if (!binding.key && g_ascii_strcasecmp(*name, "none") != 0)
            return error_set(error, ERROR_INVALID,
                             "'%s' is not a key that can be bound\n"
                             "hint: part keys by spaces, and name them like j, J, ctrl-r, f5, pgdn",
                             *name);
        binding.line = g_strdup(line);
        g_array_append_val(keymap, binding);
    }
    return true;
}

static bool add(Keymap *keymap, const char *action, const char *keys, bool is_own, GError **error)
{
    const int request = names_find(request_names, action);
    const Command *command = request < 0 ? keymap_command(action) : NULL;
    if (request < 0 && is_own && (!command || command->shell_only)) {
        g_autofree char *hint = names_hint(request_names, action);
        return error_set(error, ERROR_INVALID,
                         "'%s' is no request, nor a command of the console\n"
                         "hint: write `action = keys`; %s",
                         action, hint);
    }
    const Binding binding = {.request = request < 0 ? REQUEST_NONE : (Request)request,
                             .command = command,
                             .is_own = is_own};
    return add_keys(keymap, binding, request < 0 ? action : NULL, keys, error);
}

static bool add_program(Keymap *keymap, const IniSection *program, GError **error)
{
    const guint first = keymap->len;
    const Binding binding = {.request = REQUEST_NONE, .program = program, .is_own = true};
    g_autofree char *line = g_strdup_printf("[command %s]", program->label);
    g_autoptr(GError) problem = NULL;
    if (!program_check(program, error))
        return false;
    if (!add_keys(keymap, binding, line, ini_text(program, "key"), &problem))
        return ini_fail(program, "key", error, "%s", problem->message);
    for (guint i = 0; i < first; i++) {
        for (guint own = first; own < keymap->len; own++) {
            const Binding *other = keymap_at(keymap, i);
            if (other->key && other->key == keymap_at(keymap, own)->key)
                return ini_fail(program, "key", error, "key: the config also gives it to %s",
                                other->line ? other->line : request_names[other->request]);
        }
    }
    return true;
}

/* The config takes from the defaults both the actions and the keys that it names. */
static bool is_overridden(const Keymap *keymap, const Binding *binding)
{
    for (guint i = 0; i < keymap->len && keymap_at(keymap, i)->is_own; i++) {
        const Binding *own = keymap_at(keymap, i);
        if (own->key == binding->key || keymap_binds(own, binding->request, binding->line))
            return true;
    }
    return false;
}

static bool add_defaults(Keymap *keymap, GError **error)
{
    static const IniSchema schemas[] = {{"keys", false, NULL, ""}, {0}};
    g_autoptr(IniFile) file =
        ini_read("keys.ini", embedded_text("tui/console/keys.ini"), -1, schemas, error);
    if (!file)
        return false;
    const GPtrArray *values = ini_section(file, "keys", NULL)->values;
    for (guint i = 0; i < values->len; i++) {
        const IniValue *value = values->pdata[i];
        if (!add(keymap, value->name, value->text, false, error))
            return false;
    }
    return true;
}

Keymap *keymap_load(const Config *config, GError **error)
{
    g_autoptr(GArray) keymap = g_array_new(FALSE, FALSE, sizeof(Binding));
    g_array_set_clear_func(keymap, clear_binding);
    for (guint i = 0; i < config->keys->len; i++) {
        const ConfigPair *pair = &g_array_index(config->keys, ConfigPair, i);
        if (!add(keymap, pair->name, pair->value, true, error)) {
            g_prefix_error(error, "%s:%d: ", config->path, pair->line);
            return NULL;
        }
    }
    for (guint i = 0; i < config->file->sections->len; i++) {
        const IniSection *section = config->file->sections->pdata[i];
        if (g_str_equal(section->schema->kind, "command") && !add_program(keymap, section, error))
            return NULL;
    }
    if (!add_defaults(keymap, error))
        return NULL;
    for (guint i = keymap->len; i-- > 0;) {
        const Binding *binding = keymap_at(keymap, i);
        if (!binding->key || (!binding->is_own && is_overridden(keymap, binding)))
            g_array_remove_index(keymap, i);
    }
    return g_steal_pointer(&keymap);
}

char *keymap_keys(const Keymap *keymap, Request request, const char *line, int most)
{
    GString *keys = g_string_new(NULL);
    for (guint i = 0; i < keymap->len && most > 0; i++) {
        if (!keymap_binds(keymap_at(keymap, i), request, line))
            continue;
        g_autofree char *name = input_key_name(keymap_at(keymap, i)->key);
        g_string_append_printf(keys, "%s%s", keys->len ? " " : "", name);
        most--;
    }
    return g_string_free(keys, keys->len == 0);
}

#define NAME(constant, name, scope, help) name,
#define HELP(constant, name, scope, help) help,
#define SCOPE(constant, name, scope, help) SCOPE_##scope,

const char *const request_names[] = {REQUESTS(NAME) NULL};
const char *const request_helps[] = {REQUESTS(HELP)};
const RequestScope request_scopes[] = {REQUESTS(SCOPE)};
