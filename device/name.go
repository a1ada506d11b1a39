package device

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// Name is the name of a device, such as /job:worker/replica:0/task:1/device:CPU:0, or one with parts left open, which
// stands for every device that has the others. The zero value leaves all open. Names can be compared with ==.
type Name struct {
	job, kind            string
	replica, task, index number
}

// number is one more than its value, so that 0 is open.
type number int

func (n number) get() (int, bool) { return max(int(n)-1, 0), n > 0 }

// ParseName takes a full name, a partial one such as "/job:worker/task:1" or "/device:CPU:*", and the old forms
// "/cpu:1" and "CPU:1". Any other text is INVALID_ARGUMENT.
func ParseName(text string) (Name, error) {
	var n Name
	if text == "" || text == "/" {
		return n, nil
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(text, "/"), "/") {
		if !n.read(part) {
			return Name{}, status.Errorf(status.InvalidArgument, "%q is not a device name, because of %q; "+
				"write it like /job:worker/replica:0/task:1/device:CPU:0, or as a part of that such as CPU:0", text, part)
		}
	}
	return n, nil
}

func (n *Name) read(part string) bool {
	key, value, hasValue := strings.Cut(part, ":")
	switch key {
	case "job":
		return readWord(&n.job, value)
	case "replica":
		return readNumber(&n.replica, value)
	case "task":
		return readNumber(&n.task, value)
	case "device":
		key, value, hasValue = strings.Cut(value, ":")
	default:
		if usualCase(key) != strings.ToUpper(key) || key == "*" {
			return false
		}
	}
	return readWord(&n.kind, usualCase(key)) && (!hasValue || readNumber(&n.index, value))
}

// usualCase returns the types that old names have in lower case as they are written now.
func usualCase(kind string) string {
	if kind == "cpu" || kind == "gpu" {
		return strings.ToUpper(kind)
	}
	return kind
}

func readWord(into *string, text string) bool {
	if text == "*" {
		*into = ""
		return true
	}
	for i, c := range text {
		if letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'; !letter && (i == 0 || c != '_' && (c < '0' || c > '9')) {
			return false
		}
	}
	*into = text
	return text != ""
}

func readNumber(into *number, text string) bool {
	if text == "*" {
		*into = 0
		return true
	}
	value, err := strconv.ParseUint(text, 10, 30)
	*into = number(value + 1)
	return err == nil
}

// Job returns the name of the job, or "" if that is open.
func (n Name) Job() string { return n.job }

// Replica returns the number of the replica, unless that is open.
func (n Name) Replica() (replica int, ok bool) { return n.replica.get() }

// Task returns the number of the task in its job, unless that is open.
func (n Name) Task() (task int, ok bool) { return n.task.get() }

// Type returns the kind of device, such as "CPU", or "" if that is open.
func (n Name) Type() string { return n.kind }

// Index returns the number of the device among those of its type and task, unless that is open.
func (n Name) Index() (index int, ok bool) { return n.index.get() }

// Process returns the name with only its job, replica and task, which the devices of one process share.
func (n Name) Process() Name { return Name{job: n.job, replica: n.replica, task: n.task} }

// Full reports whether no part is open.
func (n Name) Full() bool {
	return n.job != "" && n.kind != "" && n.replica > 0 && n.task > 0 && n.index > 0
}

// Matches reports whether other has every part that n has.
func (n Name) Matches(other Name) bool { return other.Merge(n) == other }

// Merge returns n with the parts that inner has in place of its own.
func (n Name) Merge(inner Name) Name {
	return Name{
		job: cmp.Or(inner.job, n.job), replica: cmp.Or(inner.replica, n.replica), task: cmp.Or(inner.task, n.task),
		kind: cmp.Or(inner.kind, n.kind), index: cmp.Or(inner.index, n.index),
	}
}

// String returns the name in TensorFlow's present form, which is "" if all is open.
func (n Name) String() string {
	var text string
	if n.job != "" {
		text = "/job:" + n.job
	}
	if n.replica > 0 {
		text += "/replica:" + n.replica.String()
	}
	if n.task > 0 {
		text += "/task:" + n.task.String()
	}
	if n.kind != "" || n.index > 0 {
		text += "/device:" + cmp.Or(n.kind, "*") + ":" + n.index.String()
	}
	return text
}

func (n number) String() string {
	if value, ok := n.get(); ok {
		return strconv.Itoa(value)
	}
	return "*"
}
