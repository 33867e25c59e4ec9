/* Every offset and size that we need of CPython's structs. A version that lacks a field has NO_FIELD.
 *
 * FIELD(name, paths, published)
 *   paths      where it is in C, as TYPE.MEMBER...; the first that exists counts. A type alone gives its
 *              size, a bit field its position in bits, and an array stands for its first element.
 *   published  the member of _Py_DebugOffsets (3.13 and later) that holds it, or "".
 *
 * DEEP_FIELD is a member of the interpreter state that moves between patch releases and is not published.
 * It is dropped when the target's interpreter state has another size than the table's.
 *
 * After a change here, run tools/generate-layouts. */

/* clang-format off */
FIELD(runtime_interpreters,      "_PyRuntimeState.interpreters.head", "runtime_state.interpreters_head")
FIELD(runtime_gil,               "_PyRuntimeState.ceval.gil", "")
FIELD(runtime_collecting,        "_PyRuntimeState.gc.collecting", "")
FIELD(runtime_gc,                "_PyRuntimeState.gc", "")
/* Follows the GIL, and so shows whether the table fits the target up to there. */
FIELD(runtime_main_interpreter,  "_PyRuntimeState.gilstate.autoInterpreterState", "")

FIELD(interpreter_size,          "_is", "interpreter_state.size")
FIELD(interpreter_next,          "_is.next", "interpreter_state.next")
FIELD(interpreter_id,            "_is.id", "interpreter_state.id")
FIELD(interpreter_threads,       "_is.threads.head _is.tstate_head", "interpreter_state.threads_head")
FIELD(interpreter_sys,           "_is.sysdict", "interpreter_state.sysdict")
FIELD(interpreter_gil,           "_is.ceval.gil", "interpreter_state.ceval_gil")
FIELD(interpreter_gc,            "_is.gc", "interpreter_state.gc")
FIELD(interpreter_codes_freed,   "_is._code_object_generation", "interpreter_state.code_object_generation")
DEEP_FIELD(interpreter_next_version, "_is.func_state.next_version")
DEEP_FIELD(interpreter_world_stopper, "_is.stoptheworld.requester")
DEEP_FIELD(interpreter_hook,     "_is.eval_frame")
DEEP_FIELD(interpreter_import_lock, "_is.imports.lock")
DEEP_FIELD(interpreter_executors, "_is.executor_list_head _is.executor_ptrs")
/* Where it exists, the executors are in an array and not in a list. */
DEEP_FIELD(interpreter_executor_count, "_is.executor_count")
/* Where it exists, code objects take their co_version from interpreter_next_version. */
FIELD(function_cache,            "_py_func_state.func_version_cache", "")

FIELD(gc_collecting,             "_gc_runtime_state.collecting", "gc.collecting")
FIELD(gc_frame,                  "_gc_runtime_state.frame", "gc.frame")
FIELD(gc_generations,            "_gc_runtime_state.generations _gc_runtime_state.young", "")
FIELD(gc_permanent,              "_gc_runtime_state.permanent_generation", "")
FIELD(gc_generation_size,        "gc_generation", "")
FIELD(gc_head_size,              "PyGC_Head", "")

FIELD(gil_size,                  "_gil_runtime_state", "")
FIELD(gil_holder,                "_gil_runtime_state.last_holder", "")
FIELD(gil_locked,                "_gil_runtime_state.locked", "")
FIELD(gil_optional,              "_gil_runtime_state.enabled", "")

FIELD(thread_next,               "_ts.next", "thread_state.next")
FIELD(thread_interpreter,        "_ts.interp", "thread_state.interp")
FIELD(thread_pthread,            "_ts.thread_id", "thread_state.thread_id")
FIELD(thread_tid,                "_ts.native_thread_id", "thread_state.native_thread_id")
FIELD(thread_frame,              "_ts.current_frame _ts.frame", "thread_state.current_frame")
FIELD(thread_cframe,             "_ts.cframe", "")
FIELD(thread_attachment,         "_ts.state", "")
FIELD(thread_handlers,           "_ts.exc_info", "")
FIELD(thread_exception,          "_ts.exc_value", "")
/* A weak reference to the lock that Thread.join() waits for. */
FIELD(thread_sentinel,           "_ts.on_delete_data", "")
FIELD(handler_exception,         "_err_stackitem.exc_value", "")
FIELD(handler_previous,          "_err_stackitem.previous_item", "")

