// What is known of a file or a folder.
#ifndef TENSORFLOW_C_TF_FILE_STATISTICS_H_
#define TENSORFLOW_C_TF_FILE_STATISTICS_H_

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_FileStatistics {
  int64_t length;
  int64_t mtime_nsec;  // Since 1970, or 0 if it is not known.
  bool is_directory;
} TF_FileStatistics;

#ifdef __cplusplus
}
#endif

#endif
