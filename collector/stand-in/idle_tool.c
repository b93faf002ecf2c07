/* A tool that asks for kernels and HIP calls as the collector does, and discards them. The benchmark runs it to learn what
 * the stand-in itself costs. */
#include "stand_in.h"

u32 rocprofiler_create_context(u64 *);
u32 rocprofiler_start_context(u64);
u32 rocprofiler_create_buffer(u64, size_t, size_t, u32, void *, void *, u64 *);
u32 rocprofiler_configure_buffer_tracing_service(u64, u32, const int *, size_t, u64);
u32 rocprofiler_iterate_buffer_tracing_record_args(record_header, int (*)(void), void *);

static int go_on(void) { return 0; }

static void discard(u64 context, u64 buffer, record_header **headers, size_t count) {
    for (size_t i = 0; i < count; i++) rocprofiler_iterate_buffer_tracing_record_args(*headers[i], go_on, NULL);
}

static int initialize(void) {
    u64 context = 0;
    rocprofiler_create_context(&context);
    for (u32 kind = 11; kind <= 21; kind += 10) {
        u64 buffer = 0;
        rocprofiler_create_buffer(context, 64 << 10, 60 << 10, 2, discard, NULL, &buffer);
        rocprofiler_configure_buffer_tracing_service(context, kind, NULL, 0, buffer);
    }
    return rocprofiler_start_context(context);
}

void *rocprofiler_configure(u32 version, const char *text, u32 priority, u64 *client) {
    static void *result[4] = {(void *)32, initialize};
    put_pointer(client, 8, "idle");
    return result;
}
