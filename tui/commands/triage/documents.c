#include "documents.h"

#include "ward/commands/call.h"

#include <string.h>

enum { USUAL_WIDTH = 80 };

const char *const documents_formats[] = {"text", "md", "html", NULL};

bool documents_in_lines(const Call *call)
{
    const char *format = call_text(call, "format");
    return !format || g_str_equal(format, "text");
}

int documents_width(const Call *call)
{
    return call->sink->width > 0 ? call->sink->width : USUAL_WIDTH;
}

void documents_put(Call *call, const Document *document, const Row *row)
{
    if (documents_in_lines(call)) {
        g_autoptr(Rows) lines =
            document_lines(document, documents_width(call), call_cells(call).unicode);
        sink_page(call->sink, row, lines);
        return;
    }
    char *text = g_str_equal(call_text(call, "format"), "md") ? document_markdown(document)
                                                              : document_html(document);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    sink_bytes(call->sink, bytes);
}
