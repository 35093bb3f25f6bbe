#include "theme.h"

#include "ward/core/embedded.h"
#include "ward/core/error.h"
#include "ward/core/lifecycle.h"
#include "ward/core/names.h"
#include "ward/io/config/config.h"

#include <string.h>

#define STYLE_KEY_ROW(constant, name) {name, INI_TEXT, NULL, NULL},
static const IniKey style_keys[] = {STYLES(STYLE_KEY_ROW){0}};
static const IniSchema schemas[] = {
    {"palette", false, NULL, ""}, {"styles", false, style_keys, NULL}, {0}};

static const char *const flag_names[] = {"bold", "dim", "reverse", "underline", NULL};
static const char *const colour_names[] = {"black",   "red",  "green", "yellow", "blue",
                                           "magenta", "cyan", "white", NULL};

enum { BASIC_COLOURS = 8, FIRST_FIXED = 16, FIRST_GREY = 232, ALL_COLOURS = 256 };

typedef struct {
    int red;
    int green;
    int blue;
} Rgb;

static int cube_level(int step)
{
    return step ? 55 + 40 * step : 0;
}

/* The first sixteen differ between terminals; these values are near enough to judge contrast. */
static Rgb rgb_of(Colour colour)
{
    if (colour < FIRST_FIXED) {
        const int on = colour < BASIC_COLOURS ? 205 : 255;
        return (Rgb){colour & 1 ? on : 0, colour & 2 ? on : 0, colour & 4 ? on : 0};
    }
    if (colour >= FIRST_GREY) {
        const int grey = 8 + 10 * (colour - FIRST_GREY);
        return (Rgb){grey, grey, grey};
    }
    const int cube = colour - FIRST_FIXED;
    return (Rgb){cube_level(cube / 36), cube_level(cube / 6 % 6), cube_level(cube % 6)};
}

static Colour nearest(Rgb wanted, Colour first, Colour end)
{
    Colour best = first;
    int least = G_MAXINT;
    for (Colour colour = first; colour < end; colour++) {
        const Rgb rgb = rgb_of(colour);
        const Rgb off = {rgb.red - wanted.red, rgb.green - wanted.green, rgb.blue - wanted.blue};
        const int distance = off.red * off.red + off.green * off.green + off.blue * off.blue;
        if (distance < least) {
            least = distance;
            best = colour;
        }
    }
    return best;
}

static Colour parse_colour(const char *word)
{
    guint64 number = 0;
    if (g_ascii_strcasecmp(word, "default") == 0)
        return COLOUR_TERMINAL;
    if (names_find(colour_names, word) >= 0)
        return names_find(colour_names, word);
    if (g_ascii_string_to_unsigned(word, 10, 0, ALL_COLOURS - 1, &number, NULL))
        return (Colour)number;
    if (word[0] != '#' || strlen(word) != 7 ||
        !g_ascii_string_to_unsigned(word + 1, 16, 0, 0xffffff, &number, NULL))
        return COLOUR_UNSET;
    const Rgb rgb = {(int)(number >> 16), (int)(number >> 8 & 255), (int)(number & 255)};
    return nearest(rgb, FIRST_FIXED, ALL_COLOURS);
}

#define COLOUR_HINT "black, red, green, yellow, blue, magenta, cyan, white, 0 to 255 or #rrggbb"

/* "bold white on red" */
static bool parse_look(const IniFile *file, const char *style, Look *look, GError **error)
{
    const IniSection *styles = ini_section(file, "styles", NULL);
    const char *text = ini_text(styles, style);
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \t", -1);
    *look = (Look){COLOUR_UNSET, COLOUR_UNSET, 0};
    Colour *next = &look->ink;
    for (GStrv word = words; *word; word++) {
        const int flag = names_find(flag_names, *word);
        if (flag >= 0) {
            look->flags |= SET_OF(flag);
        } else if (g_ascii_strcasecmp(*word, "on") == 0) {
            next = &look->paper;
        } else if (**word) {
            const char *named = ini_text(ini_section(file, "palette", NULL), *word);
            *next = parse_colour(named ? named : *word);
            if (*next == COLOUR_UNSET)
                return ini_fail(
                    styles, style, error,
                    "'%s' is not a colour\nhint: use a name from [palette], " COLOUR_HINT,
                    named ? named : *word);
        }
    }
    return true;
}

