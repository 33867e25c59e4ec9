/* The limits on input that take gigabytes to reach, without files of that size. */
#include "formats/load.h"
#include "support/profiles.h"

Test(limits, a_pipe_that_never_ends_is_refused)
{
    expect_refusal(in_shell("cat /dev/zero | $P report -"), "more than 1 GiB came through the pipe");
}

Test(limits, tables_that_outgrow_their_file_are_refused)
{
    /* These two bytes are an empty Function, which takes a hundred in memory. */
    expect_refusal(in_shell("yes '*' | tr '\\n' '\\0' | head -c 30M | $P report -"),
                   "its tables take more than 1 GiB");
}

Test(limits, samples_and_stacks_together_have_4_gib)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GError) error = NULL;

    /* Nothing touches these samples, so they take only addresses. */
    profile_keep_samples(profile, ((UINT64_C(4) << 30) - 1) / sizeof(struct sample));
    cr_expect(load_has_room(profile, NULL));
    profile_intern_stack(profile, (struct stack){0});
    cr_assert_not(load_has_room(profile, &error));
    expect_contains(error->message, "more than 4 GiB");
}
