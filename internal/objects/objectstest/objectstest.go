// Package objectstest keeps tests that link a cloud SDK away from real services and real credentials.
package objectstest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// Run is for TestMain. Google's SDK looks for no credentials if it has an emulator, and AWS's stops at keys in the
// environment. Every default address leads to a local server, and the tests fail if that hears anything.
func Run(m *testing.M) (exitCode int) {
	var failed atomic.Bool
	note := func(err error) {
		if err != nil {
			failed.Store(true)
			fmt.Println(err)
		}
	}
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(fmt.Errorf("a test sent %s %s to a default address", r.Method, r.URL))
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer trap.Close()
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		for _, prefix := range []string{"AWS_", "GOOGLE_", "GCP_", "EXPERIMENTAL_GOOGLE_"} {
			if strings.HasPrefix(name, prefix) {
				note(os.Unsetenv(name))
			}
		}
	}
	for name, value := range map[string]string{
		"STORAGE_EMULATOR_HOST": trap.URL, "GCE_METADATA_HOST": trap.Listener.Addr().String(),
		"AWS_ENDPOINT_URL": trap.URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT": trap.URL,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		note(os.Setenv(name, value))
	}
	if failed.Load() || m.Run() != 0 || failed.Load() {
		return 1
	}
	return 0
}
