#include "eager_harness.h"
#include "graph_harness.h"

// Job w has one task, on any port of this machine.
static const char server_def[] = "\x0a\x16\x0a\x14\x0a\x01w\x12\x0f\x08\x00\x12\x0b" "127.0.0.1:0\x12\x01w\x2a\x04grpc";

// Counts to a million in floats, which take 4 MB, and leaves the outcome in the status.
static void count_in_session(const char *target) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output end = float_input(graph, "end"), one = float_constant(graph, "one", 1);
  TF_OperationDescription *d = TF_NewOperation(graph, "Range", "range");
  TF_AddInput(d, one);
  TF_AddInput(d, end);
  TF_AddInput(d, one);
  TF_Output range = finished(d);
  try_run(session_at(graph, target), end, 1e6, range);
}

static void count_on_server(void) {
  TF_Server *server;
  OK(server = TF_NewServer(server_def, sizeof server_def - 1, status));
  OK(TF_ServerStart(server, status));
  count_in_session(TF_ServerTarget(server));
  TF_DeleteServer(server);
}

static void count_eagerly(void) {
  TFE_Op *op = new_op(new_context(false), "Range", float_handle(1), float_handle(1e6));
  OK(TFE_OpAddInput(op, float_handle(1), status));
  try_op(op);
}

TEST(the_environment_sets_the_limits) {
  setenv("TENON_LIMITS", "nodes=100,memory=1MiB", 1);
  FAILS(TF_RESOURCE_EXHAUSTED, count_in_session(""));
  FAILS(TF_RESOURCE_EXHAUSTED, count_on_server());
  FAILS(TF_RESOURCE_EXHAUSTED, count_eagerly());
  CHECK(strstr(TF_Message(status), "TENON_LIMITS"));
  setenv("TENON_LIMITS", "", 1);
  OK(count_in_session(""));
  OK(count_on_server());
  OK(count_eagerly());
}

TEST(faulty_limits_are_refused) {
  setenv("TENON_LIMITS", "memory=lots", 1);
  FAILS(TF_INVALID_ARGUMENT, TF_NewSession(TF_NewGraph(), TF_NewSessionOptions(), status));
  FAILS(TF_INVALID_ARGUMENT, TF_NewServer(server_def, sizeof server_def - 1, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_NewContext(TFE_NewContextOptions(), status));
  CHECK(strstr(TF_Message(status), "TENON_LIMITS"));
}
