// Gives the host back the macros and warnings that prologue.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("check")
#pragma pop_macro("verify")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("PI")
#pragma pop_macro("None")
#pragma pop_macro("Bool")
#pragma pop_macro("Status")
#pragma pop_macro("Success")
#pragma pop_macro("Complex")
#pragma pop_macro("Below")
#pragma pop_macro("index")
#pragma pop_macro("border")
#pragma pop_macro("I")

#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic pop
#endif
