package fakestores

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

func (s *store) holds(t *testing.T, name string, want []byte) {
	t.Helper()
	if got, err := vfs.ReadFile(t.Context(), s.at(name)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s holds %d bytes, which are not the %d that it should: %v", name, len(got), len(want), err)
	}
}

func TestACutReadGoesOnFromWhereItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(1024)))
		var got, want []string
		for rest := 1024; len(want) < 2*attempts; rest /= 2 {
			want = append(want, fmt.Sprintf("bytes=%d-1023", 1024-rest))
		}
		s.Inject(func(r *http.Request) Fault {
			if downloads(r) {
				if got = append(got, r.Header.Get("Range")); len(got) < len(want) {
					return CutReply
				}
			}
			return nil
		})
		s.holds(t, "a", noise(1024))
		if s.Inject(nil); !slices.Equal(got, want) {
			t.Errorf("asked for %v, want %v", got, want)
		}
	})
}

func TestRangesAreReadSideBySideAndReported(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(large)))
		var all sync.WaitGroup
		all.Add(3)
		s.on(downloads, 3, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			all.Done()
			all.Wait()
			store.ServeHTTP(w, r)
		})
		var reached int64
		ctx := vfs.WithProgress(t.Context(), func(_ string, arrived, _ int64) { reached = arrived })
		if got, err := vfs.ReadFile(ctx, s.at("a")); !bytes.Equal(got, noise(large)) || reached != large {
			t.Errorf("got %d bytes, of which %d were reported: %v", len(got), reached, err)
		}
	})
}

func TestAReaderNeverMixesVersions(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(large)))
		file := sure(vfs.Open(t.Context(), s.at("a")))
		sure(file.ReadAt(make([]byte, 1), 0))
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), make([]byte, large)))
		statustest.Want(t, second(file.ReadAt(make([]byte, 1), large-1)), status.Aborted, "replaced")
		ok(t, file.Close())
	})
}

func TestDamagedDownloadsAreNoticed(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.WriteFile(t.Context(), s.at("small"), noise(small)))
		ok(t, vfs.WriteFile(t.Context(), s.at("large"), noise(large)))
		s.on(downloads, 1, DamageReply)
		s.holds(t, "small", noise(small))
		s.on(downloads, -1, DamageReply)
		statustest.Want(t, second(vfs.ReadFile(t.Context(), s.at("small"))), status.DataLoss, "checksum")
		s.on(downloads, 1, DamageReply)
		file := sure(vfs.Open(t.Context(), s.at("large")))
		statustest.Want(t, second(io.Copy(io.Discard, file)), status.DataLoss, "checksum")
		ok(t, file.Close())
		s.holds(t, "large", noise(large))
	})
}

// wantNoUploads checks that S3 keeps no parts. Cloud Storage has no such list, and charges nothing for them.
func (s *store) wantNoUploads(t *testing.T) {
	t.Helper()
	if _, isS3 := s.Store.(*S3); isS3 {
		list := record(s.Store, sure(http.NewRequest(http.MethodGet, s.url+"/bucket?uploads", nil)))
		if list.Code != http.StatusOK || bytes.Contains(list.Body.Bytes(), []byte("<Upload>")) {
			t.Errorf("uploads are left: %s", list.Body)
		}
	}
}

func TestAFailedUploadLeavesTheOldObject(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		s.on(uploads, 1, DamageRequest)
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(small)))
		for _, size := range []int{small + 1, large} {
			for code, fault := range map[status.Code]Fault{
				status.DataLoss: DamageRequest, status.Unavailable: DropRequest,
				status.PermissionDenied: Refuse(http.StatusForbidden, "AccessDenied"),
			} {
				s.on(uploads, -1, fault)
				statustest.Want(t, vfs.WriteFile(t.Context(), s.at("a"), noise(size)), code)
				s.holds(t, "a", noise(small))
			}
		}
		s.wantNoUploads(t)
	})
}

func TestAnAbandonedUploadLeavesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		for _, aborted := range []bool{true, false} {
			ctx, cancel := context.WithCancel(t.Context())
			w := sure(vfs.Create(ctx, s.at("a")))
			sure(w.Write(noise(large)))
			if aborted {
				w.Abort()
			}
			if cancel(); w.Close() == nil || namesIn(t, s.root) != "" {
				t.Errorf("the bucket has %s", namesIn(t, s.root))
			}
		}
		s.wantNoUploads(t)
	})
}

func TestEveryReplyOfAnUploadMayBeLost(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		heard := map[string]bool{}
		s.Inject(func(r *http.Request) Fault {
			request := r.RequestURI + r.Header.Get("Content-Range")
			if !changes(r) || heard[request] {
				return nil
			}
			heard[request] = true
			return DropReply
		})
		for _, size := range []int{8 << 20, 16 << 20} { // The largest for one request, and whole parts.
			ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(size)))
			s.holds(t, "a", noise(size))
		}
		ok(t, vfs.MakeFolder(t.Context(), s.at("folder")))
		ok(t, vfs.Remove(t.Context(), s.at("a")))
	})
}

func TestAnUploadSurvivesEachFaultAtEachRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		requests := s.on(changes, 0, nil)
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(large)))
		size := large
		for _, fault := range passingFaults {
			for victim := range requests.Load() {
				seen := int64(-1)
				s.Inject(func(r *http.Request) Fault {
					if changes(r) {
						if seen++; seen == victim {
							return fault
						}
					}
					return nil
				})
				size++
				ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(size)))
				s.holds(t, "a", noise(size))
			}
		}
	})
}

func TestACopyIsDoneByTheServerIfItCan(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(large)))
		fetched := s.on(downloads, 0, nil)
		if ok(t, vfs.Copy(t.Context(), s.at("a"), s.at("b"))); fetched.Load() > 0 {
			t.Error("the copy was downloaded")
		}
		s.on(changes, 1, Refuse(http.StatusNotImplemented, "NotImplemented"))
		ok(t, vfs.Copy(t.Context(), s.at("b"), s.at("c")))
		s.holds(t, "c", noise(large))
	})
}
