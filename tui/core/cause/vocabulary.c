#include "vocabulary.h"

enum { WORD_MAX = 16 };

/* They keep unrelated messages of one length from passing for one message with data in it. A change
 * here gives failures other shapes, and so needs a new FINGERPRINT_VERSION. */
static const char words[] =
    "a after all already an and any are as at be because been before between but by can cannot "
    "could did do does during each for from had has have if in into is it its least less more most "
    "must no none not of on one only or out over should than that the this to too unable under up "
    "was were when while with within without would "
    "aborted absent allowed bad blank blocked broken busy canceled cancelled closed conflict corrupt "
    "declined defined denied disabled down duplicate empty error errors exceeded exceeds exhausted "
    "exist exists expected expired fail failed failure false forbidden found full illegal "
    "incorrect insufficient invalid large locked long lost malformed many mismatch missing named "
    "negative nil null overflow positive refused rejected required reset short small stale such "
    "timed timeout true unauthorized unavailable undefined unexpected unknown unreachable "
    "unrecognized unsupported valid violates violation wrong "
    "call cast commit connect convert create decode delete deserialize encode fetch find get handle "
    "insert load lookup match open parse process publish read resolve save send serialize set "
    "unmarshal update validate write "
    "argument attribute class code column connection constraint field format index input key length "
    "limit message method object parameter property range record relation request response server "
    "status table type value";

bool vocabulary_has(Span word)
{
    static GHashTable *known;
    if (g_once_init_enter(&known)) {
        GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
        g_autofree char **each = g_strsplit(words, " ", -1);
        for (char **one = each; *one; one++)
            g_hash_table_add(table, *one);
        g_once_init_leave(&known, table);
    }
    char lower[WORD_MAX] = {0};
    if (!word.size || word.size >= sizeof lower || (word.size == 1 && *word.data != 'a'))
        return false;
    memcpy(lower, word.data, word.size);
    lower[0] = g_ascii_tolower(lower[0]);
    return g_hash_table_contains(known, lower);
}
