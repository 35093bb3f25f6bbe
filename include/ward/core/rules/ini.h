/* The one reader of INI text: rules, config, themes and keys. A table says which sections and keys
 * exist, and the reader checks and converts every value. Errors are ERROR_INVALID, start with
 * "file:line: ", and never quote an INI_TEXT value, which may be a secret. */
#pragma once

#include "ward/core/types.h"

enum { INI_MOST_BYTES = 1024 * 1024, INI_LONGEST_LINE = 16 * 1024 };

/* Each comment names what the type fills in an IniValue, besides text. */
typedef enum {
    INI_TEXT,
    INI_NAME,      /* nothing, but text has no spaces and a comment may follow it */
    INI_REGEX,     /* nothing, but text compiles */
    INI_LIST,      /* list, split at commas */
    INI_CHOICE,    /* integer: an index into choices */
    INI_CHOICES,   /* list, spelled as in choices; integer: a bit for each */
    INI_BOOL,      /* integer: 0 or 1 */
    INI_COUNT,     /* integer: 0 to INT32_MAX */
    INI_NUMBER,    /* number, not negative */
    INI_PERCENT,   /* number: 0 to 100 */
    INI_DURATION,  /* integer: a Duration */
    INI_LIMIT,     /* integer: a Duration, or NONE for "never" and "forever" */
    INI_DURATIONS, /* durations */
} IniType;

typedef struct {
    const char *name;
    IniType type;
    const char *fallback;       /* the default, as it would be typed; or NULL */
    const char *const *choices; /* ended by NULL */
} IniKey;

typedef struct {
    const char *kind;   /* "" for keys that stand before any section */
    bool labelled;      /* [kind LABEL] rather than [kind]; a kind may have a row for each */
    const IniKey *keys; /* ended by a NULL name; or NULL */
    const char *open; /* other keys that start with this are INI_TEXT; "" for all, NULL for none */
} IniSchema;

typedef struct {
    const IniKey *key; /* NULL for an open key */
    char *name;        /* as in the table; an open key's is as typed */
    int line;          /* 0 for a default */
    char *text;        /* without the quotes around it */
    int64_t integer;
    double number;
    char **list;
    GArray *durations; /* of Duration */
} IniValue;

typedef struct {
    const IniSchema *schema;
    const char *file;
    char *label;       /* NULL unless labelled */
    int line;          /* 0 for a plain section that the file leaves out */
    GPtrArray *values; /* of IniValue: in file order, then the defaults */
} IniSection;

typedef struct {
    char *name;
    GPtrArray *sections; /* of IniSection: in file order, then the plain ones left out */
} IniFile;

/* schemas ends with a NULL kind and must outlive the result. length is -1 for a C string. */
IniFile *ini_read(const char *name, const char *text, gssize length, const IniSchema *schemas,
                  GError **error);
void ini_free(IniFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IniFile, ini_free)

/* Lookups ignore letter case and borrow from the file. With a NULL label, ini_section() finds the
 * plain section, which always exists. */
const IniSection *ini_section(const IniFile *file, const char *kind, const char *label);
/* NULL when the key is neither set nor has a default. */
const IniValue *ini_value(const IniSection *section, const char *name);
/* NULL when absent or empty. */
const char *ini_text(const IniSection *section, const char *name);
const char *const *ini_list(const IniSection *section, const char *name);
int64_t ini_integer(const IniSection *section, const char *name, int64_t absent);
double ini_number(const IniSection *section, const char *name, double absent);
/* Whether the file itself sets the key. */
bool ini_has(const IniSection *section, const char *name);

/* The trimmed items between commas, as for INI_LIST. Commas inside braces belong to the item, as in
 * the regex ^a{1,3}. Owned by the caller. */
char **ini_split(const char *text);

/* For the caller's own checks: sets an error at the line of that key, or of the section when name
 * is NULL or not set. Returns false. */
bool ini_fail(const IniSection *section, const char *name, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
