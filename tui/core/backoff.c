#include "ward/core/backoff.h"

#include <math.h>

/* Keeps a growing delay, and the time that it is added to, within 64 bits. */
#define LONGEST_DELAY (36525 * G_TIME_SPAN_DAY)

const char *const backoff_kind_names[] = {
    "continuous", "times", "schedule", "linear", "exponential", "random", "delays", "abort", NULL,
};

/* Every kind is (first + step * n) * factor^n, for the n attempts that came before. */
typedef struct {
    double first;
    double step;
    double factor;
} Curve;

static Curve curve_of(const Backoff *backoff, int64_t attempt, double random)
{
    Curve curve = {.first = (double)backoff->delay, .step = 0, .factor = 1};
    if (backoff->kind == BACKOFF_LINEAR)
        curve.step = (double)backoff->step;
    else if (backoff->kind == BACKOFF_EXPONENTIAL)
        curve.factor = backoff->factor;
    else if (backoff->kind == BACKOFF_DELAYS)
        curve.first = (double)g_array_index(backoff->delays, Duration, attempt - 1);
    else if (backoff->kind == BACKOFF_RANDOM)
        curve.first =
            (double)backoff->min_delay + random * (double)(backoff->max_delay - backoff->min_delay);
    return curve;
}

static bool is_exhausted(const Backoff *backoff, int64_t attempt)
{
    return backoff->kind == BACKOFF_ABORT ||
           (backoff->max_attempts != NONE && attempt > backoff->max_attempts) ||
           (backoff->kind == BACKOFF_DELAYS && attempt > backoff->delays->len);
}

Duration backoff_delay(const Backoff *backoff, int64_t attempt, double random)
{
    attempt = MAX(attempt, 1);
    if (is_exhausted(backoff, attempt))
        return NONE;
    const Curve curve = curve_of(backoff, attempt, random);
    const double before = (double)(attempt - 1);
    const double base = curve.first + curve.step * before;
    const double grown = base > 0 ? base * pow(curve.factor, before) : 0;
    const Duration cap = backoff->max_delay == NONE ? LONGEST_DELAY : backoff->max_delay;
    /* Jitter comes after the cap, so that entries which reached it stay spread out. */
    return llround(fmin(grown, (double)cap) * (1 - random * backoff->jitter / 100));
}
