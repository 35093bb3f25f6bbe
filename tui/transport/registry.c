#include "ward/store/hospital/transports.h"
#include "ward/transport/transport.h"

/* X(name) stands for `name_transport`, in the folder of that name. */
/* clang-format off */
#define TRANSPORTS(X) \
    X(kafka) \
    X(rabbitmq) \
    X(sqs) \
    X(direct) \
    X(table) \
    X(bullmq) \
    X(hook)
/* clang-format on */

#define DECLARE(name) extern const Transport name##_transport;
TRANSPORTS(DECLARE)

#define ADDRESS(name) &name##_transport,
const Transport *const transports[] = {TRANSPORTS(ADDRESS) NULL};

static const char *const trait_names[] = {
    [TRAIT_CLUSTERS] = "clusters",   [TRAIT_DEFAULT] = "default",
    [TRAIT_LANES] = "lanes",         [TRAIT_DEPTH] = "depth",
    [TRAIT_ONLY_COPY] = "only-copy", [TRAIT_ONE_READER] = "one-reader",
    [TRAIT_IN_PLACE] = "in-place",   [TRAIT_INBOX] = "inbox",
    [TRAIT_CALLS] = "calls",         [TRAIT_NAMED] = "named",
    [TRAIT_REQUEUES] = "requeues",
};

const Transport *transport_named(const char *name)
{
    const Transport *const *each = transports;
    while (*each && g_strcmp0((*each)->name, name) != 0)
        each++;
    return *each;
}

const Transport *transport_of(const ClusterConfig *cluster)
{
    const Transport *const *each = transports;
    while (*each && g_strcmp0((*each)->section.kind, cluster->kind) != 0)
        each++;
    return *each;
}

const Transport *transport_with(Trait trait)
{
    const Transport *const *each = transports;
    while (*each && !SET_HAS((*each)->traits, trait))
        each++;
    return *each;
}

bool transport_has(const char *name, Trait trait)
{
    const Transport *transport = transport_named(name);
    return transport && SET_HAS(transport->traits, trait);
}

const SectionKind *const *transport_sections(void)
{
    static const SectionKind *kinds[G_N_ELEMENTS(transports)];
    static gsize listed;
    if (g_once_init_enter(&listed)) {
        const SectionKind **next = kinds;
        for (const Transport *const *each = transports; *each; each++) {
            if ((*each)->section.address)
                *next++ = &(*each)->section;
        }
        g_once_init_leave(&listed, true);
    }
    return kinds;
}

bool transport_register_all(Hospital *hospital, GError **error)
{
    for (const Transport *const *each = transports; *each; each++) {
        const char *traits[G_N_ELEMENTS(trait_names) + 1] = {0};
        const char **next = traits;
        for (Trait trait = 0; trait < G_N_ELEMENTS(trait_names); trait++) {
            if (SET_HAS((*each)->traits, trait))
                *next++ = trait_names[trait];
        }
        const TransportFacts facts = {(*each)->name,         (*each)->noun,      traits,
                                      (*each)->name_pattern, (*each)->name_hint, (*each)->window};
        if (!transports_register(hospital, &facts, error))
            return false;
    }
    return true;
}
