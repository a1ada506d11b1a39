package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/tenon-ml/tenon/status"
)

// MutualTLS reads PEM files, and returns a value for Config.TLS under which a task shows its certificate to every
// peer, and accepts only peers whose certificates the authority has signed. A task's certificate must name the host
// of its address, and serve for both clients and servers.
func MutualTLS(certFile, keyFile, authorityFile string) (*tls.Config, error) {
	var contents [3][]byte
	for i, file := range []string{certFile, keyFile, authorityFile} {
		var err error
		if contents[i], err = os.ReadFile(file); err != nil {
			return nil, status.Annotate(err, "mutual TLS")
		}
	}
	certificate, err := tls.X509KeyPair(contents[0], contents[1])
	if err != nil {
		return nil, status.Errorf(status.InvalidArgument, "%s and %s are not a certificate and its key: %w", certFile,
			keyFile, err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(contents[2]) {
		return nil, status.Errorf(status.InvalidArgument, "%s holds no certificate in PEM form", authorityFile)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: authority, ClientCAs: authority,
		ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS13,
	}, nil
}
