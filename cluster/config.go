package cluster

import (
	"crypto/tls"
	"encoding/json"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Spec gives the host:port of each task of each job. An empty address leaves out the task with that index.
type Spec map[string][]string

// Config describes a cluster, and the place of this process in it.
type Config struct {
	Cluster Spec
	// Job and Task name this process.
	Job  string
	Task int
	// TLS secures the calls that this process makes and answers: see MutualTLS. With nil they are in plain text,
	// which is all that TensorFlow's tasks speak.
	TLS *tls.Config
}

// mostTasks bounds a task's index, so that a sparse job can be held as a list.
const mostTasks = 1 << 20

// FromEnv reads the variable TF_CONFIG. The error is NOT_FOUND if that is unset or empty. It holds JSON such as:
//
//	{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 1}}
func FromEnv() (Config, error) {
	text := os.Getenv("TF_CONFIG")
	if strings.TrimSpace(text) == "" {
		return Config{}, status.Errorf(status.NotFound, "TF_CONFIG is not set")
	}
	config, err := parseConfig(text)
	return config, status.Annotate(err, "TF_CONFIG")
}

func parseConfig(text string) (Config, error) {
	var parsed struct {
		Cluster json.RawMessage
		Task    struct {
			Type  string
			Index json.Number
		}
	}
	if err := json.Unmarshal(withoutMark(text), &parsed); err != nil || parsed.Cluster == nil {
		return Config{}, badJSON(`{"cluster": {"worker": ["host:2222"]}, "task": {"type": "worker", "index": 0}}`, err)
	}
	spec, err := ParseSpec(string(parsed.Cluster))
	if err != nil {
		return Config{}, err
	}
	config := Config{Cluster: spec, Job: parsed.Task.Type}
	if index := parsed.Task.Index; index != "" {
		if config.Task, err = strconv.Atoi(string(index)); err != nil {
			return Config{}, status.Errorf(status.InvalidArgument, "the task's index is %s; want a whole number", index)
		}
	}
	return config, nil
}

// ParseSpec reads JSON of the form that TF_CONFIG's cluster has. A job is a list of addresses, or an object that
// has them by index:
//
//	{"ps": ["a:2222"], "worker": {"3": "b:2222"}}
func ParseSpec(text string) (Spec, error) {
	const example = `{"worker": ["host:2222"]}`
	var jobs map[string]json.RawMessage
	if err := json.Unmarshal(withoutMark(text), &jobs); err != nil {
		return nil, badJSON(example, err)
	}
	spec := Spec{}
	for job, tasks := range jobs {
		var list []string
		if json.Unmarshal(tasks, &list) != nil {
			var sparse map[uint]string
			if json.Unmarshal(tasks, &sparse) != nil {
				return nil, status.Annotate(badJSON(example, nil), "job %q is not a list of addresses", job)
			}
			for index, address := range sparse {
				if index >= mostTasks {
					return nil, status.Errorf(status.InvalidArgument, "job %q has a task %d; want an index below %d",
						job, index, mostTasks)
				}
				list = append(list, make([]string, max(0, int(index)+1-len(list)))...)
				list[index] = address
			}
		}
		spec[job] = list
	}
	if err := spec.check(); err != nil {
		return nil, err
	}
	return spec, nil
}

// withoutMark drops the byte order mark that some editors put in a file.
func withoutMark(text string) []byte { return []byte(strings.TrimPrefix(text, "\ufeff")) }

func badJSON(example string, cause error) error {
	if cause == nil {
		return status.Errorf(status.InvalidArgument, "want JSON such as %s", example)
	}
	return status.Errorf(status.InvalidArgument, "want JSON such as %s: %w", example, cause)
}

func (s Spec) jobs() []string { return slices.Sorted(maps.Keys(s)) }

// check returns an error unless the cluster has a task, and its names and addresses are well formed.
func (s Spec) check() error {
	jobName, tasks := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`), 0
	for _, job := range s.jobs() {
		if !jobName.MatchString(job) {
			return status.Errorf(status.InvalidArgument,
				"a job is named %q; want a letter, and then letters, digits or underscores", job)
		}
		for index, address := range s[job] {
			if address == "" {
				continue
			}
			_, port, _ := net.SplitHostPort(address)
			if _, err := strconv.ParseUint(port, 10, 16); err != nil {
				return status.Errorf(status.InvalidArgument, "task %d of job %q has the address %q; want host:port",
					index, job, address)
			}
			tasks++
		}
	}
	if tasks == 0 {
		return status.Errorf(status.InvalidArgument, "the cluster has no tasks")
	}
	return nil
}

func (s Spec) def() *pb.ClusterDef {
	def := new(pb.ClusterDef)
	for _, name := range s.jobs() {
		job := &pb.JobDef{Name: name, Tasks: map[int32]string{}}
		for index, address := range s[name] {
			if address != "" {
				job.Tasks[int32(index)] = address
			}
		}
		def.Job = append(def.Job, job)
	}
	return def
}

// address returns the host:port of this process.
func (c Config) address() (string, error) {
	if err := c.Cluster.check(); err != nil {
		return "", err
	}
	tasks, ok := c.Cluster[c.Job]
	switch {
	case !ok:
		return "", status.Errorf(status.InvalidArgument, "the cluster has no job %q; its jobs are %s", c.Job,
			strings.Join(c.Cluster.jobs(), ", "))
	case c.Task < 0 || c.Task >= len(tasks) || tasks[c.Task] == "":
		return "", status.Errorf(status.InvalidArgument, "job %q has no task %d; it lists %d, counted from 0", c.Job,
			c.Task, len(tasks))
	}
	return tasks[c.Task], nil
}

func (c Config) serverDef() *pb.ServerDef {
	return &pb.ServerDef{Cluster: c.Cluster.def(), JobName: c.Job, TaskIndex: int32(c.Task), Protocol: "grpc"}
}
