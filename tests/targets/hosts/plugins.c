/* A program that loads interpreters as plug-ins. Its arguments are steps:
 *   run LIBRARY HOME CODE     load the library, and run the code on a new thread
 *   apart LIBRARY HOME CODE   the same in a namespace of its own, so that one file can be loaded twice
 *   load LIBRARY              only load it
 *   map FILE                  map all of a file as code
 *   loose                     make all that is mapped from now on executable, as old kernels may
 *   wait                      wait for a line
 *   leave                     end the main thread */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <unistd.h>

static sem_t initialized;

static void *run(void *data)
{
    char **step = data;

    setenv("PYTHONHOME", step[2], 1);

    void *library =
        strcmp(step[0], "apart") ? dlopen(step[1], RTLD_NOW) : dlmopen(LM_ID_NEWLM, step[1], RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    ((void (*)(int))dlsym(library, "Py_InitializeEx"))(0);
    sem_post(&initialized);
    exit(((int (*)(const char *, void *))dlsym(library, "PyRun_SimpleStringFlags"))(step[3], NULL));
}

static void map(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
        err(1, "%s", path);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&initialized, 0, 0);
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (!strcmp(*step, "wait")) {
            while (getchar() > '\n')
                continue;
        } else if (!strcmp(*step, "leave")) {
            pthread_exit(NULL);
        } else if (!strcmp(*step, "loose")) {
            personality(READ_IMPLIES_EXEC);
        } else if (!strcmp(*step, "map")) {
            map(*++step);
        } else if (!strcmp(*step, "load")) {
            puts(dlopen(*++step, RTLD_NOW) ? "loaded" : dlerror());
            fflush(stdout);
        } else {
            pthread_create(&thread, NULL, run, step);
            sem_wait(&initialized);
            step += 3;
        }
    }
    pause();
}
