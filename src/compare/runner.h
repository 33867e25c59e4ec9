/* How the machine of the new summary compares with that of the old: the change that most functions share. */
#pragma once

#include "compare/pairing.h"

struct runner {
    double slowness; /* 1.2 if the same work takes 20% more CPU time */
    double error;    /* of that, as a share */
    double scatter;  /* how far functions stray from it, beyond their noise between runs, as a share */
    /* 2 if the new runs waited for a CPU as long as they ran, and the old ones did not wait. */
    double crowding;
    /* One function has nearly all the time and became slower, and the rest is too little to say whether the
     * machine did. */
    bool is_doubtful;
};

struct runner runner_estimate(const struct pairing *pairing);
