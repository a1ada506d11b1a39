#include "graph_harness.h"

TEST(a_fault_in_a_description_comes_out_when_it_is_finished) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x");
  TF_OperationDescription *d = TF_NewOperation(graph, "NoOp", "n");
  TF_SetAttrIntList(d, "_sizes", NULL, 2);
  FAILS(TF_INVALID_ARGUMENT, CHECK(!TF_FinishOperation(d, status)));
  d = TF_NewOperation(graph, "Neg", "n");
  TF_AddInput(d, NONE);
  FAILS(TF_INVALID_ARGUMENT, TF_FinishOperation(d, status));
  d = TF_NewOperation(graph, "AddN", "n");
  TF_AddInput(d, x);
  FAILS(TF_INVALID_ARGUMENT, TF_FinishOperation(d, status));
  CHECK(strstr(TF_Message(status), "is a list") && !TF_GraphOperationByName(graph, "n"));
}

TEST(references_have_types_of_their_own) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *d = TF_NewOperation(graph, "VariableV2", "v");
  TF_SetAttrType(d, "dtype", TF_FLOAT);
  TF_SetAttrShape(d, "shape", NULL, 0);
  TF_Output v = finished(d), assign = applied(graph, "Assign", v, float_input(graph, "x"));
  CHECK_INT(TF_OperationOutputType(v), 100 + TF_FLOAT);
  CHECK_INT(TF_OperationInputType((TF_Input){assign.oper, 0}), 100 + TF_FLOAT);
  CHECK_INT(TF_OperationInputType((TF_Input){applied(graph, "Neg", v, NONE).oper, 0}), TF_FLOAT);
}

TEST(lists_of_shapes_come_back_as_they_were_set) {
  TF_OperationDescription *d = TF_NewOperation(TF_NewGraph(), "NoOp", "n");
  TF_SetAttrShapeList(d, "_shapes", (const int64_t *[]){NULL, (int64_t[]){4, -1}}, (int[]){-1, 2}, 2);
  TF_Operation *oper = finished(d).oper;
  int64_t *dims[2], storage[2];
  int ranks[2];
  OK(TF_OperationGetAttrShapeList(oper, "_shapes", dims, ranks, 2, storage, 2, status));
  CHECK(ranks[0] == -1 && ranks[1] == 2 && dims[1][0] == 4 && dims[1][1] == -1);
  TF_Buffer *protos[2];
  OK(TF_OperationGetAttrTensorShapeProtoList(oper, "_shapes", protos, 2, status));
  d = TF_NewOperation(TF_NewGraph(), "NoOp", "n");
  OK(TF_SetAttrTensorShapeProtoList(d, "_again", &protos[1]->data, &protos[1]->length, 1, status));
  OK(CHECK_INT(TF_OperationGetAttrMetadata(finished(d).oper, "_again", status).total_size, 2));
}

TEST(what_a_handle_holds_gives_its_reads_a_shape) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *d = TF_NewOperation(graph, "VarHandleOp", "v");
  TF_SetAttrType(d, "dtype", TF_FLOAT);
  TF_SetAttrShape(d, "shape", DIMS(2, 3));
  TF_Buffer *content = TF_GetHandleShapeAndType(graph, finished(d));
  d = TF_NewOperation(graph, "Placeholder", "handle");
  TF_SetAttrType(d, "dtype", TF_RESOURCE);
  TF_Output handle = finished(d);
  CHECK(content && !TF_GetHandleShapeAndType(graph, handle));
  OK(TF_SetHandleShapeAndType(graph, handle, content->data, content->length, status));
  d = TF_NewOperation(graph, "ReadVariableOp", "read");
  TF_AddInput(d, handle);
  TF_SetAttrType(d, "dtype", TF_FLOAT);
  TF_Output read = finished(d);
  OK(CHECK_INT(TF_GraphGetTensorNumDims(graph, read, status), 2));
}

TEST(a_placeholder_attribute_becomes_one_of_the_function) {
  TF_Graph *body = TF_NewGraph(), *graph = TF_NewGraph();
  TF_Output x = float_input(body, "x");
  TF_OperationDescription *d = TF_NewOperation(body, "LeakyRelu", "y");
  TF_AddInput(d, x);
  TF_SetAttrPlaceholder(d, "alpha", "slope");
  TF_Output y = finished(d);
  TF_Function *f;
  OK(f = TF_GraphToFunction(body, "leaky", 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status));
  OK(TF_GraphCopyFunction(graph, f, NULL, status));
  d = TF_NewOperation(graph, "leaky", "call");
  TF_AddInput(d, x = float_input(graph, "x"));
  TF_SetAttrFloat(d, "slope", 3);
  y = finished(d);
  CHECK(try_run(session_at(graph, ""), x, -2, y) == -6);
  OK(TF_GraphRemoveFunction(graph, "leaky", status));
  CHECK_INT(TF_GraphNumFunctions(graph), 0);
}

TEST(a_while_takes_another_input_once_it_has_the_type) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x");
  TF_OperationDescription *d = TF_NewOperation(graph, "While", "loop");
  TF_AddInputList(d, &x, 1);
  TF_SetAttrFuncName(d, "cond", "c", 1);
  TF_SetAttrFuncName(d, "body", "b", 1);
  TF_Operation *loop = finished(d).oper;
  FAILS(TF_INVALID_ARGUMENT, TF_AddWhileInputHack(graph, x, loop, status));
  OK(TF_SetAttr(graph, loop, "T", &(TF_Buffer){"\x0a\x04\x32\x02\x01\x01", 6}, status));  // Two floats.
  OK(TF_AddWhileInputHack(graph, x, loop, status));
  CHECK(TF_OperationNumInputs(loop) == 2 && TF_OperationNumOutputs(loop) == 2);
}

TEST(a_loop_has_gradients_of_two_orders) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x"), y, first, second;
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  loop.name = "squaring";
  loop.cond_output = applied(loop.cond_graph, "Less", loop.cond_inputs[0], float_constant(loop.cond_graph, "most", 9));
  loop.body_outputs[0] = applied(loop.body_graph, "Square", loop.body_inputs[0], NONE);
  OK(TF_FinishWhile(&loop, status, &y));
  OK(TF_AddGradients(graph, &y, 1, &x, 1, NULL, status, &first));
  OK(TF_AddGradients(graph, &first, 1, &x, 1, NULL, status, &second));
  TF_Session *session = session_at(graph, "");
  CHECK(try_run(session, x, 2, y) == 16 && try_run(session, x, 2, first) == 32 && try_run(session, x, 2, second) == 48);
}

static void graph_cycle(void) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = float_input(graph, "x");
  CHECK_TEXT(TF_OperationName(x.oper), "x");
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  TF_AbortWhile(&loop);
  TF_Function *f = TF_GraphToFunction(graph, "f", 0, -1, NULL, 1, &x, 1, &x, NULL, NULL, NULL, status);
  CHECK_TEXT(TF_FunctionName(f), "f");
  TF_DeleteFunction(f);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 0, x);
  OK(TF_DeleteImportGraphDefResults(TF_GraphImportGraphDefWithResults(graph, &(TF_Buffer){0}, options, status)));
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteAttrBuilder(TF_NewAttrBuilder("Neg"));
  TF_DeleteGraph(graph);
}

TEST(graphs_and_their_parts_leave_memory_flat) { CHECK_FLAT(graph_cycle); }
