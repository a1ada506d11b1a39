// Times libtensorflow's eager addition of two scalars for the benchmark in internal/training, which builds it.
// Each line of input is a number of additions, and the answer is the mean nanoseconds of one.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tensorflow/c/eager/c_api.h"

static void check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static double nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * time.tv_sec + time.tv_nsec;
}

int main(void) {
  TF_Status* status = TF_NewStatus();
  TFE_Context* context = TFE_NewContext(TFE_NewContextOptions(), status);
  check(status);
  TF_Tensor* scalar = TF_AllocateTensor(TF_FLOAT, NULL, 0, sizeof(float));
  *(float*)TF_TensorData(scalar) = 1.5f;
  TFE_TensorHandle* operand = TFE_NewTensorHandle(scalar, status);
  check(status);

  for (long count; scanf("%ld", &count) == 1;) {
    double start = nanoseconds();
    for (long i = 0; i < count; i++) {
      TFE_TensorHandle* sum;
      int results = 1;
      TFE_Op* op = TFE_NewOp(context, "AddV2", status);
      TFE_OpAddInput(op, operand, status);
      TFE_OpAddInput(op, operand, status);
      TFE_Execute(op, &sum, &results, status);
      check(status);
      TFE_DeleteTensorHandle(sum);
      TFE_DeleteOp(op);
    }
    printf("%f\n", (nanoseconds() - start) / count);
    fflush(stdout);
  }
}
