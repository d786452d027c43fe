
/* A file that includes this one gets its own settings back. */
#ifdef __clang__
#pragma clang diagnostic pop
#endif
#ifdef __cplusplus
#undef restrict
#pragma GCC diagnostic pop
#endif

#if defined(NPU_HAS_FLOAT_CONTROL)
#pragma float_control(pop)
#elif defined(__clang__) && defined(__FAST_MATH__)
#pragma clang fp contract(fast) reassociate(on)
#if __clang_major__ >= 18
#pragma clang fp reciprocal(on)
#endif
#elif defined(__clang__)
#pragma STDC FP_CONTRACT DEFAULT
#elif defined(__GNUC__)
#pragma GCC pop_options
#endif
#ifdef NPU_UNOPTIMIZED
#pragma clang optimize on
#endif
