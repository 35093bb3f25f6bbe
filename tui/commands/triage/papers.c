#include "papers.h"

#include "ward/commands/call.h"

#include <string.h>

enum { USUAL_WIDTH = 80 };

const char *const papers_formats[] = {"text", "md", "html", NULL};

bool papers_in_lines(const Call *call)
{
    const char *format = call_text(call, "format");
    return !format || g_str_equal(format, "text");
}

int papers_width(const Call *call)
{
    return call->sink->width > 0 ? call->sink->width : USUAL_WIDTH;
}

void papers_put(Call *call, const Paper *paper, const Row *row)
{
    if (papers_in_lines(call)) {
        g_autoptr(Rows) lines = paper_lines(paper, papers_width(call), call_cells(call).unicode);
        sink_page(call->sink, row, lines);
        return;
    }
    char *text =
        g_str_equal(call_text(call, "format"), "md") ? paper_markdown(paper) : paper_html(paper);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    sink_bytes(call->sink, bytes);
}
