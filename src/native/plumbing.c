#include "native/plumbing.h"

#include <fnmatch.h>
#include <glib.h>

/* Leading underscores are left out: they come and go between versions. */
static const char *const patterns[] = {
    /* The loop, and the ways into it */
    "PyEval_Eval*",
    "PyEval_Vector",
    "PyEval_Call*",
    "PyEval_Frame*",
    "PyEvalFrame*",
    "PyFrame_Clear*",
    "PyFunction_*[Cc]all*",
    "TAIL_CALL_*",
    "PyJIT_Entry",
    "py_trampoline_evaluator",
    "clear_thread_frame",
    "initialize_locals",
    "function_call",
    "function_code_fastcall",
    "fast_function",
    "call_function",
    "do_call",
    "do_call_core",
    "ext_do_call",
    /* Calls of any object */
    "PyObject_Call*",
    "PyObject_FastCall*",
    "PyObject_MakeTpCall",
    "PyObject_Vectorcall*",
    "PyVectorcall_Call",
    "Py_*[Cc]all*_StackRef*",
    "Py_VectorCall*",
    "PyCFunction_*[Cc]all*",
    "PyMethodDef_RawFastCall*",
    "PyMethodDescr_FastCall*",
    "cfunction_*call*",
    "method_call",
    "method_vectorcall*",
    "methoddescr_call",
    "instancemethod_call",
    "object_vacall",
    "callmethod",
    "call_method",
    "call_unbound*",
    "call_attribute",
    "vectorcall_*",
    "type_call",
    "type_vectorcall",
    "wrapper_call",
    "wrapperdescr_*call",
    "wrap_*",
    "slot_*",
    /* Generators and coroutines */
    "gen_send*",
    "gen_iternext",
    "PyGen_Send",
    "PyGen_am_send",
    "PyIter_Send",
    "PyForIter_*",
    /* Running a module or a thread */
    "builtin_exec",
    "builtin_exec_impl",
    "run_mod",
    "run_eval_code_obj",
    "pyrun_*",
    "PyRun_*",
    "pymain_*",
    "thread_run",
    "t_bootstrap",
    "pythread_wrapper",
};

bool plumbing_has(const char *name)
{
    name += strspn(name, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (*name == *patterns[i] && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}