FIELD(cframe_frame,              "_PyCFrame.current_frame", "")
FIELD(cframe_previous,           "_PyCFrame.previous CFrame.previous", "")

FIELD(frame_previous,            "_PyInterpreterFrame.previous _frame.f_back", "interpreter_frame.previous")
FIELD(frame_code,                "_PyInterpreterFrame.f_executable _PyInterpreterFrame.f_code _frame.f_code",
                                 "interpreter_frame.executable")
FIELD(frame_instruction,         "_PyInterpreterFrame.instr_ptr _PyInterpreterFrame.prev_instr",
                                 "interpreter_frame.instr_ptr")
FIELD(frame_lasti,               "_frame.f_lasti", "")
FIELD(frame_owner,               "_PyInterpreterFrame.owner", "interpreter_frame.owner")
FIELD(frame_is_entry,            "_PyInterpreterFrame.is_entry", "")
FIELD(frame_function,            "_PyInterpreterFrame.f_funcobj _PyInterpreterFrame.f_func", "")
FIELD(frame_locals,              "_PyInterpreterFrame.localsplus _frame.f_localsplus",
                                 "interpreter_frame.localsplus")
FIELD(frame_stack_index,         "_PyInterpreterFrame.stacktop", "")
FIELD(frame_stack_pointer,       "_PyInterpreterFrame.stackpointer", "interpreter_frame.stackpointer")
FIELD(frame_bytecode_copy,       "_PyInterpreterFrame.tlbc_index", "")
FIELD(frame_globals,             "_PyInterpreterFrame.f_globals _frame.f_globals", "")
FIELD(frame_stack_top,           "_frame.f_stacktop", "")
FIELD(frame_stack_depth,         "_frame.f_stackdepth", "")
FIELD(frame_state,               "_frame.f_state", "")
FIELD(frame_block_count,         "_frame.f_iblock", "")
FIELD(frame_block_level,         "_frame.f_blockstack.b_level", "")
FIELD(block_size,                "PyTryBlock", "")
FIELD(frame_object_frame,        "_frame.f_frame", "")
FIELD(frame_object_data,         "_frame._f_frame_data", "")

FIELD(generator_frame,           "PyGenObject.gi_iframe PyGenObject.gi_frame", "")
FIELD(generator_state,           "PyGenObject.gi_frame_state", "")

/* The size of the fixed part. From 3.11 the bytecode follows it. */
FIELD(code_size,                 "PyCodeObject.co_code_adaptive PyCodeObject", "code_object.co_code_adaptive")
FIELD(code_name,                 "PyCodeObject.co_qualname PyCodeObject.co_name", "code_object.qualname")
FIELD(code_qualified_name,       "PyCodeObject.co_qualname", "")
FIELD(code_file,                 "PyCodeObject.co_filename", "code_object.filename")
FIELD(code_first_line,           "PyCodeObject.co_firstlineno", "code_object.firstlineno")
FIELD(code_lines,                "PyCodeObject.co_linetable PyCodeObject.co_lnotab", "code_object.linetable")
FIELD(code_lnotab,               "PyCodeObject.co_lnotab", "")
FIELD(code_first_traceable,      "PyCodeObject._co_firsttraceable", "")
FIELD(code_version,              "PyCodeObject.co_version", "")
FIELD(code_bytecode_copies,      "PyCodeObject.co_tlbc", "")
FIELD(code_flags,                "PyCodeObject.co_flags", "")
FIELD(code_argument_count,       "PyCodeObject.co_argcount", "")
FIELD(code_keyword_count,        "PyCodeObject.co_kwonlyargcount", "")
FIELD(code_stack_size,           "PyCodeObject.co_stacksize", "")
FIELD(code_variables,            "PyCodeObject.co_localsplusnames PyCodeObject.co_varnames", "")
FIELD(code_variable_kinds,       "PyCodeObject.co_localspluskinds", "")
FIELD(code_cells,                "PyCodeObject.co_cellvars", "")
FIELD(code_free_cells,           "PyCodeObject.co_freevars", "")
FIELD(code_handlers,             "PyCodeObject.co_exceptiontable", "")

