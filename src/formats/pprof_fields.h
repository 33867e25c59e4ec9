/* The field numbers of pprof's profile.proto, and those that a recording adds (docs/formats.md). */
#pragma once

#define RECORDING_VERSION 1

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    /* Ours. Other readers pass over them. */
    PROFILE_VERSION = 1000,
    PROFILE_FACTS = 1001,
    PROFILE_FRAME = 1002,
    PROFILE_OPEN_RUN = 1003,
};

enum value_type_field {
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
};

enum sample_field {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
};

enum label_field {
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
    LABEL_UNIT = 4,
};

enum mapping_field {
    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
};

enum location_field {
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
};

enum line_field {
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
};

enum function_field {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
    FUNCTION_FIRST_LINE = 5,
};

/* What pprof's Function has no place for. */
enum frame_field {
    FRAME_FUNCTION = 1,
    FRAME_SHOWN_FILE = 2,
    FRAME_MODULE = 3,
    FRAME_KIND = 4, /* a string: frame_kind_name() */
    FRAME_JITTED = 5,
    FRAME_INLINED = 6,
};

enum facts_field {
    FACTS_TICKS = 1,
    FACTS_DROPPED = 2,
    FACTS_PAUSED = 3,
    FACTS_UNWIND_FAILURES = 4,
    FACTS_SAMPLE_TIME = 5,
    FACTS_FLAGS = 6,
    FACTS_PYTHON = 7,
    FACTS_JITS = 8,
    FACTS_EVAL_HOOK = 9,
    FACTS_REPEATS = 10,
    FACTS_SUSPENDED = 11,
    FACTS_LAST = FACTS_SUSPENDED,
};

enum facts_flag {
    FLAG_FINISHED = 1,
    FLAG_NATIVE = 2,
    FLAG_APPROXIMATE_LINES = 4,
    FLAG_UNTIMED = 8,
};

#define KEY_TIME "time"
#define KEY_PID "pid"
#define KEY_TID "tid"
#define KEY_THREAD "thread"
#define KEY_STATE "state"
#define KEY_GIL "gil"
#define STATE_TEXT_RUNNING "running"
#define STATE_TEXT_SLEEPING "sleeping"
#define GIL_TEXT_HELD "held"
#define GIL_TEXT_WAITING "waiting"
