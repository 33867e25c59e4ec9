#include "cpython/secrets.h"
#include "support/run.h"

Test(secrets, names_in_every_style)
{
    for (const char *const *name =
             WORDS("password", "DB_PASS", "apiKey", "APIKEY", "X-Auth-Token", "aws_secret_access_key", "pwd2",
                   "Set-Cookie", "credentials", "HTTP_AUTHORIZATION");
         *name; name++)
        cr_expect(secret_is_named(*name), "%s", *name);
    for (const char *const *name = WORDS("", "author", "passed", "keyword", "mapping", "self", "pinned");
         *name; name++)
        cr_expect_not(secret_is_named(*name), "%s", *name);
}

Test(secrets, inside_text)
{
    static const char *const cases[][2] = {
        {"redis://:p@ss@host/0", "redis://:<masked>@host/0"},
        {"https://abc123@host/a@b", "https://<masked>@host/a@b"},
        {"https://host:80/a@b?x=1", "https://host:80/a@b?x=1"},
        {"host=db password=abc port=1", "host=db password=<masked> port=1"},
        {"{\"token\": \"a b\", \"n\": 1}", "{\"token\": \"<masked>\", \"n\": 1}"},
        {"Authorization: Bearer abc\\r\\nHost: x", "Authorization: <masked>\\r\\nHost: x"},
        {"{\\'pwd\\': \\'a b\\'} secret=\\'c", "{\\'pwd\\': \\'<masked>\\'} secret=\\'<masked>"},
        {"[db]\\npassword = a b\\nuser = x", "[db]\\npassword = <masked>\\nuser = x"},
        {"SET password = \\'a\\'\\'b\\' WHERE", "SET password = \\'<masked>\\' WHERE"},
        {"{\"password\" : \"a\\\\\"b\", \"n\": 1}", "{\"password\" : \"<masked>\", \"n\": 1}"},
        {"user[password]=a&b&n=1", "user[password]=<masked>&n=1"},
        {"token:\\tabc", "token:\\t<masked>"},
        {"password=\\xc3\\xa9a\\\\nb", "password=<masked>"},
        {"Pwd=a b;c==;Port=1", "Pwd=<masked>;Port=1"},
        {"curl --password a --token=b -v --no-auth -q",
         "curl --password <masked> --token=<masked> -v --no-auth -q"},
        {"postgres://u:a/b@h/db", "postgres://u:<masked>@h/db"},
        {"http://[::1]:80/a@b http://h:port/", "http://[::1]:80/a@b http://h:port/"},
        {"the password is wrong\\", "the password is wrong\\"},
        {"auth=none Cookie: a=1; sid=x", "auth=<masked> <masked>"},
        {"key=\"C:\\\\\" password=\"x\"", "key=\"<masked>\"<masked>\""},
        {"{\"body\": \"{\\\\\"pin\\\\\": \\\\\"1\\\\\"}\"}", "{\"body\": \"{\\\\\"pin\\\\\": <masked>"},
        {"key=", "key="},
        {"://", "://"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(cases[i][0]);

        secret_mask_inside(text);
        cr_expect_str_eq(text->str, cases[i][1], "%s", text->str);
    }
}

Test(secrets, in_a_url_that_is_cut_before_its_host)
{
    for (const char *const *start = WORDS("https://", "https://ann:"); *start; start++) {
        g_autoptr(GString) text = g_string_new(format("%s%0300d", *start, 0));

        g_string_append_c(text, 'x');
        secret_mask_inside(text);
        cr_expect_str_eq(text->str, format("%s<masked>", *start));
    }
}
