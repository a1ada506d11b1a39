package main

// #include "tenon.h"
import "C"

import "github.com/tenon-ml/tenon/internal/pb"

// listedDevice is an item of a TF_DeviceList.
type listedDevice struct {
	name, kind  *C.char
	memory      int64
	incarnation uint64
}

func newDeviceList(devices []*pb.DeviceAttributes) *C.TF_DeviceList {
	return newObject[C.TF_DeviceList](mapEach(devices, func(d *pb.DeviceAttributes) listedDevice {
		return listedDevice{cString(d.GetName()), cString(d.GetDeviceType()), d.GetMemoryLimit(), d.GetIncarnation()}
	}))
}

// deviceAt gives an error, and a device whose memory is -1, for a bad index.
func deviceAt(list *C.TF_DeviceList, i C.int) (listedDevice, error) {
	devices := valueOf[[]listedDevice](list)
	if i < 0 || int(i) >= len(devices) {
		return listedDevice{memory: -1}, invalidf("the list has %d devices, and none at %d", len(devices), i)
	}
	return devices[i], nil
}

//export TF_DeleteDeviceList
func TF_DeleteDeviceList(list *C.TF_DeviceList) {
	defer guard(nil)
	devices, _ := deleteObject(list).([]listedDevice)
	for _, d := range devices {
		free(d.name)
		free(d.kind)
	}
}

//export TF_DeviceListCount
func TF_DeviceListCount(list *C.const_TF_DeviceList) C.int {
	defer guard(nil)
	return C.int(len(valueOf[[]listedDevice](list)))
}

//export TF_DeviceListName
func TF_DeviceListName(list *C.const_TF_DeviceList, i C.int, s *C.TF_Status) *C.const_char {
	return produce(s, func() (*C.char, error) {
		d, err := deviceAt(list, i)
		return d.name, err
	})
}

//export TF_DeviceListType
func TF_DeviceListType(list *C.const_TF_DeviceList, i C.int, s *C.TF_Status) *C.const_char {
	return produce(s, func() (*C.char, error) {
		d, err := deviceAt(list, i)
		return d.kind, err
	})
}

//export TF_DeviceListMemoryBytes
func TF_DeviceListMemoryBytes(list *C.const_TF_DeviceList, i C.int, s *C.TF_Status) C.int64_t {
	return produce(s, func() (C.int64_t, error) {
		d, err := deviceAt(list, i)
		return C.int64_t(d.memory), err
	})
}

//export TF_DeviceListIncarnation
func TF_DeviceListIncarnation(list *C.const_TF_DeviceList, i C.int, s *C.TF_Status) C.uint64_t {
	return produce(s, func() (C.uint64_t, error) {
		d, err := deviceAt(list, i)
		return C.uint64_t(d.incarnation), err
	})
}
