#include "compare/runner.h"

#include <math.h>

#include "base/cleanup.h"
#include "compare/statistics.h"

#define SMALLEST_SHARE 0.005
#define LARGEST_VOTE 0.1      /* no function has more say than one with this share */
#define AGREEMENT 0.06        /* functions whose changes differ by about this much agree */
#define SAME_MACHINE 0.05     /* a change within about this of none is believed more readily... */
#define SAME_MACHINE_ODDS 2.0 /* ...by this much */
#define SETTLED 0.0005
#define LONE_VOTE 0.7
#define MEDIAN_OF_NORMAL 0.6745
#define SCATTER_STEP 0.005
#define LEAST_SCATTER 0.01
#define UNEVENNESS 0.1 /* a runner that differs does not do so equally for all code */
#define MOST_SCATTER 0.3

enum {
    FEWEST_SAMPLES = 8,
    MOST_WITNESSES = 500, /* more only come from a file whose times do not add up */
    FEWEST_FOR_SCATTER = 8,
    CLIMBING_STEPS = 20,
};

/* A function, or several small ones together, and the logarithm of its change. */
struct witness {
    double change, variance, vote;
};

#define witness_at(witnesses, index) (&g_array_index(witnesses, struct witness, index))

static bool add_witness(GArray *witnesses, const struct side sides[2], double series[2][MAX_RUNS],
                        const double whole[2])
{
    struct witness witness = {.vote = LARGEST_VOTE};
    bool is_sizeable = false;

    for (int i = 0; i < 2; i++) {
        struct estimate time = side_estimate(&sides[i], series[i]);

        if (time.mean * sides[i].runs <= FEWEST_SAMPLES * sides[i].grain)
            return false;
        witness.change += i ? log(time.mean) : -log(time.mean);
        witness.variance += time.variance / (time.mean * time.mean);
        witness.vote = MIN(witness.vote, time.mean / whole[i]);
        is_sizeable |= time.mean > SMALLEST_SHARE * whole[i];
    }
    if (is_sizeable)
        g_array_append_val(witnesses, witness);
    return is_sizeable;
}

static GArray *list_witnesses(const struct pairing *pairing)
{
    CLEANUP(side_clear) struct side old = side_new(pairing->old, CLOCK_CPU, 1);
    CLEANUP(side_clear) struct side new = side_new(pairing->new, CLOCK_CPU, 1);
    const struct side sides[2] = {old, new};
    const double whole[2] = {summary_whole(pairing->old, CLOCK_CPU), summary_whole(pairing->new, CLOCK_CPU)};
    double alone[2][MAX_RUNS], pooled[2][MAX_RUNS] = {{0}};
    GArray *witnesses = g_array_new(FALSE, FALSE, sizeof(struct witness));

    for (uint32_t function = 0; function < pairing->new->functions->len && witnesses->len < MOST_WITNESSES;
         function++) {
        const uint32_t pair[2] = {pairing->old_of[function], function};

        if (pair[0] == NO_FUNCTION)
            continue;
        for (int i = 0; i < 2; i++)
            side_add_times(&sides[i], pair[i], EXTENT_OWN,
                           memset(alone[i], 0, sides[i].runs * sizeof(double)));
        if (add_witness(witnesses, sides, alone, whole))
            continue;
        for (int i = 0; i < 2; i++)
            side_add_times(&sides[i], pair[i], EXTENT_OWN, pooled[i]);
        if (add_witness(witnesses, sides, pooled, whole))
            memset(pooled, 0, sizeof pooled);
    }
    return witnesses;
}

/* From 1, if the witness saw just this change, down to 0. */
static double agreement(const struct witness *witness, double change)
{
    double distance = witness->change - change;

    return exp(-distance * distance / (2 * (2 * witness->variance + AGREEMENT * AGREEMENT)));
}

struct consensus {
    double change, variance;
    double votes, largest_vote;
    guint loudest;
};

/* Moves from `change` to the middle of the witnesses that agree with it. */
static struct consensus climb(const GArray *witnesses, double change)
{
    struct consensus found = {.change = change};

    for (int step = 0; step < CLIMBING_STEPS; step++) {
        struct consensus next = {0};
        double weights = 0;

        for (guint i = 0; i < witnesses->len; i++) {
            const struct witness *witness = witness_at(witnesses, i);
            double agrees = agreement(witness, found.change), vote = agrees * witness->vote;
            double weight = agrees / (witness->variance + LEAST_SCATTER * LEAST_SCATTER);

            weights += weight;
            next.change += weight * witness->change;
            next.votes += vote;
            next.loudest = vote > next.largest_vote ? i : next.loudest;
            next.largest_vote = MAX(next.largest_vote, vote);
        }
        next.change /= weights;
        next.variance = 1 / weights;
        if (fabs(next.change - found.change) < SETTLED)
            return next;
        found = next;
    }
    return found;
}

static struct consensus find_consensus(const GArray *witnesses)
{
    struct consensus best = {0};
    double best_score = 0;

    for (guint i = 0; i < witnesses->len; i++) {
        struct consensus found = climb(witnesses, witness_at(witnesses, i)->change);
        double odds =
            exp(-found.change * found.change / (2 * (SAME_MACHINE * SAME_MACHINE + found.variance)));
        double score = found.votes * (1 + SAME_MACHINE_ODDS * odds);

        if (score > best_score) {
            best = found;
            best_score = score;
        }
    }
    return best;
}

/* Half of the witnesses should lie within the median distance of a normal variable. They are few, so only
 * less than a quarter is taken as a sign of scatter. */
static double measure_scatter(const GArray *witnesses, double change)
{
    double scatter = CLAMP(UNEVENNESS * fabs(change), LEAST_SCATTER, MOST_SCATTER);

    while (witnesses->len >= FEWEST_FOR_SCATTER && scatter < MOST_SCATTER) {
        double near = 0, all = 0;

        for (guint i = 0; i < witnesses->len; i++) {
            const struct witness *witness = witness_at(witnesses, i);
            double distance = fabs(witness->change - change);

            if (distance > MOST_SCATTER) /* the code has changed there */
                continue;
            all += witness->vote;
            near += distance <= MEDIAN_OF_NORMAL * sqrt(witness->variance + scatter * scatter) ? witness->vote
                                                                                               : 0;
        }
        if (near >= all / 4)
            break;
        scatter += SCATTER_STEP;
    }
    return scatter;
}

/* Wall time leaves out the wait for a CPU, and the time that passed does not. Many threads hide it. */
static double crowding_of(const struct summary *summary)
{
    return MAX(summary_elapsed(summary) / MAX(summary_whole(summary, CLOCK_WALL), 1), 1);
}

struct runner runner_estimate(const struct pairing *pairing)
{
    g_autoptr(GArray) witnesses = list_witnesses(pairing);
    struct consensus consensus = find_consensus(witnesses);
    bool is_doubtful =
        consensus.change > 2 * SAME_MACHINE && consensus.largest_vote > LONE_VOTE * consensus.votes;

    /* A function is no witness for itself. */
    if (is_doubtful && witnesses->len > 1)
        consensus = find_consensus(g_array_remove_index(witnesses, consensus.loudest));
    return (struct runner){exp(consensus.change), sqrt(consensus.variance),
                           measure_scatter(witnesses, consensus.change),
                           crowding_of(pairing->new) / crowding_of(pairing->old), is_doubtful};
}
