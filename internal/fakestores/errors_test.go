package fakestores

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/storage"
	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/option"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
	"github.com/tenon-ml/tenon/vfs/gcs"
	"github.com/tenon-ml/tenon/vfs/s3"
)

func stat(t *testing.T, name string) error { return second(vfs.Stat(t.Context(), name)) }

func TestRefusalsHaveCodesAndOnlySomeAreRepeated(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		for _, c := range []struct {
			reply, requests int
			code            status.Code
			says            string
		}{
			{400, 1, status.InvalidArgument, "The proxy refuses"}, {401, 1, status.Unauthenticated, "login"},
			{403, 1, status.PermissionDenied, "reading takes"}, {408, attempts, status.Unavailable, "gave up"},
			{429, attempts, status.ResourceExhausted, "gave up"}, {503, attempts, status.Unavailable, "gave up"},
		} {
			requests := s.on(anything, -1, Refuse(c.reply, "Refused"))
			statustest.Want(t, vfs.WriteFile(t.Context(), s.at("a"), nil), c.code, s.at("a"), c.says)
			if requests.Load() != int64(c.requests) {
				t.Errorf("%d came after %d requests, want %d", c.reply, requests.Load(), c.requests)
			}
			statustest.Want(t, stat(t, s.at("a")), c.code, c.says)
		}
		ctx, cancel := context.WithCancel(t.Context())
		s.on(anything, -1, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			cancel()
			<-r.Context().Done()
		})
		statustest.Want(t, second(vfs.Stat(ctx, s.at("a"))), status.Cancelled)
	})
}

func TestBuckets(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		ok(t, vfs.MakeFolder(t.Context(), s.root))
		statustest.Want(t, vfs.WriteFile(t.Context(), s.root, nil), status.FailedPrecondition)
		other := s.root + "2"
		for _, err := range []error{
			stat(t, other), stat(t, other+"/a"), vfs.MakeFolder(t.Context(), other),
			vfs.MakeFolders(t.Context(), other+"/a"), second(tenon.Load(t.Context(), other+"/a")),
		} {
			statustest.Want(t, err, status.NotFound, `no bucket "bucket2"`)
		}
		s.on(changes, -1, Refuse(http.StatusNotFound, "NoSuchBucket"))
		for _, size := range []int{0, large} {
			statustest.Want(t, vfs.WriteFile(t.Context(), other+"/a", noise(size)), status.NotFound, "no bucket")
		}
		requests := s.on(anything, 0, nil)
		for _, name := range []string{
			s.root + "?a", s.root + "@b", s.root + ":1", strings.TrimSuffix(s.root, "bucket") + "/a",
			s.at("\xff"), s.at(strings.Repeat("a", 1025)),
		} {
			statustest.Want(t, stat(t, name), status.InvalidArgument)
		}
		if requests.Load() > 0 {
			t.Error("a bad name was sent")
		}
	})
}

func TestALostRaceForAFolder(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		s.on(changes, 1, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if err := vfs.MakeFolder(t.Context(), s.at("a")); err != nil {
				t.Error(err)
			}
			store.ServeHTTP(w, r)
		})
		statustest.Want(t, vfs.MakeFolder(t.Context(), s.at("a")), status.AlreadyExists)
	})
}

func TestBadEndpoints(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for endpoint, code := range map[string]status.Code{
		"127.0.0.1:1": status.InvalidArgument, untrusted.URL: status.FailedPrecondition,
	} {
		for _, system := range []vfs.FileSystem{
			gcs.New(gcs.WithEndpoint(endpoint), gcs.WithoutCredentials()), s3At(endpoint),
		} {
			statustest.Want(t, second(system.Stat(t.Context(), "any://bucket/a")), code)
		}
	}
}

type refusedToken struct{}

func (refusedToken) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &auth.Error{Response: &http.Response{StatusCode: http.StatusBadRequest}, Body: []byte("invalid_grant")}
}

func TestClientsWhoseCredentialsFail(t *testing.T) {
	google := sure(storage.NewClient(t.Context(), option.WithHTTPClient(&http.Client{Transport: refusedToken{}})))
	amazon := sdk.New(sdk.Options{
		BaseEndpoint: &newS3(t).url, UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, errors.New("invalid_grant")
		}),
	})
	for _, system := range []vfs.FileSystem{gcs.New(gcs.WithClient(google)), s3.New(s3.WithClient(amazon))} {
		err := second(system.Stat(t.Context(), "any://bucket/a"))
		statustest.Want(t, err, status.Unauthenticated, "invalid_grant", "login")
	}
}

func TestACompressedObjectIsRefused(t *testing.T) {
	s := newGCS(t)
	s.Store.(*GCS).Server.CreateObject(fakestorage.Object{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "bucket", Name: "a", ContentEncoding: "gzip"},
	})
	statustest.Want(t, second(vfs.Open(t.Context(), s.at("a"))), status.FailedPrecondition, "uncompressed")
}

func TestS3FindsABucketsRegion(t *testing.T) {
	s, redirected := newS3(t), 0
	s.Inject(func(r *http.Request) Fault {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			return nil
		}
		redirected++
		return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			Refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, store)
		}
	})
	ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(small)))
	s.holds(t, "a", noise(small))
	if s.on(anything, -1, Refuse(http.StatusMovedPermanently, "PermanentRedirect")); redirected != 1 {
		t.Errorf("%d requests went to the wrong region", redirected)
	}
	statustest.Want(t, stat(t, s.at("a")), status.FailedPrecondition, "AWS_REGION")
}

func TestS3sOwnErrors(t *testing.T) {
	s := newS3(t)
	s.on(anything, -1, Refuse(http.StatusForbidden, "InvalidAccessKeyId"))
	statustest.Want(t, stat(t, s.at("a")), status.Unauthenticated, "AWS_PROFILE")
	s.on(anything, 1, Refuse(http.StatusBadRequest, "RequestTimeout"))
	ok(t, vfs.WriteFile(t.Context(), s.at("a"), nil))
	completes := func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") }
	s.on(completes, -1, Refuse(http.StatusOK, "InternalError"))
	statustest.Want(t, vfs.WriteFile(t.Context(), s.at("a"), noise(large)), status.Unavailable)
	s.holds(t, "a", nil)
	s.wantNoUploads(t)
}

func TestAnS3ServerThatKnowsOnlyMD5(t *testing.T) {
	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
	s := start(t, sure(NewS3("bucket")).Plain, s3At)
	for _, size := range []int{large, small} {
		s.on(uploads, 1, DamageRequest)
		ok(t, vfs.WriteFile(t.Context(), s.at("a"), noise(size)))
		s.holds(t, "a", noise(size))
	}
	s.on(downloads, -1, DamageReply)
	statustest.Want(t, second(vfs.ReadFile(t.Context(), s.at("a"))), status.DataLoss)
}

func TestAFolderIsMadeWithoutConditionalWrites(t *testing.T) {
	s := newS3(t)
	conditional := func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }
	refused := s.on(conditional, -1, Refuse(http.StatusNotImplemented, "NotImplemented"))
	ok(t, vfs.MakeFolder(t.Context(), s.at("a")))
	if info := sure(vfs.Stat(t.Context(), s.at("a"))); !info.Folder || refused.Load() != 1 {
		t.Errorf("after %d refusals there is %+v", refused.Load(), info)
	}
	statustest.Want(t, vfs.MakeFolder(t.Context(), s.at("a")), status.AlreadyExists)
}
