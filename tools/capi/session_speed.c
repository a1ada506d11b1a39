// Times TF_SessionRun on a SavedModel, with zeros in every placeholder whose name has the prefix, and 1 for open sizes.
//
//   cc -O2 -o session_speed tools/capi/session_speed.c -Idist/include -Ldist/lib -ltensorflow
//   LD_LIBRARY_PATH=dist/lib ./session_speed MODEL serving_default_ StatefulPartitionedCall
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tensorflow/c/c_api.h"

enum { MOST = 16 };

static void check(TF_Status *status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static TF_Tensor *zeros_for(TF_Graph *graph, TF_Output feed, TF_Status *status) {
  int64_t dims[MOST];
  int rank = TF_GraphGetTensorNumDims(graph, feed, status);
  TF_GraphGetTensorShape(graph, feed, dims, rank < MOST ? rank : MOST, status);
  check(status);
  size_t length = TF_DataTypeSize(TF_OperationOutputType(feed));
  for (int i = 0; i < rank; i++) length *= dims[i] = dims[i] < 0 ? 1 : dims[i];
  TF_Tensor *tensor = TF_AllocateTensor(TF_OperationOutputType(feed), dims, rank, length);
  memset(TF_TensorData(tensor), 0, length);
  return tensor;
}

int main(int argc, char **argv) {
  if (argc != 4) return fprintf(stderr, "usage: session_speed MODEL FEED_PREFIX FETCHED_NODE\n"), 2;
  TF_Status *status = TF_NewStatus();
  TF_Graph *graph = TF_NewGraph();
  TF_Session *session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, argv[1], (const char *[]){"serve"},
                                                     1, graph, NULL, status);
  check(status);
  TF_Output feeds[MOST], fetch = {TF_GraphOperationByName(graph, argv[3]), 0};
  TF_Tensor *values[MOST], *result;
  int fed = 0;
  size_t at = 0;
  for (TF_Operation *node; fed < MOST && (node = TF_GraphNextOperation(graph, &at));) {
    if (strncmp(TF_OperationName(node), argv[2], strlen(argv[2]))) continue;
    feeds[fed] = (TF_Output){node, 0};
    values[fed] = zeros_for(graph, feeds[fed], status);
    fed++;
  }
  double best = 1e9;
  for (double began = seconds(); seconds() - began < 2;) {
    double start = seconds();
    int runs = 0;
    for (; runs < 3 || seconds() - start < 0.05; runs++) {
      TF_SessionRun(session, NULL, feeds, values, fed, &fetch, &result, 1, NULL, 0, NULL, status);
      check(status);
      TF_DeleteTensor(result);
    }
    double each = (seconds() - start) / runs;
    if (each < best) best = each;
  }
  printf("%.0f ns/run\n", best * 1e9);
}
