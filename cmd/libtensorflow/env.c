// Lists of texts, clocks, threads and logs.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "tenon.h"

bool TF_StringStreamNext(TF_StringStream *stream, const char **text) {
  *text = stream && stream->next < stream->count ? stream->texts[stream->next++] : NULL;
  return *text != NULL;
}

void TF_StringStreamDone(TF_StringStream *stream) {
  if (!stream) return;
  for (size_t i = 0; i < stream->count; i++) free(stream->texts[i]);
  free(stream->texts);
  free(stream);
}

uint64_t TF_NowNanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t TF_NowMicros(void) { return TF_NowNanos() / 1000; }
uint64_t TF_NowSeconds(void) { return TF_NowNanos() / 1000000000; }

struct TF_Thread {
  pthread_t id;
  char name[16];  // As much as the system keeps.
  void (*work)(void *);
  void *argument;
};

void TF_DefaultThreadOptions(TF_ThreadOptions *options) { *options = (TF_ThreadOptions){.numa_node = -1}; }

static void *run_thread(void *self) {
  TF_Thread *thread = self;
#ifdef __linux__
  if (*thread->name) pthread_setname_np(pthread_self(), thread->name);
#endif
  thread->work(thread->argument);
  return NULL;
}

TF_Thread *TF_StartThread(const TF_ThreadOptions *options, const char *name, void (*work)(void *), void *argument) {
  pthread_attr_t attributes;
  if (!work || pthread_attr_init(&attributes)) return NULL;
  TF_Thread *thread = tenon_allocate(1, sizeof *thread);
  *thread = (TF_Thread){.work = work, .argument = argument};
  snprintf(thread->name, sizeof thread->name, "%s", name ? name : "");
  // A size that the system refuses leaves its default.
  if (options && options->stack_size) pthread_attr_setstacksize(&attributes, options->stack_size);
  if (options && options->guard_size) pthread_attr_setguardsize(&attributes, options->guard_size);
  if (pthread_create(&thread->id, &attributes, run_thread, thread)) {
    free(thread);
    thread = NULL;
  }
  pthread_attr_destroy(&attributes);
  return thread;
}

void TF_JoinThread(TF_Thread *thread) {
  if (thread) pthread_join(thread->id, NULL);
  free(thread);
}

static int level_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? atoi(text) : 0;
}

static bool is_verbose(int level) { return level <= level_in("TF_CPP_MAX_VLOG_LEVEL"); }

static void write_log(TF_LogLevel level, const char *format, va_list args) {
  if ((unsigned)level > TF_FATAL) return;
  if (level == TF_FATAL || (int)level >= level_in("TF_CPP_MIN_LOG_LEVEL")) {
    flockfile(stderr);
    fprintf(stderr, "%c ", "IWEF"[level]);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    funlockfile(stderr);
  }
  if (level == TF_FATAL) abort();
}

#define LOG_IF(condition, level)                   \
  va_list args;                                    \
  va_start(args, format);                          \
  if (condition) write_log(level, format, args);   \
  va_end(args)

void TF_Log(TF_LogLevel level, const char *format, ...) { LOG_IF(format, level); }
void TF_VLog(int level, const char *format, ...) { LOG_IF(format && is_verbose(level), TF_INFO); }
void TF_DVLog(int level, const char *format, ...) { LOG_IF(format && is_verbose(level), TF_INFO); }

// The list only grows, at its end, so reading it takes no lock.
static struct listener {
  struct listener *next;
  void (*hear)(const char *text);
} *listeners;

void TF_RegisterLogListener(void (*hear)(const char *text)) {
  if (!hear) return;
  struct listener *added = tenon_allocate(1, sizeof *added), **link = &listeners, *found = NULL;
  added->hear = hear;
  while (!__atomic_compare_exchange_n(link, &found, added, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    link = &found->next;
    found = NULL;
  }
}

bool tenon_tell_listeners(const char *text) {
  struct listener **link = &listeners, *listener;
  for (; (listener = __atomic_load_n(link, __ATOMIC_ACQUIRE)); link = &listener->next) listener->hear(text);
  return link != &listeners;
}
