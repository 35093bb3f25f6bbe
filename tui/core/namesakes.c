#include "ward/core/namesakes.h"

#include "ward/core/text.h"

#include <string.h>

enum { MOST_WORDS = 48 };

static const char SEPARATORS[] = "./:_- ";

struct Namesakes {
    const char *ellipsis;
    GHashTable *names;
    GHashTable *holders; /* from a word to the set of names that have it */
    GHashTable *cuts;    /* from "WIDTH NAME" to the answer, since a screen asks at each drawing */
};

typedef struct {
    const char *start;
    const char *end;
    GHashTable *holders; /* borrowed */
    bool kept;
    bool tried;
} Word;

typedef struct {
    Word at[MOST_WORDS];
    int count;
} Words;

Namesakes *namesakes_new(const char *ellipsis)
{
    Namesakes *namesakes = g_new(Namesakes, 1);
    *namesakes = (Namesakes){
        ellipsis, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return namesakes;
}

void namesakes_free(Namesakes *namesakes)
{
    g_hash_table_unref(namesakes->cuts);
    g_hash_table_unref(namesakes->holders);
    g_hash_table_unref(namesakes->names);
    g_free(namesakes);
}

static bool ends_word(const char *at)
{
    return !*at || strchr(SEPARATORS, *at) || (g_ascii_isupper(*at) && g_ascii_islower(at[-1]));
}

static Words words_of(Namesakes *namesakes, const char *name)
{
    Words words = {0};
    for (const char *at = name; *(at += strspn(at, SEPARATORS));) {
        Word *word = &words.at[words.count++];
        word->start = at++;
        while (words.count == MOST_WORDS ? *at != '\0' : !ends_word(at))
            at++;
        word->end = at;
        g_autofree char *text = g_strndup(word->start, (gsize)(at - word->start));
        word->holders = g_hash_table_lookup(namesakes->holders, text);
        if (!word->holders) {
            word->holders = g_hash_table_new(NULL, NULL);
            g_hash_table_insert(namesakes->holders, g_steal_pointer(&text), word->holders);
        }
    }
    return words;
}

bool namesakes_have(const Namesakes *namesakes, const char *name)
{
    return g_hash_table_contains(namesakes->names, name);
}

void namesakes_add(Namesakes *namesakes, const char *name)
{
    if (namesakes_have(namesakes, name))
        return;
    char *own = g_strdup(name);
    g_hash_table_add(namesakes->names, own);
    g_hash_table_remove_all(namesakes->cuts);
    const Words words = words_of(namesakes, own);
    for (int i = 0; i < words.count; i++)
        g_hash_table_add(words.at[i].holders, own);
}

static char *join_kept(const Words *words, const char *ellipsis)
{
    GString *out = g_string_new(NULL);
    for (int i = 0; i < words->count; i++) {
        const Word *word = &words->at[i];
        const bool follows = i > 0 && word[-1].kept;
        const char *from = follows ? word[-1].end : word->start;
        if (word->kept)
            g_string_append_len(out, from, word->end - from);
        else if (follows || i == 0)
            g_string_append(out, ellipsis);
    }
    return g_string_free(out, false);
}

static guint count_holders(const Word *word, const GPtrArray *rivals)
{
    guint count = 0;
    for (guint i = 0; i < rivals->len; i++)
        count += g_hash_table_contains(word->holders, rivals->pdata[i]);
    return count;
}

static bool joins_kept(const Words *words, const Word *word)
{
    return (word > words->at && word[-1].kept) ||
           (word + 1 < words->at + words->count && word[1].kept);
}

/* The untried word that the fewest rivals have; among equals the rarest, and then the first. One
 * that every rival has must join a word that is kept, or the name would fall to pieces. */
static Word *most_telling(Words *words, const GPtrArray *rivals, bool is_first)
{
    Word *best = NULL;
    guint64 least = G_MAXUINT64;
    for (Word *word = words->at; word < words->at + words->count; word++) {
        if (word->tried)
            continue;
        const guint64 shared = count_holders(word, rivals);
        const guint64 rank = shared << 32 | g_hash_table_size(word->holders);
        if (rank < least && (is_first || shared < rivals->len || joins_kept(words, word))) {
            least = rank;
            best = word;
        }
    }
    return best;
}

/* Long words that look alike mostly differ at their ends. */
static char *tail_of(const Word *word, int width, const char *ellipsis)
{
    g_autofree char *text = g_strndup(word->start, (gsize)(word->end - word->start));
    const char *rest = text;
    while (*rest && text_width(rest) + text_width(ellipsis) > width)
        rest = g_utf8_next_char(rest);
    return g_strconcat(ellipsis, rest, NULL);
}

static char *shorten(Namesakes *namesakes, const char *name, int width)
{
    Words words = words_of(namesakes, name);
    g_autoptr(GPtrArray) rivals = g_ptr_array_new();
    GHashTableIter names;
    g_hash_table_iter_init(&names, namesakes->names);
    for (gpointer other = NULL; g_hash_table_iter_next(&names, &other, NULL);)
        g_ptr_array_add(rivals, other);

    char *best = NULL;
    for (Word *word = NULL; (word = most_telling(&words, rivals, !best));) {
        word->tried = word->kept = true;
        g_autofree char *text = join_kept(&words, namesakes->ellipsis);
        word->kept = text_width(text) <= width;
        if (!word->kept && !best)
            return tail_of(word, width, namesakes->ellipsis);
        if (!word->kept && count_holders(word, rivals) == rivals->len)
            break;
        if (!word->kept)
            continue;
        g_free(best);
        best = g_steal_pointer(&text);
        for (guint i = rivals->len; i-- > 0;) {
            if (!g_hash_table_contains(word->holders, rivals->pdata[i]))
                g_ptr_array_remove_index_fast(rivals, i);
        }
    }
    return best ? best : text_cut(name, width, namesakes->ellipsis);
}

char *namesakes_cut(Namesakes *namesakes, const char *name, int width)
{
    namesakes_add(namesakes, name);
    if (text_width(name) <= width || width <= text_width(namesakes->ellipsis))
        return text_cut(name, width, namesakes->ellipsis);
    g_autofree char *key = g_strdup_printf("%d %s", width, name);
    char *cut = g_hash_table_lookup(namesakes->cuts, key);
    if (!cut) {
        cut = shorten(namesakes, name, width);
        g_hash_table_insert(namesakes->cuts, g_steal_pointer(&key), cut);
    }
    return g_strdup(cut);
}

char *namesakes_cut_middle(const char *text, int width, const char *ellipsis)
{
    if (text_width(text) <= width || width <= text_width(ellipsis))
        return text_cut(text, width, ellipsis);
    g_autofree char *head = text_cut(text, width / 3 + text_width(ellipsis), ellipsis);
    const int room = width - text_width(head);
    /* No character is narrower than one column but a mark, so start that many back. */
    const char *tail = text + strlen(text);
    for (int i = 0; i < room && tail > text; i++)
        tail = g_utf8_prev_char(tail);
    while (*tail && (text_width(tail) > room || g_unichar_ismark(g_utf8_get_char(tail))))
        tail = g_utf8_next_char(tail);
    return g_strconcat(head, tail, NULL);
}
