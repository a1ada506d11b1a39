// Package cluster runs Tenon on several machines, with TensorFlow's own cluster protocol, so that Tenon's tasks and
// TensorFlow's can be mixed.
//
// A cluster is a set of jobs, each a list of tasks, and each task a process with an address. A [Config] describes
// the cluster and this process's place in it, and [FromEnv] reads one from TF_CONFIG. [NewServer] serves a task, and
// [Connect] lets an eager context use the tasks' devices.
//
// [JoinGroup] lets the processes of one program train a model together.
//
// A worker runs whatever it is sent. Keep its port on a network that you trust, or use [MutualTLS].
package cluster