FIELD(executor_next,             "_PyExecutorObject.vm_data.links.next", "")
FIELD(executor_code,             "_PyExecutorObject.vm_data.code", "")
FIELD(executor_start,            "_PyExecutorObject.jit_code", "")
FIELD(executor_length,           "_PyExecutorObject.jit_size", "")
FIELD(executor_body,             "_PyExecutorObject.jit_side_entry", "")
FIELD(executor_exit_count,       "_PyExecutorObject.exit_count", "")
FIELD(executor_first_exit,       "_PyExecutorObject.exits.executor", "")
FIELD(exit_size,                 "_PyExitData", "")

FIELD(object_type,               "PyObject.ob_type", "pyobject.ob_type")
FIELD(object_length,             "PyVarObject.ob_size", "")
/* Numbers, cells, weak references and many wrappers have their content right after this. */
FIELD(object_size,               "PyObject", "")
FIELD(type_flags,                "PyTypeObject.tp_flags", "type_object.tp_flags")
FIELD(type_name,                 "PyTypeObject.tp_name", "")
FIELD(type_base,                 "PyTypeObject.tp_base", "")
FIELD(type_members,              "PyTypeObject.tp_members", "")
FIELD(type_basic_size,           "PyTypeObject.tp_basicsize", "")
FIELD(type_dict_offset,          "PyTypeObject.tp_dictoffset", "")
FIELD(type_shared_keys,          "PyHeapTypeObject.ht_cached_keys", "")
FIELD(bytes_data,                "PyStringObject.ob_sval PyBytesObject.ob_sval", "bytes_object.ob_sval")
FIELD(list_items,                "PyListObject.ob_item", "list_object.ob_item")
FIELD(tuple_items,               "PyTupleObject.ob_item", "")
FIELD(bytearray_data,            "PyByteArrayObject.ob_start PyByteArrayObject.ob_bytes", "")
FIELD(int_tag,                   "PyLongObject.long_value.lv_tag", "")
FIELD(set_used,                  "PySetObject.used", "")
FIELD(set_mask,                  "PySetObject.mask", "")
FIELD(set_table,                 "PySetObject.table", "")
FIELD(set_entry_key,             "setentry.key", "")
FIELD(function_code,             "PyFunctionObject.func_code", "")
FIELD(function_version,          "PyFunctionObject.func_version", "")
FIELD(function_closure,          "PyFunctionObject.func_closure", "")
FIELD(method_self,               "PyMethodObject.im_self", "")
FIELD(builtin_self,              "PyCFunctionObject.m_self", "")
FIELD(descriptor_name,           "PyDescrObject.d_name", "")
FIELD(exception_arguments,       "PyBaseExceptionObject.args", "")

FIELD(str_length,                "PyASCIIObject.length PyUnicodeObject.length", "unicode_object.length")
FIELD(str_kind_bit,              "PyASCIIObject.state.kind", "")
FIELD(str_ascii_data,            "PyASCIIObject", "unicode_object.asciiobject_size")
FIELD(str_compact_data,          "PyCompactUnicodeObject", "")
FIELD(str_data_pointer,          "PyUnicodeObject.data PyUnicodeObject.str", "")

FIELD(dict_keys,                 "PyDictObject.ma_keys", "dict_object.ma_keys")
FIELD(dict_values,               "PyDictObject.ma_values", "dict_object.ma_values")
FIELD(dict_used,                 "PyDictObject.ma_used", "")
FIELD(dict_table,                "PyDictObject.ma_table", "")
FIELD(dict_mask,                 "PyDictObject.ma_mask", "")
FIELD(keys_log2_index_bytes,     "_dictkeysobject.dk_log2_index_bytes", "")
FIELD(keys_kind,                 "_dictkeysobject.dk_kind", "")
FIELD(keys_entry_count,          "_dictkeysobject.dk_nentries", "")
FIELD(keys_indices,              "_dictkeysobject.dk_indices", "")
FIELD(values_items,              "_dictvalues.values", "")
FIELD(values_valid,              "_dictvalues.valid", "")
/* Exists where one tagged word before an instance holds either its dict or its values. */
FIELD(dict_or_values_size,       "PyDictOrValues", "")
/* clang-format on */
