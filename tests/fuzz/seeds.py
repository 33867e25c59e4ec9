"""seeds.py BUILD DIRECTORY: the first inputs of each harness, in a directory of its name."""
import gzip
import pathlib
import struct
import subprocess
import sys
import tempfile

BUILD, OUT = (pathlib.Path(argument) for argument in sys.argv[1:])
TARGETS, RECORDINGS = pathlib.Path("tests/targets"), pathlib.Path("tests/recordings")
CODE = 0x1000
LIBRARY = """
static inline __attribute__((always_inline)) int twice(volatile int *n) { return *n + *n; }
int leaf(volatile int *n) { return twice(n) + 1; }
int mangled(int n) __asm__("_ZN8__main__6kernelB2v1B8c8tJTC_2fEx");
int mangled(int n) { _Alignas(64) volatile int a[16], b[n]; return leaf(a) + leaf(b); }
int __pyx_pf_3mod_5Class_2run(int n) { return mangled(n) + 1; }
"""


def put(harness, name, content):
    (OUT / harness).mkdir(parents=True, exist_ok=True)
    (OUT / harness / name).write_bytes(content)


def output(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout


def from_interpreters():
    for harness in "debug_offsets", "frames", "values":
        (OUT / harness).mkdir(parents=True, exist_ok=True)
    for python in sorted((BUILD / "pythons").glob("[23]*")) or [BUILD / "pythons" / "system"]:
        with subprocess.Popen([python, TARGETS / "values.py"], stdin=-1, stdout=-1) as target:
            target.stdout.readline()
            output(BUILD / "make_images", str(target.pid), OUT)
        table = output(python, "-c", "import os; c = os.walk.__code__; "
                       "os.write(1, getattr(c, 'co_linetable', None) or c.co_lnotab)")
        for form in range(4):
            put("line_tables", "%s-%d" % (python.name, form), struct.pack("<Bii", form, 10, 30) + table)
    for name in "harness.py", "values.py", "oracle.py":
        put("sources", name, (TARGETS / name).read_bytes()[:2000])


def from_compiler(directory):
    source, library, section = (directory / name for name in ("library.c", "library", "section"))
    source.write_text(LIBRARY)

    def content(name):
        output("objcopy", "--dump-section", "%s=%s" % (name, section), library, "/dev/null")
        return section.read_bytes()

    for flags in ["-gdwarf-2"], ["-g", "-gz"], ["-gdwarf-4"], ["-gdwarf-5"]:
        output("cc", "-O1", "-fno-inline", "-fPIC", "-c", *flags, "-o", library, source)
        output("objcopy", "--change-section-address", ".text=%d" % CODE, library)
        put("jit_objects", "relocatable" + "".join(flags), library.read_bytes())
        output("cc", "-O1", "-fno-inline", "-fvisibility=hidden", "-shared", "-nostdlib", *flags,
               "-o", library, source, "-Wl,-Ttext=%x,-z,max-page-size=16,-z,common-page-size=16" % CODE)
        put("jit_objects", "linked" + "".join(flags), library.read_bytes())
        put("dwarf_lines", "".join(flags), content(".debug_line"))


def unwind_table(size, rules):
    """One description, of the `size` bytes before the table."""
    common = struct.pack("<I", 0) + b"\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
    start = len(common) + 8
    description = struct.pack("<IiIB", start, -size - start - 4, size, 0) + rules
    return b"".join(struct.pack("<I", len(part)) + part for part in (common, description, b""))


def jitdump(rules):
    def record(kind, content):
        return struct.pack("<IIQ", kind, 16 + len(content), 0) + content

    table = unwind_table(0x80, rules)
    return b"".join([
        struct.pack("<10I", 0x4A695444, 1, 40, 62, 0, 1, 0, 0, 0, 0),
        record(2, struct.pack("<3Q2I", CODE, 2, CODE, 3, 0) + b"a.js\0" + struct.pack("<Q2I", CODE + 9, 4, 0)
               + b"\xff\0"),
        record(4, struct.pack("<3Q", len(table), 0, len(table)) + table),
        record(0, struct.pack("<5Q", 0, CODE, CODE, 0x80, 0) + b"first\0"),
        record(0, struct.pack("<5Q", 0, 0, 0x9000, 0x40, 1) + b"py::f:a.py\0"),
        record(1, struct.pack("<6Q", 0, 0, 0x9000, CODE + 0x100, 0x40, 1)),
    ])


def core():
    def note(kind, content, name=b"CORE\0\0\0\0", name_size=5):
        return struct.pack("<3I", name_size, len(content), kind) + name + content + bytes(-len(content) % 4)

    def elf(kind, *segments):
        return (struct.pack("<4s3B9xHHI3QI6H", b"\x7fELF", 2, 1, 1, kind, 62, 1, 0, 64, 0, 0, 64, 56,
                            len(segments), 0, 0, 0)
                + b"".join(struct.pack("<2I6Q", *segment, 1) for segment in segments))

    notes = (note(1, struct.pack("<12xh18xi300x", 11, 7))
             + note(3, struct.pack("<24xi12x16s80x", 7, b"python"))
             + note(0x53494749, struct.pack("<3i116x", 11, 0, 1)) + note(6, struct.pack("<2Q", 33, 0x20000))
             + note(0x46494C45, struct.pack("<5Q", 1, 4096, 0x10000, 0x13000, 0) + b"/jit-1.dump\0"))
    page = elf(3, (4, 4, 176, 0, 0, 24, 24), (1, 5, 0, 0, 0, 4096, 4096)) + note(3, b"identity", b"GNU\0", 4)
    start = 64 + 3 * 56
    return (elf(4, (4, 0, start + len(page), 0, 0, len(notes), 0), (1, 5, start, 0x10000, 0, 4096, 4096),
                (1, 6, 0, 0x20000, 0, 64, 4096)) + page + notes).ljust(start + 4096, b"\0")


def written_here():
    put("perf_map", "plain", b"1000 40 first\n0x1040 0x10 py::f:a.py\r\n\xef\xbb\xbf 1020 8 later one\n")
    put("perf_map", "inlined", b"1000 100 a\n1010 4 a->b->c\n1040 4 a->b->d\n1080 10 a->e\n")
    put("jitdump", "plain", jitdump(b"\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x50\x0b"))
    put("jitdump", "expressions",
        jitdump(b"\x0f\x03\x77\x00\x06\x10\x06\x02\x76\x08\x16\x03\x03\x31\x32\x22"))
    put("budgets", "rules",
        b"\xef\xbb\xbf# all\r\nparse*<15%\n[jit compile] <= 2 s # why\n<module>*<500ms\n")
    put("cores", "small", core())
    put("folded", "kinds",
        b"\xef\xbb\xbfa (x.py:1);b_[j];c (y.c:2)_[i];[libc.so+0x1f] 3\r\n\n[gc];d (lib.so) 1\n")


def from_recordings():
    for path in RECORDINGS.glob("*.folded"):
        put("folded", path.name, path.read_bytes())
        converted = output(BUILD / "pyframetop", "report", path, "-f", "pprof", "-o", "-")
        put("pprof", path.name, gzip.decompress(converted))
    put("pprof", "compressed", (RECORDINGS / "v1-killed.pb.gz").read_bytes())
    put("pprof", "plain", gzip.decompress((RECORDINGS / "v1.pb.gz").read_bytes()))
    snapshot = (RECORDINGS / "v1-snapshot.json").read_bytes()
    for name, old, new in ("slower", b"[300,320]", b"[900,920]"), ("moved", b"Lexer", b"L"):
        put("snapshots", name, snapshot.replace(old, new))


written_here()
from_recordings()
with tempfile.TemporaryDirectory() as scratch:
    from_compiler(pathlib.Path(scratch))
from_interpreters()
