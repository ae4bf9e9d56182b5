// Every option, declared once. Its field in Options, its key in CUVET_OPTIONS, its flag and its line
// of help all follow from this. The parsers are in options.cc.
//
// CUVET_OPTION(type, name, default, parser, kind, name of the value, help)

CUVET_OPTION(std::string, log_file, "", ParseText, kPath, "PATH",
             "Append to this file, not stderr; expands %p, %h and %q{VAR}")
CUVET_OPTION(LogFormat, log_format, LogFormat::kText, ParseChoice<kLogFormats>, kValue, "FORMAT",
             "text or json; by default json if the log's name ends in .jsonl, otherwise text")
CUVET_OPTION(bool, verbose, false, ParseSwitch, kSwitch, "",
             "In text, show all of a finding's frames, arguments and allocations")
CUVET_OPTION(bool, verdict, true, ParseSwitch, kSwitch, "",
             "End with each distinct error and its line, for all processes together (default 1)")
CUVET_OPTION(OnError, on_error, OnError::kContinue, ParseChoice<kErrorActions>, kValue, "ACTION",
             "continue (default), block, abort or trap")
CUVET_OPTION(int, error_exitcode, 0, ParseNumber<255>, kValue, "STATUS",
             "Exit with this status if an error was found and the program would have exited with 0")
CUVET_OPTION(uint64_t, print_limit, 1, ParseNumber<UINT32_MAX>, kValue, "COUNT",
             "Findings to print for one rule at one call site (default 1; 0 for all)")
CUVET_OPTION(RuleSet, disable, RuleSet(), ParseRules, kValue, "RULES",
             "Rules to switch off, separated by commas")
CUVET_OPTION(std::string, suppressions, "", ParseText, kPath, "PATH",
             "A file of findings to ignore")
CUVET_OPTION(bool, leak_check, false, ParseLeakCheck, kSwitch, "",
             "Report memory that is never freed; also takes full or no")
CUVET_OPTION(bool, repair, false, ParseSwitch, kSwitch, "",
             "Carry out what a mistaken call evidently meant")
CUVET_OPTION(bool, guard, false, ParseSwitch, kSwitch, "",
             "Find kernels and copies that overrun their buffers")
CUVET_OPTION(uint32_t, guard_budget, 1024, ParseNumber<UINT32_MAX>, kValue, "MIB",
             "Extra device memory that guard may use (default 1024)")
CUVET_OPTION(bool, guard_pages, true, ParseSwitch, kSwitch, "",
             "Let guard use unmapped pages; with 0, only canaries (default 1)")
CUVET_OPTION(bool, bounds, false, ParseSwitch, kSwitch, "",
             "Check the accesses inside kernels against tensors' exact sizes")
CUVET_OPTION(bool, stream_order, false, ParseSwitch, kSwitch, "",
             "Find streams that use the same memory in no fixed order")
CUVET_OPTION(bool, strict, false, ParseSwitch, kSwitch, "",
             "For CI: switch on bounds and stream_order, unless they are set themselves")
CUVET_OPTION(Attribution, attribution, Attribution::kOn, ParseAttribution, kSwitch, "",
             "Find the launch behind a fault (default 1); marks does so by documented calls alone")
CUVET_OPTION(double, hang_timeout, 0, ParseSeconds, kValue, "SECONDS",
             "Report a wait that lasts longer, with the launch that is running")
CUVET_OPTION(bool, patch, true, ParseSwitch, kSwitch, "",
             "Redirect calls in memory, to see what a static runtime rejects and the driver prints "
             "(default 1)")
CUVET_OPTION(bool, cupti, false, ParseSwitch, kSwitch, "",
             "Use CUPTI for a static runtime that is not patched")
