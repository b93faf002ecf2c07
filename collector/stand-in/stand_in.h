/* What the stand-in's files share. Nothing here comes from the collector or from AMD's headers. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint32_t u32;
typedef uint64_t u64;

/* Structs that are passed by value. Their fields are reached by offset. */
typedef struct { u64 words[8]; } callback_record;
typedef struct { u64 words[21]; } counted_dispatch;
typedef struct { u32 category, kind; void *payload; } record_header;

static inline void put32(void *base, size_t offset, u32 value) { memcpy((char *)base + offset, &value, 4); }
static inline void put64(void *base, size_t offset, u64 value) { memcpy((char *)base + offset, &value, 8); }
static inline void put_pointer(void *base, size_t offset, const void *value) { put64(base, offset, (u64)value); }
static inline u64 get64(const void *base, size_t offset) {
    u64 value;
    memcpy(&value, (const char *)base + offset, 8);
    return value;
}

#define REQUIRE(condition) \
    do { if (!(condition)) { fprintf(stderr, "stand-in: broken rule: %s\n", #condition); abort(); } } while (0)

/* A CPU and two GPUs. Handles differ from node ids, and node ids from positions. */
#define AGENT_COUNT 3
#define AGENT_HANDLE(position) (5000 + (u64)(position))

/* The calling thread's id and clock, which scripts set. */
extern __thread u64 sdk_thread_id, sdk_clock;

/* For the runtime. Each does nothing unless an active context has asked for it. */
void sdk_start(void);
void sdk_emit(u32 category, u32 kind, const void *payload, size_t bytes);
void sdk_emit_unasked(u32 category, u32 kind, const void *payload, size_t bytes);
void sdk_emit_sample(u64 agent, u32 kind, const void *payload, size_t bytes);
void sdk_count_drops(u64 count);
void sdk_flush_all(void);
u64 sdk_external_id(u32 kind, u64 internal);
void sdk_count_kernel(const counted_dispatch *dispatch, double base_value);

/* One traced call, from its first callback to its second. */
typedef struct { callback_record record; void *service; u64 slot; } traced_call;
void sdk_enter(traced_call *call, u32 kind, int operation, u64 internal, u64 ancestor, void *payload);
void sdk_exit(traced_call *call, void *payload);

/* For the program: does what one line of a script says. Gives 0 for an unknown verb. */
int runtime_do(const char *verb, const u64 *numbers, const char *text);
