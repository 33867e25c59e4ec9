/* A PEP 523 hook that counts frames and passes them on, for CPython 3.6 and later. It needs no headers.
 * examples/eval_hook.py builds, loads and exercises it. */

/* Up to 3.8 the arguments are (frame, throwflag); then (thread, frame, throwflag). Passing on three words
 * serves both. */
typedef void *evaluator(void *first, void *second, void *third);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): CPython's names */
evaluator _PyEval_EvalFrameDefault;
void *PyInterpreterState_Head(void);
__attribute__((weak)) void _PyInterpreterState_SetEvalFrameFunc(void *interpreter, evaluator *hook);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void set_hook(int on);
long frames_evaluated;

static void *counting_hook(void *first, void *second, void *third)
{
    void *result = _PyEval_EvalFrameDefault(first, second, third);

    frames_evaluated++;
    return result;
}

/* Call it with the GIL. */
void set_hook(int on)
{
    evaluator *wanted = on ? counting_hook : _PyEval_EvalFrameDefault;
    evaluator **slot = PyInterpreterState_Head();

    if (_PyInterpreterState_SetEvalFrameFunc) {
        _PyInterpreterState_SetEvalFrameFunc(slot, wanted);
        return;
    }
    /* Before 3.9 the hook is a plain member of the interpreter state. */
    while (*slot != _PyEval_EvalFrameDefault && *slot != counting_hook)
        slot++;
    *slot = wanted;
}
