/* The Debian package. */
#include <glob.h>

#include "install/installed.h"

static const char *package(void)
{
    glob_t found;

    if (glob(built("deb/pyframetop_*.deb"), 0, NULL, &found) != 0) {
        cr_assert_not(g_getenv("CI"), "CI needs the package");
        cr_skip_test("the package was not built: that takes debhelper");
    }

    const char *path = format("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

Test(deb, passes_lintian)
{
    struct outcome lintian = run(WORDS("lintian", "--allow-root", "--fail-on", "error,warning", package()));

    cr_expect_eq(lintian.status, 0, "%s%s", lintian.out, lintian.err);
}

Test(deb, holds_a_program_that_works_and_has_the_distributions_flags)
{
    const char *program = scratch("root/usr/bin/pyframetop");

    must_run(WORDS("dpkg-deb", "--extract", package(), scratch("root")));
    expect_main_job(program);

    const char *headers = must_run(WORDS("readelf", "--wide", "--dynamic", "--dyn-syms", program));
    expect_contains(headers, "__stack_chk_fail"); /* CFLAGS */
    expect_contains(headers, "__fprintf_chk");    /* CPPFLAGS */
    expect_contains(headers, "BIND_NOW");         /* LDFLAGS */
    expect_contains(must_run(WORDS("dpkg-deb", "--field", package(), "Depends")), "libncursesw");
}
