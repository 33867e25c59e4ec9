#include "profile/selection.h"

bool selection_takes_state(const struct selection *selection, uint8_t state)
{
    return (selection->idle || state & STATE_RUNNING) && (!selection->gil || state & STATE_HOLDS_GIL);
}
