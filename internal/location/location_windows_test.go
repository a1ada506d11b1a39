package location_test

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/location"
)

func TestDrivesSharesAndBackslashes(t *testing.T) {
	absolute, _ := location.Absolute("file:///C:/models/a")
	for _, c := range [][2]string{
		{location.Join(`\\server\share\m`, "saved_model.pb"), "//server/share/m/saved_model.pb"},
		{location.Join("//server/share/m", "../../x"), "//server/share/x"},
		{location.Join("assets", `..\..\secret`), "../secret"},
		{location.Join("C:", "x"), "C:x"},
		{location.Dir("C:/saved_model.pb"), "C:/"},
		{location.Dir(`C:\runs\latest`), "C:/runs"},
		{location.Slashed(`C:\a\*.txt`), "C:/a/*.txt"},
		{location.Slashed(`gs://b/a\x`), `gs://b/a\x`},
		{absolute, `C:\models\a`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
