/* The python command, for linking in odd ways. It needs no header of Python's. */
#include <sys/prctl.h>

int Py_BytesMain(int argc, char **argv);

/* A program that names a library's variables gets copies of them, and the library then uses those. */
extern char PyCode_Type, PyFrame_Type, _PyRuntime; /* NOLINT(bugprone-reserved-identifier,cert-*) */
static volatile char sink;

int main(int argc, char **argv)
{
    sink = (char)(PyCode_Type + PyFrame_Type + _PyRuntime);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return Py_BytesMain(argc, argv);
}