static bool overlay(Theme *theme, const char *name, const char *text, gssize length, GError **error)
{
    g_autoptr(IniFile) file = ini_read(name, text, length, schemas, error);
    for (Style style = 0; file && style < STYLE_COUNT; style++) {
        if (ini_has(ini_section(file, "styles", NULL), style_keys[style].name) &&
            !parse_look(file, style_keys[style].name, &theme->looks[style], error))
            return false;
    }
    return file != NULL;
}

static char *own_directory(void)
{
    return g_build_filename(g_get_user_config_dir(), "ward", "themes", NULL);
}

bool theme_load(const char *name, Theme *theme, GError **error)
{
    if (!overlay(theme, "default", embedded_text("themes/default.ini"), -1, error))
        return false;
    const bool is_path = strchr(name, '/') || g_str_has_suffix(name, ".ini");
    g_autofree char *directory = own_directory();
    g_autofree char *path =
        is_path ? g_strdup(name) : g_strdup_printf("%s/%s.ini", directory, name);
    if (is_path || g_file_test(path, G_FILE_TEST_EXISTS)) {
        gssize length = 0;
        g_autofree char *text = config_read_file(path, &length, error);
        return text && overlay(theme, path, text, length, error);
    }
    g_autofree char *built_in = g_strdup_printf("themes/%s.ini", name);
    if (embedded_text(built_in))
        return overlay(theme, name, embedded_text(built_in), -1, error);
    g_auto(GStrv) names = theme_names();
    g_autofree char *hint = names_hint((const char *const *)names, name);
    return error_set(error, ERROR_NOT_FOUND, "there is no theme '%s'\nhint: %s", name, hint);
}

static void add_name(GPtrArray *names, const char *file)
{
    if (!g_str_has_suffix(file, ".ini"))
        return;
    g_autofree char *name = g_strndup(file, strlen(file) - strlen(".ini"));
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_steal_pointer(&name));
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv theme_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (g_str_has_prefix(file->path, "themes/"))
            add_name(names, file->path + strlen("themes/"));
    }
    g_autofree char *directory = own_directory();
    g_autoptr(GDir) own = g_dir_open(directory, 0, NULL);
    for (const char *file; own && (file = g_dir_read_name(own));)
        add_name(names, file);
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

bool theme_colour_header(Theme *theme, const char *colour, int colours, GError **error)
{
    const Colour paper = parse_colour(colour);
    if (paper < 0)
        return error_set(error, ERROR_INVALID,
                         "the config's colour '%s' is not a colour\nhint: use " COLOUR_HINT,
                         colour);
    if (colours < BASIC_COLOURS)
        return true;
    const Rgb rgb = rgb_of(paper);
    const bool is_light = 3 * rgb.red + 6 * rgb.green + rgb.blue > 1200;
    theme->looks[STYLE_HEADER] = (Look){
        .ink = names_find(colour_names, is_light ? "black" : "white"),
        .paper = colours == ALL_COLOURS ? paper : nearest(rgb, 0, BASIC_COLOURS),
        .flags = is_light ? 0 : SET_OF(LOOK_BOLD),
    };
    return true;
}

/* Rounding a rich theme to eight colours would put black on black. */
const char *theme_for_terminal(const char *name, const Theme *theme, int colours)
{
    if (colours < BASIC_COLOURS)
        return "mono";
    for (Style style = 0; colours != ALL_COLOURS && style < STYLE_COUNT; style++) {
        if (MAX(theme->looks[style].ink, theme->looks[style].paper) >= BASIC_COLOURS)
            return g_str_equal(name, "colour-blind") ? "mono" : "default";
    }
    return name;
}
