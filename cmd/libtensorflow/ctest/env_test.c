// Files, threads, logs and the reader of checkpoints.
#include <pthread.h>

#include "extension_support.h"
#include "tensorflow/c/logging.h"

TEST(env_only_a_local_file_shows_before_it_is_closed) {
  enter_scratch_folder();
  TF_WritableFileHandle *local, *stored;
  TF_FileStatistics found;
  OK(TF_NewWritableFile("log", &local, status));
  OK(TF_NewWritableFile("ram://bucket/log", &stored, status));
  for (int i = 0; i < 2; i++) {
    OK(TF_AppendWritableFile(i ? local : stored, "a\0b", 3, status));
    OK(TF_FlushWritableFile(i ? local : stored, status));
  }
  OK(TF_FileStat("log", &found, status));
  CHECK_INT(found.length, 3);
  FAILS(TF_NOT_FOUND, TF_FileStat("ram://bucket/log", &found, status));
  OK(TF_CloseWritableFile(local, status));
  OK(TF_CloseWritableFile(stored, status));
  OK(TF_FileStat("ram://bucket/log", &found, status));
  CHECK(found.length == 3 && !found.is_directory && found.mtime_nsec <= (int64_t)TF_NowNanos());
  FAILS(TF_INVALID_ARGUMENT, TF_CloseWritableFile(NULL, status));
}

TEST(env_a_full_disk_is_reported) {
  TF_WritableFileHandle *file;
  OK(TF_NewWritableFile("/dev/full", &file, status));
  OK(TF_AppendWritableFile(file, "a", 1, status));
  FAILS(TF_RESOURCE_EXHAUSTED, TF_CloseWritableFile(file, status));
}

static void note_stack_size(void *size) {
  pthread_attr_t attributes;
  CHECK(!pthread_getattr_np(pthread_self(), &attributes) && !pthread_attr_getstacksize(&attributes, size));
}

TEST(env_a_thread_has_the_stack_that_was_asked_for) {
  size_t size = 0;
  TF_ThreadOptions options;
  TF_DefaultThreadOptions(&options);
  options.stack_size = 512 << 10;
  TF_JoinThread(TF_StartThread(&options, "a name of more than fifteen bytes", note_stack_size, &size));
  CHECK_INT(size, 512 << 10);
}

static char heard[64];
static void hear(const char *text) { strcat(heard, text); }

TEST(env_logs_follow_their_levels_and_prints_go_to_listeners) {
  enter_scratch_folder();
  setenv("TF_CPP_MIN_LOG_LEVEL", "0", 1);
  setenv("TF_CPP_MAX_VLOG_LEVEL", "1", 1);
  char written[64] = "";
  int original = dup(2);
  FILE *log = fopen("log", "w+");
  dup2(fileno(log), 2);
  TF_VLog(1, "%d", 1);
  TF_DVLog(2, "hidden");
  setenv("TF_CPP_MIN_LOG_LEVEL", "2", 1);
  TF_Log(TF_WARNING, "hidden");
  TF_Log(TF_ERROR, "%s", "bad");
  result_of(OP_ON("PrintV2", text_tensor("first", 0)));
  TF_RegisterLogListener(hear);
  TF_RegisterLogListener(hear);
  result_of(OP_ON("PrintV2", text_tensor("second", 0)));
  dup2(original, 2);
  CHECK(pread(fileno(log), written, sizeof written - 1, 0) > 0);
  CHECK_TEXT(written, "I 1\nE bad\nfirst\n");
  CHECK_TEXT(heard, "second\nsecond\n");
}

static void save_checkpoint(void) {
  TFE_Op *save = OP_ON("SaveV2", text_tensor("ram://runs/1", 0), text_tensor("bias", 1), text_tensor("", 1));
  TFE_TensorHandle *bias = TFE_NewTensorHandle(tensor_of(TF_FLOAT, DIMS(1, 2), (float[]){3, 4}), status);
  OK(TFE_OpAddInputList(save, &bias, 1, status));
  OK(result_of(save));
}

TEST(checkpoint_at_a_url) {
  save_checkpoint();
  TF_CheckpointReader *reader;
  TF_Tensor *bias;
  int64_t dims[2];
  OK(reader = TF_NewCheckpointReader("ram://runs/1", status));
  CHECK_TEXT(TF_CheckpointReaderGetVariable(reader, 0), "bias");
  CHECK(!TF_CheckpointReaderGetVariable(reader, 1) && !TF_CheckpointReaderGetVariable(reader, -1));
  OK(TF_CheckpointReaderGetVariableShape(reader, "bias", dims, 2, status));
  OK(bias = TF_CheckpointReaderGetTensor(reader, "bias", status));
  CHECK(dims[0] == 1 && dims[1] == 2 && ((float *)TF_TensorData(bias))[1] == 4);
  CHECK_INT(TF_CheckpointReaderGetVariableNumDims(reader, "none"), -1);
  CHECK_INT(TF_CheckpointReaderGetVariableDataType(reader, "none"), 0);
  FAILS(TF_NOT_FOUND, TF_CheckpointReaderGetVariableShape(reader, "none", dims, 2, status));
}

static void cycle_files(void) {
  TF_WritableFileHandle *file;
  OK(TF_NewWritableFile("ram://runs/note", &file, status));
  OK(TF_CloseWritableFile(file, status));
  OK(TF_StringStreamDone(TF_GetChildren("ram://runs", status)));
  TF_StringStreamDone(TF_GetLocalTempDirectories());
  OK(TF_DeleteCheckpointReader(TF_NewCheckpointReader("ram://runs/1", status)));
}

TEST(env_files_and_checkpoint_readers_leave_memory_flat) {
  save_checkpoint();
  CHECK_FLAT(cycle_files);
}

static void idle(void *argument) {}
static void cycle_thread(void) { TF_JoinThread(TF_StartThread(NULL, "", idle, NULL)); }

TEST(env_threads_leave_memory_flat) { CHECK_FLAT(cycle_thread); }
