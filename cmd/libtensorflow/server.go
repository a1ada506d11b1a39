package main

// #include "tenon.h"
import "C"

import (
	"context"
	"net"
	"sync"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

// serverObject is what a TF_Server refers to. It has its port from the start, and answers once it is started.
type serverObject struct {
	*cluster.Server
	gate   *gatedListener
	target *C.char
}

// gatedListener leaves connections waiting until it is opened.
type gatedListener struct {
	net.Listener
	opened chan struct{}
	open   func()
	closed chan struct{}
	close  func()
}

func (l *gatedListener) Accept() (net.Conn, error) {
	<-l.opened
	return l.Listener.Accept()
}

func (l *gatedListener) Close() error {
	defer l.open()
	l.close()
	return l.Listener.Close()
}

func listenGated(address string) (*gatedListener, error) {
	if host, _, _ := net.SplitHostPort(address); host == "" {
		return nil, invalidf("want host:port for the address of the server's own task, got %q", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, status.Errorf(status.Unavailable, "the server can't listen on its task's address: %w", err)
	}
	l := &gatedListener{Listener: listener, opened: make(chan struct{}), closed: make(chan struct{})}
	l.open, l.close = sync.OnceFunc(func() { close(l.opened) }), sync.OnceFunc(func() { close(l.closed) })
	return l, nil
}

// clusterConfig also returns the address of the task that def names, or "" if it lists none.
func clusterConfig(def *pb.ServerDef) (config cluster.Config, address string) {
	const mostTasks = 1 << 20
	config = cluster.Config{Cluster: cluster.Spec{}, Job: def.GetJobName(), Task: int(def.GetTaskIndex())}
	for _, job := range def.GetCluster().GetJob() {
		var tasks []string
		for index, at := range job.GetTasks() {
			if index < 0 || index >= mostTasks {
				insist(invalidf("job %q has a task with the index %d", job.GetName(), index))
			}
			tasks = append(tasks, make([]string, max(int(index)+1-len(tasks), 0))...)
			tasks[index] = at
		}
		if config.Cluster[job.GetName()] = tasks; job.GetName() == config.Job {
			address = job.GetTasks()[def.GetTaskIndex()]
		}
	}
	return config, address
}

//export TF_NewServer
func TF_NewServer(data *C.const_void, length C.size_t, s *C.TF_Status) *C.TF_Server {
	return produce(s, func() (*C.TF_Server, error) {
		def := new(pb.ServerDef)
		if err := parse(bytesAt(data, length), def); err != nil {
			return nil, err
		}
		if def.GetProtocol() != "grpc" {
			return nil, status.Errorf(status.NotFound, "want the protocol \"grpc\", got %q", def.GetProtocol())
		}
		config, address := clusterConfig(def)
		limits := eager.Limits(hostLimits())
		gate, err := listenGated(address)
		if err != nil {
			return nil, status.Annotate(err, "task %d of job %q", config.Task, config.Job)
		}
		config.Cluster[config.Job][config.Task] = gate.Addr().String() // The port may have been 0.
		server, err := cluster.NewServer(config, cluster.WithListener(gate), cluster.WithFileAccess(sandbox.Anywhere),
			cluster.WithLimits(limits),
			cluster.WithThreads(max(int(def.GetDefaultSessionConfig().GetIntraOpParallelismThreads()), 0)))
		if err != nil {
			return nil, err
		}
		return newObject[C.TF_Server](serverObject{server, gate, cString("grpc://" + server.Addr())}), nil
	})
}

//export TF_ServerStart
func TF_ServerStart(server *C.TF_Server, s *C.TF_Status) {
	run(s, func() error {
		gate := valueOf[serverObject](server).gate
		select {
		case <-gate.closed:
			return status.Errorf(status.FailedPrecondition, "the server has been stopped; make a new one")
		default:
			gate.open()
			return nil
		}
	})
}

//export TF_ServerStop
func TF_ServerStop(server *C.TF_Server, s *C.TF_Status) {
	run(s, func() error { return valueOf[serverObject](server).Close() })
}

//export TF_ServerJoin
func TF_ServerJoin(server *C.TF_Server, s *C.TF_Status) {
	run(s, func() error { return valueOf[serverObject](server).Wait(context.Background()) })
}

//export TF_ServerTarget
func TF_ServerTarget(server *C.TF_Server) *C.const_char {
	defer guard(nil)
	return valueOf[serverObject](server).target
}

//export TF_DeleteServer
func TF_DeleteServer(server *C.TF_Server) {
	defer guard(nil)
	if object, ok := deleteObject(server).(serverObject); ok {
		_ = object.Close() // There is no status to tell.
		free(object.target)
	}
}
