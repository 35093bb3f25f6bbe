/* Any bytes parse as a trace, and split and join to the same bytes. */
#include "fuzzing.h"
#include "ward/core/cause/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) trace = g_bytes_new(data, size);
    TraceSummary summary = trace_parse(span_of_bytes(trace));
    trace_amend(span_of_bytes(trace), &summary);
    g_assert(trace_whole_lines(span_of_bytes(trace)).size <= size);
    g_autofree char *frame = frame_name(&summary.frame, UINT8_MAX);
    g_assert(!frame || g_utf8_validate(frame, -1, NULL));

    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) messages = NULL;
    trace_split(trace, &frames, &messages);
    g_autoptr(GBytes) joined = trace_join(frames, messages);
    g_assert(joined && g_bytes_equal(joined, trace));
    return 0;
}
