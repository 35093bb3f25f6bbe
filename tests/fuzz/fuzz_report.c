/* The input is a line for `ward admit`. It is refused with a reason, or can be stored. */
#include "fuzzing.h"
#include "ward/core/letter/admission.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Report) report = report_parse((Span){(const char *)data, size}, &error);
    g_assert(!report != !error);
    /* The database refuses a NUL in the context, and `ward admit` names the line. */
    if (!report || span_has((Span){(const char *)data, size}, "\\u0000"))
        return 0;
    g_autoptr(Record) record = report_record(report);
    g_autofree char *context = report_context(report);
    g_autofree char *receipt = report_receipt(report);
    g_autofree char *work = report_work(report);
    check_letter(&(Letter){.source_name = "direct",
                           .record = record,
                           .reported = true,
                           .context = context,
                           .receipt = receipt,
                           .work = work});
    return 0;
}
