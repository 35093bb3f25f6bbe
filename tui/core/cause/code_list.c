#include "code_list.h"

#include "template_word.h"

/* ISO 4217 and ISO 3166, without the codes that are more often a word, such as ALL and ID. */
static const char currencies[] =
    "AED AFN AMD AOA ARS AUD AZN BAM BBD BDT BGN BHD BMD BND BOB BRL BSD BWP BYN BZD CAD CDF CHF "
    "CLP CNY COP CRC CZK DKK DOP DZD EGP ETB EUR FJD GBP GEL GHS GTQ HKD HNL HRK HUF IDR ILS INR "
    "IQD IRR ISK JMD JOD JPY KES KGS KHR KRW KWD KZT LAK LBP LKR MAD MDL MKD MMK MNT MUR MVR MXN "
    "MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SEK SGD "
    "THB TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND XAF XCD XOF XPF ZAR ZMW ";
static const char countries[] =
    "AE AR AT AU BD BE BG BR CA CH CL CN CO CY CZ DE DK DZ EC EE EG ES FI FR GB GH GR HK HR HU IE "
    "IL IN IS IT JP KE KR KW KZ LK LT LU LV MA MT MX MY NG NL NO NZ PE PH PL PT QA RO RS RU SA SE "
    "SG SI SK TH TN TR TW UA UK US UY VE VN ZA ";

static bool is_listed(Span code, const char *list, size_t size)
{
    for (; code.size == size && *list; list += size + 1) {
        if (*list == *code.data && memcmp(list, code.data, size) == 0)
            return true;
    }
    return false;
}

static const char *list_of_one(Span word)
{
    if (g_ascii_islower(*word.data)) {
        const bool is_locale = word.size == strlen("de-AT") && strchr("-_", word.data[2]) &&
                               is_listed(span_skip(word, 3), countries, 2);
        return is_locale ? "<locale>" : NULL;
    }
    if (is_listed(word, currencies, 3))
        return "<currency>";
    if (is_listed(word, countries, 2))
        return "<country>";
    const Span area = span_head(word, span_index(word, '/'));
    if (area.size < word.size && word_is_one_of(area, WORDS("africa", "america", "asia", "atlantic",
                                                            "australia", "europe", "pacific")))
        return "<zone>";
    return NULL;
}

const char *code_list_of(Span place)
{
    const char *found = NULL;
    while (place.size) {
        size_t size = 0;
        while (size < place.size && !strchr("'\", ", place.data[size]))
            size++;
        const char *list = size ? list_of_one(span_head(place, size)) : found;
        if (size && (!list || (found && list != found)))
            return NULL;
        found = list;
        place = span_skip(place, size + 1);
    }
    return found;
}
