#include "graph_harness.h"

TEST(after_an_explicit_extension_runs_stop_following_the_graph) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x");
  TF_Session *session = session_at(graph, "");
  OK(TF_ExtendSession(session, status));
  TF_Output y = applied(graph, "Neg", x, NONE);
  FAILS(TF_INVALID_ARGUMENT, try_run(session, x, 1, y));
  OK(TF_ExtendSession(session, status));
  CHECK(try_run(session, x, 1, y) == -1);
  OK(TF_Reset(TF_NewSessionOptions(), NULL, 0, status));
  FAILS(TF_CANCELLED, try_run(session, x, 1, y));
}

TEST(the_older_session_grows_and_runs_in_parts_by_name) {
  static const char square[] = "\x0a\x17\x0a\x01y\x12\x06Square\x1a\x01x\x2a\x07\x0a\x01T\x12\x02\x30\x01";
  TF_Graph *graph = TF_NewGraph();
  TF_Buffer *def = TF_NewBuffer();
  float_input(graph, "x");
  OK(TF_GraphToGraphDef(graph, def, status));
  TF_DeprecatedSession *session = TF_NewDeprecatedSession(TF_NewSessionOptions(), status);
  OK(TF_ExtendGraph(session, def->data, def->length, status));
  OK(TF_ExtendGraph(session, square, sizeof square - 1, status));
  const char *x = "x:0", *y = "y", *handle;
  TF_Tensor *in = float_scalar(3), *out;
  OK(TF_PRunSetup(session, &x, 1, &y, 1, NULL, 0, &handle, status));
  FAILS(TF_INVALID_ARGUMENT, TF_PRun(session, "other", &x, &in, 1, NULL, NULL, 0, NULL, 0, status));
  OK(TF_PRun(session, handle, &x, &in, 1, NULL, NULL, 0, NULL, 0, status));
  OK(TF_PRun(session, handle, NULL, NULL, 0, &y, &out, 1, NULL, 0, status));
  CHECK(first_float(out) == 9);
  OK(TF_DeleteDeprecatedSession(session, status));
  TF_DeletePRunHandle(handle);
}

TEST(a_session_runs_on_a_server_until_that_stops) {
  // Job w has one task, on any port of this machine.
  static const char def[] = "\x0a\x16\x0a\x14\x0a\x01w\x12\x0f\x08\x00\x12\x0b" "127.0.0.1:0\x12\x01w\x2a\x04grpc";
  TF_Server *server;
  OK(server = TF_NewServer(def, sizeof def - 1, status));
  OK(TF_ServerStart(server, status));
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x"), y = applied(graph, "Neg", x, NONE);
  TF_Session *session = session_at(graph, TF_ServerTarget(server));
  CHECK(try_run(session, x, 2, y) == -2);
  TF_DeviceList *devices = TF_SessionListDevices(session, status);
  CHECK_TEXT(TF_DeviceListName(devices, 0, status), "/job:w/replica:0/task:0/device:CPU:0");
  OK(TF_ServerStop(server, status));
  OK(TF_ServerJoin(server, status));
  FAILS(TF_UNAVAILABLE, try_run(session, x, 2, y));
  FAILS(TF_FAILED_PRECONDITION, TF_ServerStart(server, status));
  TF_DeleteServer(server);
}

static TF_Graph *lasting_graph;
static TF_Session *lasting_session;
static TF_Output lasting_x, lasting_y;

static void session_cycle(void) {
  TF_Session *session = session_at(lasting_graph, "");
  TF_DeleteDeviceList(TF_SessionListDevices(session, status));
  OK(TF_DeleteSession(session, status));
  TF_SessionOptions *options = TF_NewSessionOptions();
  OK(TF_DeleteDeprecatedSession(TF_NewDeprecatedSession(options, status), status));
  TF_DeleteSessionOptions(options);
  const char *handle;
  OK(TF_SessionPRunSetup(lasting_session, &lasting_x, 1, &lasting_y, 1, NULL, 0, &handle, status));
  TF_DeletePRunHandle(handle);
  CHECK(try_run(lasting_session, lasting_x, 1, lasting_y) == -1);
}

TEST(sessions_and_runs_leave_memory_flat) {
  lasting_graph = TF_NewGraph();
  lasting_x = float_input(lasting_graph, "x");
  lasting_y = applied(lasting_graph, "Neg", lasting_x, NONE);
  lasting_session = session_at(lasting_graph, "");
  CHECK_FLAT(session_cycle);
}
