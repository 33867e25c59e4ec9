/* What glibc does with files and libraries of the machine, the static program must do without. */
#pragma once

/* Defines what the linker calls in place of `name`. The Makefile finds these and passes --wrap for each. */
#define WRAP(type, name, parameters)                                                                         \
    type wrap_##name parameters __asm__("__wrap_" #name);                                                    \
    type wrap_##name parameters

/* Declares glibc's own as real_NAME. */
#define REAL(type, name, parameters) type real_##name parameters __asm__("__real_" #name)
