/* The files under assets/, as tools/embed joins them at build time. */
#pragma once

extern const char asset_flamegraph_style[], asset_flamegraph_script[], asset_diff_style[];
extern const char asset_page[], asset_page_style[], asset_page_script[];
