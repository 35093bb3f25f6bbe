#include "ward/console/style.h"

#include <langinfo.h>
#include <string.h>

Style style_of_tone(Tone tone)
{
    static const Style styles[] = {
        [TONE_PLAIN] = STYLE_TEXT, [TONE_HEADING] = STYLE_HEADING, [TONE_QUIET] = STYLE_QUIET,
        [TONE_GOOD] = STYLE_GOOD,  [TONE_WARN] = STYLE_WARN,       [TONE_BAD] = STYLE_BAD,
    };
    return styles[tone];
}

Style style_of_word(const char *word)
{
    static const struct {
        Style style;
        const char *words[12];
    } groups[] = {
        {STYLE_GOOD, {"resolved", "done", "ok", "alive", "accepted", "approved"}},
        {STYLE_ACCENT, {"queued", "sent", "running", "checking"}},
        {STYLE_WARN, {"held", "pending", "paused", "warn", "waiting", "new", "NEW", "lagging"}},
        {STYLE_BAD,
         {"parked", "poison", "out", "error", "failed", "firing", "dead", "spike", "SPIKE"}},
        {STYLE_QUIET, {"discarded", "cancelled", "expired", "silenced", "unknown"}},
    };
    for (size_t i = 0; word && i < G_N_ELEMENTS(groups); i++) {
        if (g_strv_contains(groups[i].words, word))
            return groups[i].style;
    }
    return STYLE_TEXT;
}

bool glyph_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

const char *glyph(Glyph which)
{
    static const char *const glyphs[GLYPH_COUNT][2] = {
        [GLYPH_UP] = {"^", "▲"},           [GLYPH_DOWN] = {"v", "▼"},
        [GLYPH_ARROW] = {">", "→"},        [GLYPH_DOT] = {"-", "·"},
        [GLYPH_ELLIPSIS] = {"~", "…"},     [GLYPH_FULL] = {"#", "█"},
        [GLYPH_DENSE] = {"=", "▓"},        [GLYPH_MEDIUM] = {"x", "▒"},
        [GLYPH_LIGHT] = {".", "░"},        [GLYPH_HORIZONTAL] = {"-", "─"},
        [GLYPH_VERTICAL] = {"|", "│"},     [GLYPH_TOP_LEFT] = {"+", "┌"},
        [GLYPH_TOP_RIGHT] = {"+", "┐"},    [GLYPH_BOTTOM_LEFT] = {"+", "└"},
        [GLYPH_BOTTOM_RIGHT] = {"+", "┘"}, [GLYPH_AXIS] = {"|", "┤"},
        [GLYPH_THUMB] = {"#", "┃"},
    };
    return glyphs[which][glyph_unicode()];
}

const char *glyph_rising(int eighths)
{
    static const char *const cells[2][9] = {{" ", "_", ".", ".", ":", ":", "=", "#", "#"},
                                            {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    return cells[glyph_unicode()][CLAMP(eighths, 0, 8)];
}

const char *glyph_widening(int eighths)
{
    static const char *const cells[2][9] = {{" ", ".", ".", ".", ":", ":", ":", "#", "#"},
                                            {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"}};
    return cells[glyph_unicode()][CLAMP(eighths, 0, 8)];
}
