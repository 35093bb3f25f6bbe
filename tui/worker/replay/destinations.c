#include "destinations.h"

#include "ward/store/approval/frozen.h"
#include "ward/transport/hook/hook_target.h"

bool destinations_hold(Hospital *hospital, Targets *targets, Id batch, bool *same, GError **error)
{
    g_autoptr(Rows) hooks = frozen_hooks(hospital, batch, error);
    *same = true;
    for (guint i = 0; hooks && i < hooks->len && *same; i++) {
        const BatchHook *hook = batch_hook_at(hooks, i);
        const Target *target = targets_get(targets, (TargetName){hook->transport, "", hook->name});
        if (!target)
            continue;
        g_auto(HookDestination) destination = hook_destination(hook_target_spec(target));
        if (!frozen_hold(hospital, hook, &destination, same, error))
            return false;
    }
    return hooks != NULL;
}
